"""Where files are: a path, a glob or a tree, on any of pyarrow's file systems, or `-`."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from urlnorm_df.formats.model import OptionError

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)(?:[^/?]*@)?([^?]*)(\?.*)?", re.DOTALL)
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Place:
    """A path on a file system, or with none, stdin or stdout. `name` holds no credentials."""

    filesystem: FileSystem
    path: str
    name: str

    @property
    def is_stream(self) -> bool:
        return self.filesystem is None

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def is_device(self) -> bool:
        """Whether it is such as /dev/null or a named pipe, which has no size and no seeking."""
        path = Path(self.path)
        if not self.is_local or not path.exists() or path.is_dir():
            return False
        # /dev/stdout may lead to a plain file, but must never be renamed over.
        return not path.is_file() or str(path.parent) in ("/dev", "/dev/fd")

    def info(self) -> FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return not self.is_stream and self.info().type != FileType.NotFound

    def is_folder(self) -> bool:
        return not self.is_stream and self.info().type == FileType.Directory

    def child(self, relative: str) -> "Place":
        join = posixpath.join
        return Place(self.filesystem, join(self.path, relative), join(self.name, relative))

    def parent(self) -> "Place":
        return Place(self.filesystem, posixpath.dirname(self.path), posixpath.dirname(self.name))


PlaceLike: TypeAlias = str | os.PathLike[str] | Place


class Listing(NamedTuple):
    """The files of a source by their paths under `root`, which is None for a lone file."""

    root: Place | None
    files: dict[str, Place]
    pattern: str = "**"

    def joining_notes(self) -> list[str]:
        """What is lost when the files become one table."""
        partitioned = any("=" in posixpath.dirname(name) for name in self.files)
        return ["one output does not keep the values in partition folders' names"] * partitioned

    def would_hold(self, place: Place) -> bool:
        """Whether reading the source again would come upon this place."""
        if self.root is None:
            return False
        above, parts = identity(self.root), identity(place)
        inside = parts[len(above) :]
        return parts[: len(above)] == above and (
            not inside or _matches(inside, self.pattern.split("/"))
        )


def locate(where: PlaceLike, filesystem: FileSystem = None) -> Place:
    if isinstance(where, Place):
        return where
    text = os.fspath(where)
    if not text:
        raise OptionError("a file name is empty")
    if where == "-":
        return Place(None, "-", "-")
    if uri := _URI.fullmatch(text):
        return _locate_uri(text, uri)
    if filesystem is not None and not isinstance(filesystem, LocalFileSystem):
        return Place(filesystem, text.rstrip("/"), text)
    return Place(LocalFileSystem(), Path(text).expanduser().absolute().as_posix(), text)


def _locate_uri(text: str, uri: re.Match[str]) -> Place:
    scheme, path, query = uri.groups("")
    # Only the bucket is parsed as a URI, so that `city=New York` and `%3A` keep their spelling.
    bucket, _, key = path.partition("/")
    if scheme in ("http://", "https://"):
        raise OptionError(f"{scheme}{bucket} is a web address: download the file first")
    try:
        filesystem, root = FileSystem.from_uri(f"{text[: uri.start(2)]}{bucket}/{query}")
    except (pa.ArrowInvalid, ImportError):
        # pyarrow's message would repeat the credentials.
        raise OptionError(
            f"pyarrow cannot open this {scheme} URI: check the scheme and the options, "
            "and percent-encode any credentials"
        ) from None
    return Place(filesystem, posixpath.join(root, key).rstrip("/"), scheme + path)


def find_files(source: PlaceLike) -> Listing:
    """The data files of a source in order, without those in or under a `.` or `_` name."""
    place = locate(source)
    if place.is_stream or (place.exists() and not place.is_folder()):
        return Listing(None, {posixpath.basename(place.path): place})
    root, parts = place, list[str]()
    while _WILDCARD.search(root.name) and not root.is_folder():
        parts.insert(0, posixpath.basename(root.path))
        root = root.parent()
    if not root.is_folder():
        raise FileNotFoundError(f"{place.name} does not exist")
    pattern = "/".join(parts) or "**"
    names = sorted(name for name in _walk(root, pattern) if _is_data(name))
    if not names:
        raise FileNotFoundError(f"{place.name} {'matches' if parts else 'holds'} no data files")
    return Listing(root, {name: root.child(name) for name in names}, pattern)


def _walk(root: Place, pattern: str) -> Iterator[str]:
    if root.is_local:
        # Folders are walked below. Path.glob differs by version on links and on `**`.
        above = pattern.removesuffix("**") or "*"
        for name in glob.iglob(above, root_dir=root.path, recursive=True):  # noqa: PTH207
            yield from _walk_local(Path(root.path), Path(name), set())
        return
    for info in root.filesystem.get_file_info(FileSelector(root.path, recursive=True)):
        name = info.path[len(root.path) :].lstrip("/")
        if info.is_file and _matches(name.split("/"), pattern.split("/")):
            yield name


def _walk_local(root: Path, relative: Path, above: set[Path]) -> Iterator[str]:
    """Unlike a glob, this fails on a folder that it may not read, and lists a dangling link."""
    path = root / relative
    if not path.is_dir():
        yield relative.as_posix()
    elif _is_data(relative.as_posix()) and path.resolve() not in above:
        for entry in path.iterdir():
            yield from _walk_local(root, relative / entry.name, above | {path.resolve()})


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern matches the path, or a folder that holds it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _is_data(name: str) -> bool:
    # As in Spark, `_day=1` is a partition. `~$` starts the lock file of an open workbook.
    return not name.endswith((".crc", "_$folder$")) and not any(
        part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part)
        for part in name.split("/")
    )


def identity(place: Place) -> tuple[str, ...]:
    """The parts of a path, the same by whichever link or spelling it was reached."""
    if place.is_local:
        return ("local", *Path(os.path.realpath(place.path)).parts)
    return (place.filesystem.type_name, *posixpath.normpath(place.path).split("/"))
