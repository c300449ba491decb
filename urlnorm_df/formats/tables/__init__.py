"""Folders that are Delta, Iceberg or Hudi tables, where the files of deleted rows still lie.

Each kind's `latest_files` gives the files that hold the table's rows now, by their paths from its
root, or raises FormatError. A table that was only appended to needs no library.
"""

import os
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place, locate

# What lies at the root of each kind of table.
_SIGNS = {
    "delta": r"_delta_log(?:/.*)?",
    "hudi": r"\.hoodie(?:/.*)?",
    "iceberg": r"metadata/v?\d[^/]*\.metadata\.json(?:\.gz)?",
}
_SIGN = re.compile(
    "(?P<under>(?:.*?/)??)(?:{})".format("|".join(f"(?P<{k}>{s})" for k, s in _SIGNS.items()))
)
# Partitions, or the random prefix that stands for them where columns are mapped.
_DELTA_PART = re.compile(r"(?:[^/=]*=[^/]*/)+|\w\w/")


class Table(NamedTuple):
    """`under` leads from the source down to `root`, or else `part` from `root` to the source."""

    kind: str
    root: Place
    under: str = ""
    part: str = ""


def latest_versions(tables: Collection[Table], files: dict[str, Place]) -> dict[str, Place]:
    """A source's files, with those of each table cut down to its latest version."""
    starts = tuple(table.under for table in tables)
    kept = {name: file for name, file in files.items() if not name.startswith(starts)}
    latest: dict[str, dict[str, Place]] = {}  # A glob may match many partitions of one table.
    for table in tables:
        if table.root.path not in latest:
            latest[table.root.path] = _latest_files(table, files)
        for path, file in latest[table.root.path].items():
            if path.startswith(table.part):
                name = table.under + path.removeprefix(table.part)
                if name not in files and not file.exists():
                    raise FormatError(f"{file.name} is in the table's log, but does not exist")
                kept[name] = replace(files.get(name, file), as_in_table=file.as_in_table)
    return kept


def _latest_files(table: Table, names: Collection[str]) -> dict[str, Place]:
    try:
        return dict(import_module(f"{__name__}.{table.kind}").latest_files(table.root))
    except FormatError as error:
        lying = [n for n in names if n.startswith(table.under) and n.endswith(".parquet")]
        in_data = all(
            n.startswith((f"{table.under}data/", f"{table.under}metadata/")) for n in lying
        )
        glob = posixpath.join(table.root.name, table.part or "data/" * in_data, "**/*.parquet")
        way_on = f". To read its files as they lie, with any deleted rows, give the glob '{glob}'"
        raise FormatError(f"{table.root.name} is {error}" + way_on * bool(lying)) from None


def is_log(path: str) -> bool:
    """Whether it is in the log of a table, which is read even for one partition."""
    return bool(_SIGN.fullmatch(path))


def find_tables(folder: Place, names: Collection[str]) -> list[Table]:
    """The tables in a folder that holds these names, or else the one that it is a part of."""
    signs = filter(None, map(_SIGN.fullmatch, names))
    found = sorted({(sign["under"], str(sign.lastgroup)) for sign in signs})
    tables: list[Table] = []
    for under, kind in found:
        # A Delta table may also describe itself as Iceberg's, and it sorts first.
        if not (tables and under.startswith(tables[-1].under)):
            tables.append(Table(kind, folder.child(under[:-1]) if under else folder, under))
    with suppress(OSError):  # One may be allowed to read a folder, and not those above it.
        return tables or _table_above(folder, names)
    return []


def _table_above(folder: Place, names: Collection[str]) -> list[Table]:
    """Go up through partitions, and to the `data` folder of Iceberg from any depth."""
    is_hudi = any(".hoodie_partition_metadata" in name for name in names)
    if folder.is_local:  # It may have been reached by a link, or as `.`.
        folder = locate(os.path.realpath(folder.path))
    kind, log = ("hudi", ".hoodie") if is_hudi else ("delta", "_delta_log")
    part = ""
    while (name := posixpath.basename(folder.path)) and (folder := folder.parent()).path:
        part = f"{name}/{part}"
        if (is_hudi or _DELTA_PART.fullmatch(part)) and folder.child(log).is_folder():
            return [Table(kind, folder, part=part)]
        if name == "data" and folder.child("metadata").is_folder():
            inside = (f"metadata/{file}" for file in folder.child("metadata").contents())
            return [Table("iceberg", folder, part=part)] * any(map(is_log, inside))
    return []
