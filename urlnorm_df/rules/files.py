"""Find and read rule files, following `extends` from each to the next."""

import codecs
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from urlnorm_df.errors import RuleError, printable, suggest
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.resolve import Layer

BUILT_IN = ("standard", "momentum", "web")
DEFAULT = "standard"
NOTHING = "none"

_FOLDER = Path(__file__).resolve().parent / "profiles"

# A file and the bytes that were read from it.
Source = tuple[Path, bytes]
Chain = tuple[tuple[Layer, ...], tuple[Source, ...]]


def read_chain(name: str, folder: Path, seen: tuple[Path, ...] = ()) -> Chain:
    """The layers of a built-in profile or a file, oldest first, and the user's files in it."""
    if name in BUILT_IN:
        return _read_built_in(name), ()
    path = (folder / Path(name).expanduser()).resolve()
    if path in seen:
        loop = " -> ".join(step.name for step in (*seen[seen.index(path) :], path))
        raise RuleError(f"{seen[-1]}: extends: loop: {loop}")
    try:
        content = path.read_bytes()
    except OSError as error:
        place = f"{seen[-1]}: extends: " if seen else ""
        choices = [*BUILT_IN, *sorted(file.name for file in path.parent.glob("*.toml"))]
        problem = f"{name!r} is neither a built-in profile nor a rule file ({error.strerror})"
        raise RuleError(printable(f"{place}{problem}; {suggest(name, choices)}")) from None

    is_built_in = path.parent == _FOLDER
    origin = f"built-in {path.name}" if is_built_in else str(folder / name)
    layers, sources = extend(Layer(origin, _parse(content, origin)), path.parent, (*seen, path))
    return layers, sources if is_built_in else (*sources, (path, content))


def extend(layer: Layer, folder: Path, seen: tuple[Path, ...] = ()) -> Chain:
    """The chain that ends with this layer."""
    parent = Fields(layer.document, layer.origin).get("extends", str, DEFAULT)
    layers, sources = ((), ()) if parent == NOTHING else read_chain(parent, folder, seen)
    return (*layers, layer), sources


def is_unchanged(source: Source) -> bool:
    path, content = source
    try:
        return path.read_bytes() == content
    except OSError:
        return False


@cache
def _read_built_in(name: str) -> tuple[Layer, ...]:
    return read_chain(f"{name}.toml", _FOLDER)[0]


def _parse(content: bytes, origin: str) -> Mapping[str, Any]:
    # TOML is UTF-8, but Windows editors and shells add a mark or save UTF-16.
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RuleError(f"{origin}: line {line} is not UTF-8; save the file as UTF-8") from None
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RuleError(printable(f"{origin}: not valid TOML: {error}")) from None
