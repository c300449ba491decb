"""What an output was made from, kept with it, so that `--resume` can tell if it is still good.

Parquet holds its receipt in the footer. Other formats have no room: a lone file gets an extended
attribute where the system has them, and otherwise a hidden file lies beside the output. Both are
made before the output is published, and name its bytes, so no moment of a crash can mislead.
"""

import hashlib
import json
import os
import posixpath
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from urlnorm_df.etl.summary import FileSummary
from urlnorm_df.formats.parquet import RECEIPT_KEY
from urlnorm_df.formats.provenance import Origin
from urlnorm_df.storage.places import Listing, Place, identity
from urlnorm_df.storage.publishing import publish

_ATTRIBUTE = "user.urlnorm.receipt"
_TAIL_BYTES = 1 << 16

Receipt = dict[str, Any]


def stamp(inputs: Collection[Place], settings: object) -> str:
    """A hash that changes when an input or a setting does."""
    # Files on a store are timed to the second, and copies may keep a time: the tail tells more.
    states: list[object] = [(place.info().mtime_ns, _size_and_tail(place)) for place in inputs]
    states += [repr(place.as_in_table) for place in inputs if place.as_in_table]
    return hashlib.sha256(json.dumps([states, settings]).encode()).hexdigest()[:32]


def input_paths(inputs: Listing) -> list[str]:
    """The path of a file or a glob, as given and with its links followed. Either names the job."""
    if inputs.root is None:
        return _paths(*inputs.files.values())
    return [posixpath.join(path, inputs.pattern) for path in _paths(inputs.root)]


def input_in(folder: Place, output: Place, likely: str) -> str | None:
    """The path from this folder to the file that an output was made from, if that lay in it.

    A receipt from 0.1.0 names no input, so there it is the `likely` one, if that exists.
    """
    receipt = find(output) or {}
    if receipt and "input" not in receipt:
        return likely if folder.child(likely).exists() else None
    paths: list[str] = receipt.get("input", [])
    starts = [f"{start}/" for start in _paths(folder)]
    return next((p.removeprefix(s) for p in paths for s in starts if p.startswith(s)), None)


def other_command(receipt: Receipt | None, command: str) -> str | None:
    """The command that left this receipt, if that is another. 0.1.0 had only `keys`."""
    theirs = receipt.get("command", "keys") if receipt else command
    return None if theirs == command else f"by `urlnorm {theirs}`"


def other_input(receipt: Receipt, inputs: Listing) -> str | None:
    """The input of the job that left this receipt, if that is another. 0.1.0 named none."""
    theirs = receipt.get("input")
    return f"from {theirs[0]}" if theirs and set(theirs).isdisjoint(input_paths(inputs)) else None


def make(command: str, stamped: str, inputs: Listing, figures: FileSummary, by: Origin) -> Receipt:
    counts = {"rows": figures.rows, "invalid": figures.invalid, "nulls": figures.nulls}
    return {
        "command": command,
        "input": input_paths(inputs),
        "stamp": stamped,
        **by._asdict(),
        "figures": counts,
        "ada_url_version": _ada_url_version(),
    }


def holds(receipt: Receipt, stamped: str) -> bool:
    """Whether the output was made from the same inputs and settings, by the same parser."""
    # The version stands outside the stamp, so that a receipt from 0.1.0, which has none, holds.
    installed = _ada_url_version()
    return (
        receipt.get("stamp") == stamped and receipt.get("ada_url_version", installed) == installed
    )


def keep_beside(output: Place, partial: Place, receipt: Receipt, *, lone: bool) -> None:
    """`partial` is the finished file, still under its hidden name."""
    data = json.dumps({**receipt, "output": _size_and_tail(partial)}).encode()
    if lone and output.is_local and hasattr(os, "setxattr"):
        with suppress(OSError):
            os.setxattr(partial.path, _ATTRIBUTE, data)
            return
    with publish(sidecar(output), overwrite=True) as file:
        file.write(data)


def find(output: Place) -> Receipt | None:
    """None if the job did not make this file, and a receipt with no stamp if it is damaged."""
    with output.filesystem.open_input_file(output.path) as file:
        if file.read(4) in (b"PAR1", b""):
            try:
                footer = pq.read_metadata(file).metadata or {}
            except (pa.ArrowException, OSError):
                return {}
            return _parse(footer.get(RECEIPT_KEY.encode(), b""))
    receipt = _parse(_read_beside(output))
    if receipt and receipt.get("output") != _size_and_tail(output):
        receipt.pop("stamp", None)
    return receipt


def remove(output: Place) -> None:
    """Delete an output, and its receipt."""
    for place in filter(Place.exists, [output, sidecar(output)]):
        place.filesystem.delete_file(place.path)


def sidecar(output: Place) -> Place:
    return output.parent().child(f".{posixpath.basename(output.path)}.urlnorm")


def _paths(place: Place) -> list[str]:
    if place.is_stream:
        return ["-"]
    store, *parts = identity(place)
    real = posixpath.join(*parts) if store == "local" else "/".join([store, *parts])
    return sorted({real, os.path.normpath(place.path)}) if place.is_local else [real]


@cache
def _ada_url_version() -> str:
    return version("ada-url")


def _read_beside(output: Place) -> bytes:
    if output.is_local and hasattr(os, "getxattr"):
        with suppress(OSError):
            return os.getxattr(output.path, _ATTRIBUTE)
    with suppress(FileNotFoundError):
        return sidecar(output).read()
    return b""


def _parse(data: bytes) -> Receipt | None:
    with suppress(ValueError):
        if isinstance(receipt := json.loads(data), dict):
            return receipt
    return None


def _size_and_tail(place: Place) -> list[int]:
    with place.filesystem.open_input_file(place.path) as file:
        file.seek(max(file.size() - _TAIL_BYTES, 0))
        return [file.size(), zlib.crc32(file.read())]
