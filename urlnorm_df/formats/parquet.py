"""Read and write Parquet, keeping what a plain read and rewrite loses: codec, footer and INT96."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from math import ceil
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from urlnorm_df.errors import FormatError
from urlnorm_df.formats import batching
from urlnorm_df.formats.batching import BATCH_BYTES
from urlnorm_df.formats.model import BATCH_ROWS, Source

# What `--resume` knows a file by. It vouches for that file alone, so no copy may inherit it.
RECEIPT_KEY = "urlnorm.receipt"
# A writer holds a kilobyte or two for each column of each batch, until the file ends.
MOST_CHUNKS = 250_000
# The rows to read at a time where nothing tells how long their values are.
_CAUTIOUS_ROWS = 256
_SAMPLE_ROWS = 8192
_LONG_VALUE = 1 << 14
_SIGNATURE_BYTES = 28
# pyarrow shows a group's annotation only in the text of the schema.
_VARIANT = re.compile(r"group field_id=-?\d+ (.*) \(Variant\b")
_OPAQUE_TYPES = ("INTERVAL", "TIMETZ", "VARIANT")
_WRITER_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}
_NANOSECOND_RANGE_IN_MICROSECONDS = (1 << 63) // 1000


def read_parquet(name: str, file: pa.NativeFile) -> Source:
    file.seek(-min(8, file.seek(0, 2)), 2)
    tail = file.read(8)
    reader = None if tail.endswith(b"PARE") else _open(file, "ns")
    # A plain footer over encrypted columns is signed. pyarrow aborts if asked about those.
    footer_bytes = int.from_bytes(tail[:4], "little")
    if reader is None or footer_bytes == reader.metadata.serialized_size + _SIGNATURE_BYTES:
        raise FormatError("it is encrypted; decrypt it first, with the tool that holds its keys")
    leaves = [reader.schema.column(index) for index in range(len(reader.schema))]
    if int96 := [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]:
        reader = _open(file, _int96_unit(file, int96))
    metadata, rows_read = reader.metadata, 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal rows_read
        # Group by group: memory stays flat, and pyarrow cannot nest a dictionary across groups.
        for index in range(metadata.num_row_groups):
            # Of one size, so that a group does not end in a sliver.
            rows = _evenly(metadata.row_group(index).num_rows, BATCH_ROWS)
            step = _evenly(rows, _safe_rows(file, metadata, index))
            pieces = reader.iter_batches(step, [index], use_threads=False)
            for batch in batching.joined(pieces, rows):
                rows_read += len(batch)
                yield batch
        if rows_read != metadata.num_rows:
            raise FormatError(f"{rows_read:,} rows, where its footer has {metadata.num_rows:,}")

    order = metadata.row_group(0).sorting_columns if metadata.num_row_groups else ()
    footer = dict(metadata.metadata or {})
    footer.pop(b"ARROW:schema", None)
    return Source(
        name,
        "parquet",
        reader.schema_arrow,
        batches(),
        [],
        share_read=lambda: rows_read / max(metadata.num_rows, 1),
        parquet_options=_writer_options(metadata, leaves),
        parquet_types=_logical_types(reader.schema),
        parquet_order=[leaves[column.column_index].path for column in order],
        footer=footer,
    )


def _open(file: pa.NativeFile, int96_unit: str) -> pq.ParquetFile:
    return pq.ParquetFile(
        file,
        buffer_size=1 << 22,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
        page_checksum_verification=True,
    )


def _evenly(rows: int, most: int) -> int:
    return ceil(rows / ceil(rows / most)) if rows else 1


def _safe_rows(file: pa.NativeFile, metadata: pq.FileMetaData, index: int) -> int:
    """How many rows of a group fit in a batch, even if each has its dictionaries' longest value."""
    group, most = metadata.row_group(index), BATCH_ROWS
    size = 0
    for place in range(group.num_columns):
        chunk = group.column(place)
        longest, stored = metadata.schema.column(place).length or 8, chunk.total_uncompressed_size
        if chunk.physical_type == "BYTE_ARRAY" and chunk.num_values * stored > BATCH_BYTES / 32:
            if "DELTA_BYTE_ARRAY" in chunk.encodings or stored > 8 * BATCH_BYTES:
                most = _CAUTIOUS_ROWS
            if any("DICTIONARY" in encoding for encoding in chunk.encodings):
                longest += _longest_repeated(file, metadata, index, place, most == BATCH_ROWS)
        size += stored + chunk.num_values * longest
    return max(min(most, BATCH_BYTES * group.num_rows // max(size, 1)), 1)


def _longest_repeated(
    file: pa.NativeFile, metadata: pq.FileMetaData, index: int, place: int, may_count: bool
) -> int:
    """The longest value in a chunk's dictionary, all of which comes with its first row."""
    probe = pq.ParquetReader()
    probe.open(file, metadata=metadata, read_dictionary=[place], buffer_size=1 << 16)
    read = partial(
        probe.iter_batches, row_groups=[index], column_indices=[place], use_threads=False
    )
    leaves = batching.leaves(next(read(1)).columns)
    values = (leaf.dictionary for leaf in leaves if pa.types.is_dictionary(leaf.type))
    longest = max((pc.max(batching.lengths(each)).as_py() or 0 for each in values), default=0)
    if longest < _LONG_VALUE or not may_count:
        return longest
    # A long value that seldom repeats is no reason to read a few rows at a time.
    stored = metadata.row_group(index).column(place).total_uncompressed_size
    return longest if sum(map(batching.size_of, read(BATCH_ROWS))) > stored + BATCH_BYTES else 0


def _int96_unit(file: pa.NativeFile, paths: list[str]) -> str:
    """Nanoseconds wrap dates such as 9999-12-31, and microseconds drop digits: see which fits."""
    is_far = is_fine = False
    readers = (_open(file, unit).iter_batches(BATCH_ROWS, columns=paths) for unit in ("us", "ns"))
    for coarse, fine in zip(*readers, strict=True):
        for micro, nano in zip(*map(batching.leaves, (coarse.columns, fine.columns)), strict=True):
            if pa.types.is_timestamp(micro.type) and micro.null_count < len(micro):
                micro, nano = micro.view(pa.int64()), nano.view(pa.int64())
                is_far |= pc.max(pc.abs(micro)).as_py() >= _NANOSECOND_RANGE_IN_MICROSECONDS
                is_fine |= pc.any(pc.not_equal(pc.multiply(micro, 1000), nano)).as_py()
    if is_far and is_fine:
        raise FormatError("no Arrow type holds both the far dates and the nanoseconds of its INT96")
    return "us" if is_far else "ns"


@cache
def writes_int96() -> bool:
    """Older pyarrow garbles INT96 times before 1970. With it they are written as INT64."""
    times, file = pa.table({"at": pa.array([-1], pa.timestamp("us"))}), pa.BufferOutputStream()
    pq.write_table(times, file, use_deprecated_int96_timestamps=True)
    return bool(_open(pa.BufferReader(file.getvalue()), "us").read().equals(times))


def _writer_options(metadata: pq.FileMetaData, leaves: list[Any]) -> dict[str, Any]:
    stored = {(leaf.physical_type, leaf.logical_type.type) for leaf in leaves}
    options: dict[str, Any] = {
        "use_deprecated_int96_timestamps": ("INT96", "NONE") in stored
        and ("INT64", "TIMESTAMP") not in stored
        and writes_int96(),
        "store_decimal_as_integer": bool(stored & {("INT32", "DECIMAL"), ("INT64", "DECIMAL")}),
        "use_compliant_nested_type": not any(".list.item" in leaf.path for leaf in leaves),
    }
    times = {_logical_type(leaf) for leaf in leaves} & {"TIME", "TIMETZ"}
    if "write_time_adjusted_to_utc" in inspect.signature(pq.ParquetWriter).parameters:
        options["write_time_adjusted_to_utc"] = times == {"TIMETZ"}
    if metadata.num_row_groups:
        chunks = map(metadata.row_group(0).column, range(len(leaves)))
        options["compression"] = {
            chunk.path_in_schema: _WRITER_CODECS.get(chunk.compression, chunk.compression)
            for chunk in chunks
        }
    return options


def write_parquet(
    file: BinaryIO,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    like: Source | None,
    more_footer: Callable[[], Mapping[str, str]],
) -> None:
    if like and like.too_wide_for_parquet:
        raise FormatError(
            f"{like.name}: its fields, nearly all null, would make over {MOST_CHUNKS:,} column "
            "chunks of Parquet, which fill the memory; write JSON Lines"
        )
    options = dict(like.parquet_options) if like else {}
    stored = _stored_schema(schema, options)
    if codecs := options.get("compression"):
        options["compression"] = _codecs(codecs, stored)
    if like:
        like.notes.extend(_losses(like, _logical_types(stored)))
    footer = dict(schema.metadata or {})
    footer.pop(RECEIPT_KEY.encode(), None)
    filled = filter(len, batches)
    first = list(islice(filled, 1))
    plain = {name for batch in first for name in _seldom_repeating(batch)}
    options["use_dictionary"] = [leaf.path for leaf in stored if leaf.path not in plain]
    with pq.ParquetWriter(file, schema.with_metadata(footer), **options) as writer:
        for batch in chain(first, filled):
            writer.write_batch(batch)
        writer.add_key_value_metadata(dict(more_footer()))


def _seldom_repeating(batch: pa.RecordBatch) -> Iterator[str]:
    """Columns such as ids and page keys, whose dictionary would fill up and be given up."""
    sample = batch.slice(0, _SAMPLE_ROWS)
    for name, column in zip(sample.schema.names, sample.columns, strict=True):
        with suppress(pa.ArrowNotImplementedError):
            is_flat = not pa.types.is_dictionary(column.type)
            if is_flat and pc.count_distinct(column).as_py() > 0.9 * _SAMPLE_ROWS:
                yield name


def _codecs(known: dict[str, str], leaves: Iterable[Any]) -> object:
    """Each column keeps its codec, and new ones take the most common."""
    ((usual, _),) = Counter(known.values()).most_common(1)
    return {leaf.path: known.get(leaf.path, usual) for leaf in leaves}


def _stored_schema(schema: pa.Schema, options: dict[str, Any]) -> pq.ParquetSchema:
    """The columns as Parquet will name and annotate them."""
    trial = pa.BufferOutputStream()
    pq.ParquetWriter(trial, schema, **{**options, "compression": None}).close()
    return pq.read_metadata(pa.BufferReader(trial.getvalue())).schema


def _logical_type(leaf: Any) -> str:
    text = str(leaf.logical_type)
    is_zoned = text.startswith("Time(isAdjustedToUTC=true")
    return "TIMETZ" if is_zoned else text.partition("(")[0].upper()


def _logical_types(schema: pq.ParquetSchema) -> dict[str, str]:
    variants = dict.fromkeys(_VARIANT.findall(str(schema)), "VARIANT")
    return {leaf.path: _logical_type(leaf) for leaf in schema} | variants


def _losses(source: Source, written: Mapping[str, str]) -> Iterator[str]:
    for path, was in source.parquet_types.items():
        if was not in ("NONE", "INT", written.get(path, None if was == "VARIANT" else was)):
            yield f"{path!r} keeps its bytes, but pyarrow cannot write its type {was}"
    if order := ", ".join(map(repr, source.parquet_order)):
        yield f"the rows keep their order, but the footer's sorting_columns ({order}) are dropped"


def opaque_columns(source: Source, kind: str) -> Iterator[str]:
    """Notes on the Parquet types that Arrow lacks, for an output in another format."""
    for path, was in source.parquet_types.items():
        if was in _OPAQUE_TYPES:
            yield f"{path!r} is written as it was stored, since {kind} has no type {was}"
