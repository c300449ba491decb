"""A digest of the kernel's sources, by which a stale build is noticed. setup.py runs this too."""

import zlib
from pathlib import Path


def source_files() -> list[Path]:
    """None in an installed wheel, which cannot go stale."""
    here = Path(__file__).parent
    folders = (here, here / "base", here / "steps")
    files = (path for folder in folders for path in sorted(folder.iterdir()))
    return [path for path in files if path.suffix in (".pyx", ".pxd", ".h")]


def digest(files: list[Path]) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in files))
