"""What an output was made from, kept with it, so that `--resume` can tell if it is still good.

Parquet holds its receipt in the footer, and another local file in an extended attribute. Failing
that it lies in a hidden folder beside the output, where a glob for the data does not reach. It is
kept before the output is published, and names its bytes, so no moment of a crash can mislead.
"""

import hashlib
import json
import os
import posixpath
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from urlnorm_df.etl.summary import FileSummary, stored_figures
from urlnorm_df.formats.parquet import RECEIPT_KEY
from urlnorm_df.formats.provenance import Origin
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.places import Place, identity
from urlnorm_df.storage.publishing import publish

_ATTRIBUTE = "user.urlnorm.receipt"
_TAIL_BYTES = 1 << 16

Receipt = dict[str, Any]


def stamp(inputs: Collection[Place], settings: object) -> str:
    """A hash that changes when an input or a setting does."""
    # Files on a store are timed to the second, and copies may keep a time: the tail tells more.
    states = [
        (place.rows.state, place.rows.schema.to_string(show_field_metadata=False))
        if place.rows
        else (place.info().mtime_ns, _size_and_tail(place))
        for place in inputs
    ]
    return _digest(json.dumps([states, settings]))


def names_of(inputs: Listing) -> set[str]:
    """A file or a glob, as given and with its links followed. As digests: footers travel."""
    if inputs.root is None:
        return file_names(inputs)
    return {_digest(posixpath.join(path, inputs.pattern)) for path in _paths(inputs.root)}


def file_names(listing: Listing) -> set[str]:
    """What receipts call each of its files, as the input of its own output."""
    return {_digest(path) for file in listing.files.values() for path in _paths(file)}


def make(
    command: str, stamped: str, inputs: Listing, source: Listing, figures: FileSummary, by: Origin
) -> Receipt:
    """`inputs` are this output's share of the run's `source`."""
    return {
        "command": command,
        "inputs": sorted(names_of(inputs)),
        "source": sorted(_folder_names(source)),
        "stamp": stamped,
        **by._asdict(),
        "figures": stored_figures(figures),
        "ada_url_version": _ada_url_version(),
    }


def holds(receipt: Receipt, stamped: str) -> bool:
    """Whether the output was made from the same inputs and settings, by the same parser."""
    # The version stands outside the stamp, so that a receipt from 0.1.0, which has none, holds.
    installed = _ada_url_version()
    return (
        receipt.get("stamp") == stamped and receipt.get("ada_url_version", installed) == installed
    )


def other_job(receipt: Receipt, command: str, inputs: Listing | None = None) -> str | None:
    """How the job that left this receipt differs. 0.1.0 had only `keys`, and named no input."""
    if inputs and "inputs" in receipt and names_of(inputs).isdisjoint(receipt["inputs"]):
        return "from another input"
    theirs = receipt.get("command", "keys") if receipt else command
    return None if theirs == command else f"by `urlnorm {theirs}`"


def is_from(receipt: Receipt, source: Listing) -> bool:
    """Whether a run on this folder, or on any glob that starts there, left the receipt."""
    return not _folder_names(source).isdisjoint(receipt.get("source", ()))


def keep_beside(output: Place, holder: Place, receipt: Receipt) -> None:
    """`holder` is the output's finished file, which may still have its hidden name."""
    data = json.dumps({**receipt, "output": _size_and_tail(holder)}).encode()
    try:
        os.setxattr(holder.path if holder.is_local else "", _ATTRIBUTE, data)
    except (OSError, AttributeError):
        with publish(beside(output), overwrite=True) as file:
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


def move_released(output: Place, is_good: bool) -> None:
    """Up to 0.2.0 a receipt lay among the data, where other readers take it for rows."""
    if (released := _as_released(output)).exists():
        if is_good and (receipt := find(output)):
            keep_beside(output, output, receipt)
        _delete([released])


def remove(output: Place) -> None:
    """Delete an output, and its receipt."""
    _delete([output, beside(output), _as_released(output)])


def beside(output: Place) -> Place:
    return output.parent().child(f".urlnorm/{posixpath.basename(output.path)}.receipt")


def _folder_names(source: Listing) -> set[str]:
    return set(map(_digest, _paths(source.root))) if source.root else set()


def _as_released(output: Place) -> Place:
    return output.parent().child(f".{posixpath.basename(output.path)}.urlnorm")


def _delete(places: Iterable[Place]) -> None:
    for place in filter(Place.exists, places):
        place.filesystem.delete_file(place.path)


def _paths(place: Place) -> list[str]:
    if place.is_stream:
        return ["-"]
    store, *parts = identity(place)
    real = posixpath.join(*parts) if store == "local" else "/".join([store, *parts])
    return [real, os.path.normpath(place.path)] if place.is_local else [real]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


@cache
def _ada_url_version() -> str:
    return version("ada-url")


def _read_beside(output: Place) -> bytes:
    with suppress(OSError, AttributeError):
        return os.getxattr(output.path if output.is_local else "", _ATTRIBUTE)
    return next((p.read() for p in (beside(output), _as_released(output)) if p.exists()), b"")


def _parse(data: bytes) -> Receipt | None:
    with suppress(ValueError, TypeError):
        if isinstance(receipt := json.loads(data), dict):
            # 0.2.0 gave its input's paths in full. Any folder above them may have been its source.
            if paths := receipt.pop("input", None):
                folders = (above for path in paths for above in PurePosixPath(path).parents)
                receipt["inputs"] = list(map(_digest, paths))
                receipt["source"] = [_digest(str(folder)) for folder in folders]
            return receipt
    return None


def _size_and_tail(place: Place) -> list[int]:
    with place.filesystem.open_input_file(place.path) as file:
        file.seek(max(file.size() - _TAIL_BYTES, 0))
        return [file.size(), zlib.crc32(file.read())]
