"""A Delta table's latest files: from a log with no removal, or else as `deltalake` finds them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from urlnorm_df.errors import FormatError
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.storage.places import Place

_COMMIT = re.compile(r"(\d{20})\.json")
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint\.parquet")
_ACTIONS = ["add", "remove", "metaData", "sidecar"]


def latest_files(table: Place) -> dict[str, Place]:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return {name: table.child(name) for name in _appended(table)}
    try:
        with needs_extra("delta", "deltalake"):
            from urlnorm_df.formats.tables.delta_snapshot import snapshot_files
    except ModuleNotFoundError as error:
        raise FormatError(
            f"a Delta table whose log does not show that its files were only appended, and {error}"
        ) from None
    return snapshot_files(table)


def relative_name(uri: str, table: Place) -> str:
    """A log gives each file as a URI. Most are relative, and a clone's lead to another table."""
    name = unquote(uri)
    if absolute := re.match(r"(?:[A-Za-z][\w+.-]*:)?/+", uri):
        start = table.path.lstrip("/") + "/"
        name = name[absolute.end() :]
        name = name.removeprefix(start) if name.startswith(start) else ".."
    if ".." in name.split("/"):
        raise FormatError("a Delta table with files outside its folder, which cannot be read")
    return name


def _appended(table: Place) -> list[str]:
    """Raises unless the log is whole, and only adds files that are read as they are."""
    names = []
    for action in _actions(table.child("_delta_log")):
        added, settings = action.get("add") or {}, action.get("metaData") or {}
        mapping = dict(settings.get("configuration") or {}).get("delta.columnMapping.mode", "none")
        is_plain = mapping == "none" and not added.get("deletionVector")
        if not is_plain or action.get("remove") or action.get("sidecar"):
            raise ValueError("more than appends")
        if added:
            names.append(relative_name(added["path"], table))
    return names


def _actions(log: Place) -> Iterator[dict[str, Any]]:
    names = log.contents()
    commits, checkpoints = (
        {int(found[1]): log.child(found[0]) for found in map(pattern.fullmatch, names) if found}
        for pattern in (_COMMIT, _CHECKPOINT)
    )
    start = 0
    if 0 not in commits:  # Old commits are cleaned away, once a checkpoint stands for them.
        checkpoint = pq.ParquetFile(pa.BufferReader(checkpoints[max(checkpoints)].read()))
        for batch in checkpoint.iter_batches(columns=_ACTIONS):
            yield from batch.to_pylist()
        start = max(checkpoints) + 1
    for version in range(start, max(commits, default=0) + 1):
        yield from map(json.loads, filter(None, commits[version].read().splitlines()))
