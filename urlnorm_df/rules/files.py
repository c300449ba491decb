"""Find and read rule files, following `extends` from each to the next."""

import codecs
import os
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from urlnorm_df.errors import RuleError, printable, suggest
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.resolve import Layer

BUILT_IN = ("standard-2", "standard", "momentum", "web", "web-2", "web-3")
DEFAULT_PROFILE = "standard-2"
# The default of 0.1.0 and 0.2.0, for which stored files with no `extends` were written.
FIRST_DEFAULT = "standard"
NOTHING = "none"
MAX_FILE_BYTES = 64 << 20
MAX_CHAIN = 64

_FOLDER = Path(__file__).resolve().parent / "profiles"
# The coarsest clock of a file system: two writes this close may get the same time.
_CLOCK_TICK_SECONDS = 2


class RuleFile:
    """A file as it was read, which can tell cheaply whether it has changed since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(0, f"larger than {MAX_FILE_BYTES >> 20} MiB")
        self._stamp = _stamp(status)
        self._stamp_is_proof = _is_past(status)
        self.content = path.read_bytes()

    def is_unchanged(self) -> bool:
        try:
            status = self.path.stat()
            if _stamp(status) != self._stamp:
                return False
            if not self._stamp_is_proof:
                is_past = _is_past(status)
                if self.path.read_bytes() != self.content:
                    return False
                self._stamp_is_proof = is_past
        except OSError:
            return False
        return True


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_past(status: os.stat_result) -> bool:
    """Whether any later write must give the file a later time."""
    return time.time() - max(status.st_mtime, status.st_ctime) > _CLOCK_TICK_SECONDS


Chain = tuple[tuple[Layer, ...], tuple[RuleFile, ...]]


def read_chain(
    name: str, folder: Path, seen: tuple[Path, ...] = (), done: set[Path] | None = None
) -> Chain:
    """The layers of a built-in profile or a file, oldest first, and the user's files in it.

    `seen` holds the files that lead to this one, and `done` all that have been read.
    """
    if name in BUILT_IN:
        return _read_built_in(name), ()
    done = set() if done is None else done
    place = f"{seen[-1]}: extends: " if seen else ""
    given = folder / name
    try:
        given = folder / Path(name).expanduser()
        source, path = RuleFile(given.absolute()), given.resolve()
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        problem = f"{name!r} is neither a built-in profile nor a rule file ({cause})"
        hint = suggest(name, [*BUILT_IN, *_files_beside(name, given)])
        raise RuleError(printable(f"{place}{problem}; {hint}")) from None
    if path in seen:
        loop = " -> ".join(step.name for step in (*seen[seen.index(path) :], path))
        raise RuleError(printable(f"{place}loop: {loop}"))
    if path in done:
        return (), ()
    if len(done) >= MAX_CHAIN:
        raise RuleError(printable(f"{place}a chain of more than {MAX_CHAIN} files"))
    done.add(path)

    is_built_in = path.is_relative_to(_FOLDER)
    origin = f"built-in {path.relative_to(_FOLDER).as_posix()}" if is_built_in else str(given)
    layer = Layer(origin, _parse(source.content, printable(origin)))
    layers, sources = extend(layer, path.parent, (*seen, path), done)
    return layers, sources if is_built_in else (*sources, source)


def chain_paths(name: str) -> list[Path]:
    """A rule file and those that it extends, as far as they can be followed if one is broken."""
    paths: list[Path] = []
    waiting = [(Path(), name)]
    while waiting and len(paths) < MAX_CHAIN:
        folder, name = waiting.pop()
        with suppress(OSError, ValueError, RuntimeError):
            if name in BUILT_IN or (path := (folder / Path(name).expanduser()).resolve()) in paths:
                continue
            paths.append(path)
            layer = Layer(name, _parse(RuleFile(path).content, name))
            waiting += [(path.parent, parent) for parent in _parents(layer)]
    return paths


def _files_beside(name: str, path: Path) -> list[str]:
    """The rule files in the same folder, written as `name` is."""
    try:
        return sorted(str(Path(name).parent / file.name) for file in path.parent.glob("*.toml"))
    except (OSError, ValueError):
        return []


def extend(
    layer: Layer, folder: Path, seen: tuple[Path, ...] = (), done: set[Path] | None = None
) -> Chain:
    """The chain that ends with this layer. A file that two parents share is laid once."""
    done = set() if done is None else done
    chains = [read_chain(parent, folder, seen, done) for parent in _parents(layer)]
    below = {each.origin: each for layers, _ in chains for each in layers}.values()
    own = layer._replace(is_on_default="extends" not in layer.document)
    return (*below, own), tuple(source for _, sources in chains for source in sources)


def _parents(layer: Layer) -> list[str]:
    file = Fields(layer.document, layer.origin)
    names = file.strings("extends") if "extends" in file else [DEFAULT_PROFILE]
    return [name for name in names if name != NOTHING]


def on_first_default(layers: tuple[Layer, ...]) -> tuple[Layer, ...] | None:
    """The chain as earlier releases read it; None if it names every profile that it rests on."""
    first = next((index for index, layer in enumerate(layers) if layer.is_on_default), None)
    return None if first is None else (*_read_built_in(FIRST_DEFAULT), *layers[first:])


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
        return tomli.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise RuleError(printable(f"{origin}: not valid TOML: {error}")) from None
