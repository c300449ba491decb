"""Which files a source stands for: a lone file, or those of a glob, a folder or a table."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from urlnorm_df.errors import counted, masked
from urlnorm_df.formats.tables import Table, find_tables, latest_versions
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Listing, Place, PlaceLike, Stat, identity, locate, matches

_WILDCARD = re.compile(r"[*?\[]")


def find_files(source: PlaceLike, *, read_tables: bool = True) -> Listing:
    """The data files of a source in order, without those in or under a `.` or `_` name.

    A folder that is a table gives the files of its latest version, if any, or raises FormatError.
    """
    place = locate(source)
    if place.is_stream or (place.exists() and not place.is_folder()):
        return Listing(None, {posixpath.basename(place.path): replace(place, listed=place.stat())})
    root, parts = place, list[str]()
    while _WILDCARD.search(root.name) and not root.is_folder():
        parts.insert(0, posixpath.basename(root.path))
        root = root.parent()
    if not root.is_folder():
        raise FileNotFoundError(f"{masked(place.name)} does not exist")
    pattern = parts or ["**"]
    found = dict(_list_local(root, pattern) if root.is_local else _list_store(root, pattern))
    files = {name: file for name, file in found.items() if _is_data(name)}
    tables = list(_tables(root, found, pattern)) if read_tables else []
    files = latest_versions(tables, files)
    if not (files or tables):
        verb = "matches" if parts else "holds"
        raise FileNotFoundError(f"{masked(place.name)} {verb} no data files")
    notes = [] if files else [f"{place.name} has no rows in its latest version"]
    if doubles := _doubles(root, files) if root.is_local else []:
        links = counted(len(doubles), "link")
        notes.append(f"passed over {links} to other inputs, such as {files[doubles[0]].name}")
    once = {name: files[name] for name in sorted(files.keys() - doubles)}
    return Listing(root, once, "/".join(pattern), tuple(t.under for t in tables), tuple(notes))


def _list_store(root: Place, pattern: Sequence[str]) -> Iterator[tuple[str, Place]]:
    contents = root.contents(recursive=True)
    folders = set(map(posixpath.dirname, contents))
    for name, info in contents.items():
        # Some tools mark a folder with an empty object of its own name.
        is_marker = info.size == 0 and (name in folders or not parse_name(name).format)
        if info.is_file and not is_marker and matches(name.split("/"), pattern):
            yield name, replace(root.child(name), listed=Stat(info.size, info.mtime_ns or 0))


def _list_local(root: Place, pattern: Sequence[str]) -> Iterator[tuple[str, Place]]:
    """Unlike a glob, this lists a dangling link, and fails on a folder that it may not read."""
    leading = list(takewhile(lambda part: part != "**", pattern))

    def walk(parts: tuple[str, ...], above: tuple[Path, ...]) -> Iterator[str]:
        folder = Path(root.path, *parts)
        real = folder.resolve()
        if any(earlier.is_relative_to(real) for earlier in above):
            return  # A link that points back up.
        with suppress(*[PermissionError] * (not _takes_whole(parts, pattern))):
            for name in os.listdir(folder):  # noqa: PTH208
                inner = (*parts, name)
                if not (_is_data(name) and os.path.isdir(folder / name)):  # noqa: PTH112
                    yield from ["/".join(inner)] * matches(inner, pattern)
                elif all(map(fnmatchcase, inner, leading)):
                    yield from walk(inner, (*above, real))

    for name in walk((), ()):
        file = root.child(name)
        yield name, replace(file, listed=file.stat() if _is_data(name) else None)


def _tables(root: Place, names: Iterable[str], pattern: Sequence[str]) -> Iterator[Table]:
    """Those of the folders that are taken whole. A file that a glob matches is read as it lies."""
    folders: dict[str, list[str]] = {}
    for name in names:
        parts = name.split("/")
        for depth in range(len(parts)):
            if _takes_whole(parts[:depth], pattern):
                start = "".join(f"{part}/" for part in parts[:depth])
                folders.setdefault(start, []).append(name.removeprefix(start))
                break
    for start, inside in folders.items():
        for table in find_tables(root.child(start[:-1]) if start else root, inside):
            if _is_data(under := start + table.under):
                yield table._replace(under=under)


def _takes_whole(folder: Sequence[str], pattern: Sequence[str]) -> bool:
    return matches(folder, pattern[:-1] if pattern[-1] == "**" else pattern)


def _doubles(root: Place, files: dict[str, Place]) -> list[str]:
    """The names that lead by a link, such as `latest`, to a file that has its own name here."""
    above = identity(root)
    own_names = {(*above, *name.split("/")): name for name in files}
    return sorted(
        name for name, file in files.items() if own_names.get(identity(file), name) != name
    )


def _is_data(name: str) -> bool:
    # As in Spark, `_day=1` is a partition. `~$` starts the lock file of an open workbook.
    return not name.endswith((".crc", "_$folder$")) and not any(
        part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part)
        for part in name.split("/")
    )
