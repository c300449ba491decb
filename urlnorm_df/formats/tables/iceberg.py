"""An Iceberg table is read only if its metadata shows that every data file in it counts."""

import gzip
import json
import re
from typing import Any

from urlnorm_df.formats.model import FormatError
from urlnorm_df.formats.places import Place

_METADATA = re.compile(r"v?(\d+).*\.metadata\.json(?:\.gz)?")


def latest_files(table: Place) -> dict[str, Place]:
    lying = [
        f"data/{name}"
        for name, info in table.child("data").contents(recursive=True).items()
        if info.is_file and info.size and not info.base_name.startswith((".", "_"))
    ]
    try:
        is_plain = _holds_only_appends(_metadata(table), len(lying))
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, gzip.BadGzipFile):
        raise FormatError("an Iceberg table whose metadata cannot be read") from None
    if not is_plain:
        raise FormatError(
            "an Iceberg table whose metadata does not show that its files were only appended; "
            "export it with an engine that reads Iceberg"
        )
    return {name: table.child(name) for name in lying}


def _metadata(table: Place) -> Any:
    folder = table.child("metadata")
    versions = filter(None, map(_METADATA.fullmatch, folder.contents()))
    data = folder.child(max(versions, key=lambda found: int(found[1]))[0]).read()
    return json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def _holds_only_appends(metadata: Any, files: int) -> bool:
    snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in metadata.get("snapshots", [])}
    summaries, wanted = [], metadata.get("current-snapshot-id")
    while snapshot := snapshots.pop(wanted, None):
        summaries.append(snapshot.get("summary", {}))
        wanted = snapshot.get("parent-snapshot-id")
    # A snapshot that is left over was rolled back, or is on a branch.
    if snapshots or any(summary.get("operation") != "append" for summary in summaries):
        return False
    if not summaries:
        return not files
    # The totals also answer for expired snapshots, and for what a failed write left behind.
    latest = summaries[0]
    if "total-data-files" not in latest:
        return wanted is None
    return (int(latest["total-data-files"]), int(latest.get("total-delete-files", 0))) == (files, 0)
