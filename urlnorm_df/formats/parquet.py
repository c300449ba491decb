"""Read and write Parquet, keeping what a plain read and rewrite loses: codec, footer and INT96."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from math import ceil
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from urlnorm_df.formats.model import BATCH_ROWS, FormatError, Source

# What `--resume` knows a file by. It vouches for that file alone, so no copy may inherit it.
RECEIPT_KEY = "urlnorm.receipt"
_BATCH_BYTES = 32 << 20
_PROBE_ROWS = 1024
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_WRITER_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}
_NANOSECOND_RANGE_IN_MICROSECONDS = (1 << 63) // 1000


def read_parquet(name: str, file: pa.NativeFile) -> Source:
    reader = _open(file, "ns")
    leaves = [reader.schema.column(index) for index in range(len(reader.schema))]
    if int96 := [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]:
        reader = _open(file, _int96_unit(file, int96))
    metadata, rows_read = reader.metadata, 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal rows_read
        row_bytes = _row_bytes(reader)
        # Group by group: memory stays flat, and pyarrow cannot nest a dictionary across groups.
        for index in range(metadata.num_row_groups):
            size = _batch_rows(metadata.row_group(index), row_bytes)
            for batch in reader.iter_batches(size, [index], use_threads=False):
                rows_read += len(batch)
                yield batch
        if rows_read != metadata.num_rows:
            raise FormatError(f"{rows_read:,} rows, where its footer has {metadata.num_rows:,}")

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
        parquet_types={leaf.path: _logical_type(leaf) for leaf in leaves},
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


def _row_bytes(reader: pq.ParquetFile) -> float:
    """The footer has only encoded sizes, which a dictionary can make a hundred times too small."""
    if reader.metadata.num_rows <= 4 * _PROBE_ROWS:
        return 0
    probe = next(reader.iter_batches(_PROBE_ROWS, _first_filled_group(reader), use_threads=False))
    arrays = [array for array in probe.columns if not pa.types.is_dictionary(array.type)]
    return float(sum(array.nbytes for array in arrays) / len(probe))


def _first_filled_group(reader: pq.ParquetFile) -> list[int]:
    groups = range(reader.num_row_groups)
    return list(islice((index for index in groups if reader.metadata.row_group(index).num_rows), 1))


def _batch_rows(group: pq.RowGroupMetaData, row_bytes: float) -> int:
    """Batches of one size, so that a group does not end in a sliver."""
    size = max(group.total_byte_size, group.num_rows * row_bytes)
    count = max(ceil(group.num_rows / BATCH_ROWS), ceil(size / _BATCH_BYTES), 1)
    return max(ceil(float(group.num_rows / count)), 1)


def _int96_unit(file: pa.NativeFile, paths: list[str]) -> str:
    """Nanoseconds wrap dates such as 9999-12-31, and microseconds drop digits: see which fits."""
    is_far = is_fine = False
    readers = (_open(file, unit).iter_batches(BATCH_ROWS, columns=paths) for unit in ("us", "ns"))
    for coarse, fine in zip(*readers, strict=True):
        for micro, nano in zip(_leaves(coarse.columns), _leaves(fine.columns), strict=True):
            if pa.types.is_timestamp(micro.type) and micro.null_count < len(micro):
                micro, nano = micro.view(pa.int64()), nano.view(pa.int64())
                is_far |= pc.max(pc.abs(micro)).as_py() >= _NANOSECOND_RANGE_IN_MICROSECONDS
                is_fine |= pc.any(pc.not_equal(pc.multiply(micro, 1000), nano)).as_py()
    if is_far and is_fine:
        raise FormatError("no Arrow type holds both the far dates and the nanoseconds of its INT96")
    return "us" if is_far else "ns"


def _leaves(arrays: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for array in arrays:
        if pa.types.is_struct(array.type):
            yield from _leaves(array.flatten())
        elif pa.types.is_nested(array.type):
            yield from _leaves([array.values])
        else:
            yield array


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
    last_words: Callable[[], Mapping[str, str]],
) -> None:
    options = dict(like.parquet_options) if like else {}
    leaves = _stored_leaves(schema, options)
    if codecs := options.get("compression"):
        options["compression"] = _codecs(codecs, leaves)
    if like:
        like.notes.extend(_lost_annotations(like.parquet_types, leaves))
    footer = {**(like.footer if like else {}), **(schema.metadata or {})}
    footer.pop(RECEIPT_KEY.encode(), None)
    if _SPARK_SCHEMA in footer:
        footer[_SPARK_SCHEMA] = _spark_schema(footer[_SPARK_SCHEMA], schema)
    with pq.ParquetWriter(file, schema.with_metadata(footer), **options) as writer:
        for batch in batches:
            if len(batch):
                writer.write_batch(batch)
        writer.add_key_value_metadata(dict(last_words()))


def _codecs(known: dict[str, str], leaves: Iterable[Any]) -> object:
    """Each column keeps its codec, and new ones take the most common."""
    ((usual, _),) = Counter(known.values()).most_common(1)
    return {leaf.path: known.get(leaf.path, usual) for leaf in leaves}


def _stored_leaves(schema: pa.Schema, options: dict[str, Any]) -> list[Any]:
    """The columns as Parquet will name and annotate them."""
    trial = pa.BufferOutputStream()
    pq.ParquetWriter(trial, schema, **{**options, "compression": None}).close()
    return list(pq.read_metadata(pa.BufferReader(trial.getvalue())).schema)


def _logical_type(leaf: Any) -> str:
    return str(leaf.logical_type).partition("(")[0].upper()


def _lost_annotations(before: Mapping[str, str], leaves: Iterable[Any]) -> Iterator[str]:
    for leaf in leaves:
        was = before.get(leaf.path, "NONE")
        if was not in ("NONE", "INT", _logical_type(leaf)):
            yield f"{leaf.path!r} keeps its bytes, but pyarrow cannot write its type {was}"


def _spark_schema(stored: bytes, schema: pa.Schema) -> bytes:
    """Spark trusts its own copy of the schema, and would not see columns that it lacks."""
    with suppress(ValueError, LookupError, TypeError):
        struct = json.loads(stored)
        known = {field["name"]: field for field in struct["fields"]}
        struct["fields"] = [
            known.get(field.name)
            or {"name": field.name, "type": "string", "nullable": True, "metadata": {}}
            for field in schema
            if field.name in known or field.type in (pa.string(), pa.large_string())
        ]
        return json.dumps(struct, separators=(",", ":")).encode()
    return stored
