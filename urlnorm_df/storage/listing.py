"""The files that a source stands for: a lone file, or those of a glob or a folder."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from urlnorm_df.errors import counted, masked
from urlnorm_df.storage.names import is_data, natural_order, parse_name, partition_of
from urlnorm_df.storage.places import Place, PlaceLike, Stat, identity, locate

_WILDCARD = re.compile(r"[*?\[]")


class Listing(NamedTuple):
    """The files of a source in order, by their paths under `root`. A lone file has no root."""

    root: Place | None
    files: dict[str, Place]
    pattern: str = "**"
    # The paths that are no data, such as a table's log.
    hidden: tuple[str, ...] = ()
    # How the paths of files that belong to a Delta, Iceberg or Hudi table start.
    tables: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def would_hold(self, place: Place) -> bool:
        """Whether reading the source again would come upon this place."""
        if self.root is None:
            return False
        above, parts = identity(self.root), identity(place)
        inside = parts[len(above) :]
        return parts[: len(above)] == above and (
            not inside or _matches(inside, self.pattern.split("/"))
        )


def list_files(source: PlaceLike) -> Listing:
    """The files as they lie, of which there may be none. `tables.find_files` also reads tables."""
    place = locate(source)
    if place.is_stream or (place.exists() and not place.is_folder()):
        return Listing(None, {posixpath.basename(place.path): replace(place, listed=place.stat())})
    root, pattern = _split_glob(place)
    if not root.is_folder():
        raise FileNotFoundError(f"{masked(place.name)} does not exist")
    found = dict(_list_local(root, pattern) if root.is_local else _list_store(root, pattern))
    files = {name: file for name, file in found.items() if is_data(name)}
    notes = []
    if doubles := _doubles(root, files) if root.is_local else []:
        links = counted(len(doubles), "link")
        notes.append(f"passed over {links} to other inputs, such as {files[doubles[0]].name}")
    once = {
        name: replace(files[name], partition=partition_of(name))
        for name in sorted(files.keys() - doubles, key=natural_order)
    }
    hidden = tuple(found.keys() - files.keys())
    return Listing(root, once, "/".join(pattern), hidden, notes=tuple(notes))


def unmade(source: Place) -> Listing:
    """A glob or a folder that has no files yet."""
    root, pattern = _split_glob(source)
    return Listing(root, {}, "/".join(pattern))


def _split_glob(root: Place) -> tuple[Place, list[str]]:
    parts: list[str] = []
    while _WILDCARD.search(root.name) and not root.is_folder():
        parts.insert(0, posixpath.basename(root.path))
        root = root.parent()
    return root, parts or ["**"]


def takes_whole(folder: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern stands for all that is in this folder."""
    return _matches(folder, pattern[:-1] if pattern[-1] == "**" else pattern)


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern matches the path, or a folder that holds it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _list_store(root: Place, pattern: Sequence[str]) -> Iterator[tuple[str, Place]]:
    contents = root.contents(recursive=True)
    folders = set(map(posixpath.dirname, contents))
    for name, info in contents.items():
        # Some tools mark a folder with an empty object of its own name.
        is_marker = info.size == 0 and (name in folders or not parse_name(name).format)
        if info.is_file and not is_marker and _matches(name.split("/"), pattern):
            yield name, replace(root.child(name), listed=Stat(info.size, info.mtime_ns or 0))


def _list_local(root: Place, pattern: Sequence[str]) -> Iterator[tuple[str, Place]]:
    """Unlike a glob, this lists a dangling link, and fails on a folder that it may not read."""
    leading = list(takewhile(lambda part: part != "**", pattern))

    def walk(parts: tuple[str, ...], above: tuple[Path, ...]) -> Iterator[str]:
        folder = Path(root.path, *parts)
        real = folder.resolve()
        if any(earlier.is_relative_to(real) for earlier in above):
            return  # A link that points back up.
        with suppress(*[PermissionError] * (not takes_whole(parts, pattern))):
            for name in os.listdir(folder):  # noqa: PTH208
                inner = (*parts, name)
                if not (is_data(name) and os.path.isdir(folder / name)):  # noqa: PTH112
                    yield from ["/".join(inner)] * _matches(inner, pattern)
                elif all(map(fnmatchcase, inner, leading)):
                    yield from walk(inner, (*above, real))

    for name in walk((), ()):
        file = root.child(name)
        yield name, replace(file, listed=file.stat() if is_data(name) else None)


def _doubles(root: Place, files: dict[str, Place]) -> list[str]:
    """The names that lead by a link, such as `latest`, to a file that has its own name here."""
    above = identity(root)
    own_names = {(*above, *name.split("/")): name for name in files}
    return sorted(
        name for name, file in files.items() if own_names.get(identity(file), name) != name
    )
