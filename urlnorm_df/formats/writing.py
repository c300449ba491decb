"""Write a stream of batches to any destination, in any format, whole or not at all."""

import sys
from collections.abc import Callable, Iterable, Mapping

import pyarrow as pa

from urlnorm_df.errors import OptionError, printable
from urlnorm_df.formats.delimited.writing import delimited_chunks
from urlnorm_df.formats.ipc import write_ipc
from urlnorm_df.formats.json.writing import jsonl_chunks
from urlnorm_df.formats.model import WRITE_FORMATS, Source, WriteOptions
from urlnorm_df.formats.parquet import opaque_columns, write_parquet
from urlnorm_df.formats.retyping import storable
from urlnorm_df.formats.schema_copies import drop_range_index
from urlnorm_df.storage.compression import compressed
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place, PlaceLike, locate
from urlnorm_df.storage.publishing import Draft, publish

TEXT_FORMATS = ("csv", "tsv", "jsonl")


def write_batches(
    destination: PlaceLike,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    options: WriteOptions | None = None,
    *,
    like: Source | None = None,
    footer: Callable[[], Mapping[str, str]] = dict,
    hold_stdout: bool = False,
    when_whole: Callable[[Draft], None] = Draft.publish,
) -> None:
    """Publish the batches. If they raise, nothing is published, though stdout cannot be unsaid.

    `like` is the source that the rows came from: Parquet keeps its codec and footer, and stdout
    its text format. `footer` is called after the last batch, for more keys of a Parquet footer.
    `hold_stdout` and `when_whole` are passed to `publish`.
    """
    place, options = locate(destination), options or WriteOptions()
    source_format = like.format if like else None
    kind = output_format(place, options, source_format)
    if like and kind != "parquet":
        like.notes.extend(opaque_columns(like, kind))
    if like and kind in TEXT_FORMATS:
        drop_range_index(like)
    if kind not in ("csv", "tsv"):
        schema, batches = storable(schema, batches, kind, like)
    with (
        publish(
            place, overwrite=options.overwrite, hold_stdout=hold_stdout, when_whole=when_whole
        ) as file,
        compressed(file, place.path, kind) as sink,
    ):
        on_terminal = sys.stdout.isatty() if place.is_stream else place.is_device and file.isatty()
        if kind in TEXT_FORMATS:
            delimiter = "\t" if kind == "tsv" else ","
            for chunk in (
                jsonl_chunks(schema, batches)
                if kind == "jsonl"
                else delimited_chunks(schema, batches, delimiter, options.excel)
            ):
                sink.write(_for_terminal(chunk) if on_terminal else chunk)
        elif on_terminal:
            raise OptionError(f"{kind} is not for a terminal; give -o FILE")
        elif kind == "parquet":
            write_parquet(sink, schema, batches, like, footer)
        else:
            write_ipc(sink, schema, batches, is_file=kind == "arrow")


def output_format(place: Place, options: WriteOptions, source_format: str | None) -> str:
    """The format that the options ask for, or else the name, or else that of the source."""
    named = parse_name(place.path).format
    kind = options.format or ("tsv" if named == "list" else named)
    if kind is None and not place.is_file:
        keeps_format = source_format in TEXT_FORMATS and not options.excel
        kind = source_format if keeps_format else "csv"
    if kind == "xlsx":
        raise OptionError(f"cannot write {place.name}: for a spreadsheet, use .csv and --excel")
    if kind is None:
        known = ", ".join(f".{name}" for name in WRITE_FORMATS)
        raise OptionError(f"cannot tell the format of {place.name}: give --to, or one of {known}")
    if options.excel and kind != "csv":
        raise OptionError(f"--excel writes CSV, not {kind}")
    return kind


def _for_terminal(chunk: bytes) -> bytes:
    lines = chunk.decode().removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines).encode()
