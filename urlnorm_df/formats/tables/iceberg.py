"""An Iceberg table is read only if its metadata shows that its data files count as they lie."""

import gzip
import json
import re
from collections import defaultdict
from typing import Any

from urlnorm_df.errors import FormatError, counted
from urlnorm_df.storage.places import Place

_METADATA = re.compile(r"v?(\d+).*\.metadata\.json(?:\.gz)?")


def latest_files(table: Place) -> dict[str, Place]:
    lying = [
        f"data/{name}"
        for name, info in table.child("data").contents(recursive=True).items()
        if info.is_file and info.size and not info.base_name.startswith((".", "_"))
    ]
    try:
        fault = _fault_of_folder(table.child("metadata"), len(lying))
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, gzip.BadGzipFile):
        raise FormatError("an Iceberg table whose metadata cannot be read") from None
    if fault:
        raise FormatError(f"an Iceberg table {fault}; export it with an engine that reads Iceberg")
    return {name: table.child(name) for name in lying}


def _fault_of_folder(folder: Place, files: int) -> str | None:
    """Only the catalog knows which of two files of one version counts, so both must do."""
    versions = defaultdict(list)
    for found in filter(None, map(_METADATA.fullmatch, folder.contents())):
        versions[int(found[1])].append(folder.child(found[0]))
    oldest, newest = (list(map(_metadata, versions[end(versions)])) for end in (min, max))
    # A table that is made again in the same place counts its versions from the start.
    if len({metadata.get("table-uuid") for metadata in oldest + newest} - {None}) > 1:
        return "whose folder holds the metadata of another table too"
    return next(filter(None, (_fault(metadata, files) for metadata in newest)), None)


def _metadata(file: Place) -> Any:
    data = file.read()
    return json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def _fault(metadata: Any, files: int) -> str | None:
    snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in metadata.get("snapshots", [])}
    history, wanted = [], metadata.get("current-snapshot-id")
    while snapshot := snapshots.pop(wanted, None):
        history.append(snapshot)
        wanted = snapshot.get("parent-snapshot-id")
    summaries = [snapshot.get("summary", {}) for snapshot in history]
    # The totals also answer for expired snapshots, and for what a failed write left behind.
    totals = summaries[0] if summaries else {"total-data-files": 0}
    if (
        snapshots  # One that is left over was rolled back, or is on a branch.
        or any(summary.get("operation") != "append" for summary in summaries)
        or int(totals.get("total-delete-files", 0))
        or ("total-data-files" not in totals and wanted is not None)
    ):
        return "whose metadata does not show that its files were only appended"
    if (total := int(totals.get("total-data-files", files))) != files:
        return f"of {counted(total, 'data file')}, whose data folder holds {files:,}"

    schemas = {schema["schema-id"]: _names(schema) for schema in metadata.get("schemas", [])}
    used = {snapshot.get("schema-id") for snapshot in history}
    if None in used or sum(int(each.get("added-data-files", 0)) for each in summaries) != files:
        used = set(schemas)  # Some files are from snapshots that do not tell.
    for number in used & schemas.keys():
        if lost := schemas[number] - schemas[metadata["current-schema-id"]]:
            return f"whose column {min(lost)[1]!r} was renamed or dropped"
    return None


def _names(kind: Any) -> set[tuple[int, str]]:
    """The id and name of every field in a type, at any depth."""
    if not isinstance(kind, dict):
        return set()
    fields = kind.get("fields", [])
    inner = [*(field["type"] for field in fields), *map(kind.get, ("element", "key", "value"))]
    return {(field["id"], field["name"]) for field in fields}.union(*map(_names, inner))
