"""Decide which output each input becomes, before anything is read or written."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from urlnorm_df.errors import OptionError, counted
from urlnorm_df.etl import receipts
from urlnorm_df.formats import WRITE_FORMATS, WriteOptions
from urlnorm_df.formats.writing import output_format
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.listing import Listing, list_files
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place


class Output(NamedTuple):
    """One file to write. A mirrored one whose name tells no format takes that of its input."""

    inputs: Listing
    place: Place
    write: WriteOptions
    is_mirrored: bool = False
    # Whether its inputs may have different columns.
    is_union: bool = False

    @property
    def input_name(self) -> str:
        first, *others = self.inputs.files.values()
        return first.name + f" and {counted(len(others), 'other file')}" * bool(others)

    @property
    def can_resume(self) -> bool:
        return all(place.is_file for place in [self.place, *self.inputs.files.values()])

    def format(self, source_format: str) -> str:
        if self.is_mirrored and not (self.write.format or parse_name(self.place.path).format):
            return source_format if source_format in WRITE_FORMATS else "csv"
        return output_format(self.place, self.write, source_format)


class Leftover(NamedTuple):
    """A file in a mirror that this run does not make."""

    place: Place
    receipt: receipts.Receipt
    # Whether it was made from a file of this source that is no longer there.
    has_lost_input: bool
    # Or from a file that a table has dropped, whose rows it would bring back.
    is_superseded: bool


def plan(listing: Listing, destination: Place, write: WriteOptions) -> list[Output]:
    refuse_overwriting([destination], inputs=[listing])
    if not _is_mirror(listing, destination):
        return [Output(listing, destination, write)]
    if destination.exists() and not destination.is_folder():
        raise OptionError(f"the output {destination.name} is a file, but the input needs a folder")
    outputs: dict[str, Output] = {}
    for name, file in listing.files.items():
        place = destination.child(_output_name(name, write))
        if rival := outputs.get(place.path):
            raise OptionError(f"{rival.input_name} and {file.name} would both be {place.name}")
        outputs[place.path] = Output(Listing(None, {name: file}), place, write, is_mirrored=True)
    refuse_overwriting([output.place for output in outputs.values()], inputs=[listing])
    return list(outputs.values())


def leftovers(
    listing: Listing, destination: Place, outputs: list[Output], reads_every_receipt: bool
) -> Iterator[Leftover]:
    """Those of a table's outputs are always read."""
    if not (listing.root and outputs[0].is_mirrored):
        return
    planned = {output.place.path for output in outputs}
    lying: dict[str, Place] = {}
    with suppress(FileNotFoundError):
        lying = {n: p for n, p in list_files(destination).files.items() if p.path not in planned}
    root, inputs = listing.root, cache(lambda: receipts.file_names(listing))
    every_file = cache(lambda: receipts.file_names(list_files(root)))
    for name, place in lying.items():
        is_in_table = name.startswith(listing.tables) and listing.would_hold(root.child(name))
        receipt = (receipts.find(place) if is_in_table or reads_every_receipt else None) or {}
        is_lost = receipts.is_from(receipt, listing) and inputs().isdisjoint(receipt["inputs"])
        if receipt and "inputs" not in receipt:  # 0.1.0 named none, but a table keeps its files.
            was = f"{parse_name(name).stem}.parquet"
            is_lost = is_in_table and was not in listing.files and root.child(was).exists()
        elif is_lost and not is_in_table:  # Another glob's input is not lost.
            is_lost = every_file().isdisjoint(receipt["inputs"])
        yield Leftover(place, receipt, is_lost and not is_in_table, is_lost and is_in_table)


def _is_mirror(listing: Listing, destination: Place) -> bool:
    if not destination.is_file:
        return False
    if destination.is_folder() or destination.name.endswith("/"):
        if any(place.is_stream for place in listing.files.values()):
            raise OptionError(f"the output {destination.name} is a folder; name a file in it")
        return True
    # Spark calls a folder `out.parquet`, so only a glob is joined into a file of such a name.
    is_folder = listing.pattern == "**"
    return listing.root is not None and (is_folder or not parse_name(destination.path).format)


def _output_name(name: str, write: WriteOptions) -> str:
    old = parse_name(name)
    unwritable = old.format not in (None, *WRITE_FORMATS)
    kind = write.format or ("csv" if write.excel or unwritable else old.format)
    if kind == old.format:
        return name
    return f"{old.stem}.{kind}" + old.codec_suffix * (kind in ("csv", "tsv", "jsonl"))
