"""Delta, Iceberg and Hudi tables, in whose folders the files of deleted rows still lie.

Each kind's module asks that format's own library. Its `parts` gives the table's latest version as
`TableRows` by their paths from the table's folder, oldest first. A table with no rows has one part.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from urlnorm_df.errors import FormatError, masked
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.storage.listing import Listing, list_files, takes_whole
from urlnorm_df.storage.names import is_data, natural_order, partition_of, table_of
from urlnorm_df.storage.places import Place, PlaceLike, TableRows, locate
from urlnorm_df.tables.common import NO_ROWS, OUTSIDE, blaming_library

_LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg", "hudi": "hudi"}
# Partitions, or the random prefix that stands for them.
_DELTA_PART = re.compile(r"(?:[^/=]*=[^/]*/)+|\w\w/")
# A mirror's readers would pass over a name that starts so.
_HIDING = re.compile(r"(?<![^/])[._]+(?![^/]*=)")


class _Reach(NamedTuple):
    """How a source leads to a table: down by `under` to its folder, or from there by `part`."""

    kind: str
    table: Place
    under: str = ""
    part: str = ""


def find_files(source: PlaceLike) -> Listing:
    """The data files of a source. For a table's files it has its parts, in the order of commits."""
    listing = list_files(source)
    if listing.root is None:
        (file,) = listing.files.values()
        if not (file.path.endswith(".metadata.json") and table_of(file.path)):
            return listing
        listing, reaches = Listing(file.parent().parent(), {}), [_Reach("iceberg", file)]
    else:
        reaches = list(_reaches(listing.root, [*listing.files, *listing.hidden], listing.pattern))
    starts = tuple(reach.under for reach in reaches)
    runs = {
        name: {name: file} for name, file in listing.files.items() if not name.startswith(starts)
    }
    has_plain_files = bool(runs)
    # A glob may match many partitions of one table.
    for table in dict.fromkeys(reach.table.path for reach in reaches):
        ways = [reach for reach in reaches if reach.table.path == table]
        runs[ways[0].under] = _parts(ways, has_plain_files)
    files = {
        name: file for run in sorted(runs, key=natural_order) for name, file in runs[run].items()
    }
    if not files:
        verb = "holds" if listing.pattern == "**" else "matches"
        raise FileNotFoundError(f"{masked(locate(source).name)} {verb} no data files")
    # Inside a table, the glob stands for partitions that are gone too.
    root = listing.root
    is_inside = root and any(Listing(r.table, {}).would_hold(root) for r in reaches if r.part)
    return listing._replace(files=files, tables=("",) if is_inside else starts)


def _parts(reaches: list[_Reach], has_plain_files: bool) -> dict[str, Place]:
    kind, table, *_ = reaches[0]
    what = f"{table.name} is {'an' if kind == 'iceberg' else 'a'} {kind.title()} table"
    try:
        with needs_extra(kind, _LIBRARIES[kind]):
            library = import_module(f"{__name__}.{kind}")
    except ModuleNotFoundError as error:
        raise FormatError(f"{what}, and {error}") from None
    with blaming_library(f"{what} that cannot be read"):
        parts: dict[str, TableRows] = library.parts(table)
    if has_plain_files and any(path.startswith(OUTSIDE) for path in parts):
        raise FormatError(f"{what} whose files may be among the others here: give its own folder")
    found, by_part = {}, {reach.part: reach for reach in reaches}
    for path, rows in parts.items():
        folders = (path[: slash.end()] for slash in re.finditer("^|/", path))
        for reach in filter(None, map(by_part.get, folders)):
            name = reach.under + _HIDING.sub("", path.removeprefix(reach.part))
            # The folders inside a table tell nothing that its rows do not.
            inside = partition_of(path).keys() - rows.partition_columns
            partition = {n: text for n, text in partition_of(name).items() if n not in inside}
            if name in found:
                raise FormatError(f"{what} with two files that would be named {name}")
            found[name] = replace(table.child(path), rows=rows, partition=partition)
    nothing = next(iter(parts.values()))._replace(read=tuple, state="")
    return found or {reaches[0].under + NO_ROWS: replace(table.child(NO_ROWS), rows=nothing)}


def _reaches(root: Place, names: Collection[str], pattern: str) -> Iterator[_Reach]:
    """Through the folders that are taken whole. A file that a glob matches is read as it lies."""
    folders: dict[str, list[str]] = {}
    for name in sorted(names):
        parts = name.split("/")
        for depth in range(len(parts)):
            if takes_whole(parts[:depth], pattern.split("/")):
                start = "".join(f"{part}/" for part in parts[:depth])
                folders.setdefault(start, []).append(name.removeprefix(start))
                break
    for start, inside in folders.items():
        folder = root.child(start[:-1]) if start else root
        for reach in _tables_in(folder, inside) or _table_above(folder, inside):
            if is_data(under := start + reach.under):
                yield reach._replace(under=under)


def _tables_in(folder: Place, names: Collection[str]) -> list[_Reach]:
    reaches: list[_Reach] = []
    for under, kind in sorted(set(filter(None, map(table_of, names)))):
        # A Delta table may also describe itself as Iceberg's, and it sorts first.
        if not (reaches and under.startswith(reaches[-1].under)):
            reaches.append(_Reach(kind, folder.child(under[:-1]) if under else folder, under))
    return reaches


def _table_above(folder: Place, names: Collection[str]) -> list[_Reach]:
    """Go up through partitions, and to the `data` folder of Iceberg from any depth."""
    is_hudi = any(".hoodie_partition_metadata" in name for name in names)
    if folder.is_local:  # It may have been reached by a link, or as `.`.
        folder = locate(os.path.realpath(folder.path))
    kind, log = ("hudi", ".hoodie") if is_hudi else ("delta", "_delta_log")
    part = ""
    with suppress(OSError):  # One may be allowed to read a folder, and not those above it.
        while (name := posixpath.basename(folder.path)) and (folder := folder.parent()).path:
            part = f"{name}/{part}"
            if (is_hudi or _DELTA_PART.fullmatch(part)) and folder.child(log).is_folder():
                return [_Reach(kind, folder, part=part)]
            if name == "data" and folder.child("metadata").is_folder():
                inside = (f"metadata/{file}" for file in folder.child("metadata").contents())
                return [_Reach("iceberg", folder, part=part)] * any(map(table_of, inside))
    return []
