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
from urlnorm_df.storage.names import is_data, partition_of, table_of
from urlnorm_df.storage.places import Place, PlaceLike, locate
from urlnorm_df.tables.common import WHOLE, blaming_library

_LIBRARIES = {"delta": "deltalake", "iceberg": "pyiceberg", "hudi": "hudi"}
# Partitions, or the random prefix that stands for them.
_DELTA_PART = re.compile(r"(?:[^/=]*=[^/]*/)+|\w\w/")


class _Reach(NamedTuple):
    """How a source leads to a table: down by `under` to its folder, or from there by `part`."""

    kind: str
    table: Place
    under: str = ""
    part: str = ""


def find_files(source: PlaceLike, *, by_commit: bool = False) -> Listing:
    """The data files of a source, with the parts of each table's latest version for its files.

    A table's parts are in the order of their commits. With `by_commit` its rows are too, even if
    they must wait on disk for that.
    """
    listing = list_files(source)
    if listing.root is None:
        (file,) = listing.files.values()
        if not (file.path.endswith(".metadata.json") and table_of(file.path)):
            return listing
        listing, reaches = Listing(file.parent().parent(), {}), [_Reach("iceberg", file)]
    else:
        reaches = list(_reaches(listing.root, [*listing.files, *listing.hidden], listing.pattern))
    starts = tuple(reach.under for reach in reaches)
    files = {name: file for name, file in listing.files.items() if not name.startswith(starts)}
    # A glob may match many partitions of one table.
    for table in dict.fromkeys(reach.table.path for reach in reaches):
        files |= _parts([reach for reach in reaches if reach.table.path == table], by_commit)
    if not files:
        verb = "holds" if listing.pattern == "**" else "matches"
        raise FileNotFoundError(f"{masked(locate(source).name)} {verb} no data files")
    return listing._replace(files=files, tables=starts)


def _parts(reaches: list[_Reach], by_commit: bool) -> dict[str, Place]:
    kind, table, *_ = reaches[0]
    what = f"{table.name} is {'an' if kind == 'iceberg' else 'a'} {kind.title()} table"
    try:
        with needs_extra(kind, _LIBRARIES[kind]):
            library = import_module(f"{__name__}.{kind}")
    except ModuleNotFoundError as error:
        raise FormatError(f"{what}, and {error}") from None
    with blaming_library(f"{what} that cannot be read"):
        parts = library.parts(table, by_commit)
    if WHOLE in parts and parts[WHOLE].state and any(reach.part for reach in reaches):
        raise FormatError(f"{what} that can be read only whole: give its own folder")
    found = {
        reach.under + path.removeprefix(reach.part): replace(table.child(path), rows=rows)
        for path, rows in parts.items()
        for reach in reaches
        if path.startswith(reach.part)
    }
    if not found:
        nothing = next(iter(parts.values()))._replace(read=tuple, state="")
        found = {reaches[0].under + WHOLE: replace(table.child(WHOLE), rows=nothing)}
    return {name: replace(file, partition=partition_of(name)) for name, file in found.items()}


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
