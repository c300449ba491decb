"""A few columns of any frame, in Arrow's batches."""

import math
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import polars as pl
import pyarrow as pa

from urlnorm_df.frames import kinds
from urlnorm_df.frames.pandas import as_array
from urlnorm_df.storage.scratch import Scratch

BATCH_ROWS = 1 << 17


def batches_of(frame: Any, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Of a frame that has been `opened`. There is one even for no rows, to give the types."""
    existing, names = kinds.column_names(frame), list(dict.fromkeys(names))
    for name in names:
        kinds.check_names(existing, name, ())
    places = [existing.index(name) for name in names]
    if isinstance(frame, kinds.POLARS_FRAMES):
        yield from _from_polars(frame, places)
        return
    if kinds.is_pandas(frame):
        frame = pa.table({name: as_array(frame[name]) for name in names})
    elif kinds.is_duckdb(frame):
        frame = import_module("urlnorm_df.frames.duckdb").columns(frame, places)
    elif kinds.is_ibis(frame):
        frame = frame.select(*names)
    stream = pa.RecordBatchReader.from_stream(frame)
    yield _no_rows(stream.schema).select(names)
    yield from (batch.select(names) for batch in stream)


def frame_or_column(values: Any) -> tuple[Any, bool]:
    """The frame, `opened`, or else the column; and whether it is a frame."""
    is_series = isinstance(values, pl.Series) or kinds.is_pandas(values, "Series")
    if not (is_series or kinds.is_frame(values)) and hasattr(values, "__arrow_c_stream__"):
        kinds.refuse_spark(values)
        values = pa.chunked_array(values)
        if pa.types.is_struct(values.type):
            values = pa.table(values.flatten(), [field.name for field in values.type])
    return (kinds.opened(values), True) if kinds.is_frame(values) else (values, False)


def _no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema)


def _from_polars(frame: pl.DataFrame | pl.LazyFrame, places: list[int]) -> Iterator[pa.RecordBatch]:
    types = frame.collect_schema().dtypes()
    # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
    chosen = frame.select(_for_arrow(pl.nth(place), types[place]) for place in places)
    yield _no_rows(pl.DataFrame(schema=chosen.collect_schema()).to_arrow().schema)
    if isinstance(chosen, pl.DataFrame):
        for part in chosen.iter_slices(BATCH_ROWS):
            yield from part.to_arrow().to_batches()
        return
    import pyarrow.parquet as pq

    # The plan runs once, into a file: not every Polars can hand over its batches.
    with Scratch() as scratch:
        chosen.sink_parquet(scratch, compression="lz4", statistics=False, engine="streaming")
        yield from pq.ParquetFile(scratch, pre_buffer=False).iter_batches(BATCH_ROWS)


def _for_arrow(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Object:  # Arrow would be given its address.
        return values.map_batches(_objects_as_text, pl.String, is_elementwise=True)
    return values.cast(_arrow_dtype(dtype))


def _objects_as_text(objects: pl.Series) -> pl.Series:
    values = (None if isinstance(v, float) and math.isnan(v) else v for v in objects.to_list())
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _arrow_dtype(dtype: Any) -> Any:
    """Arrow has no integers of 128 bits, and each batch would bring all of the categories."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _arrow_dtype(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_arrow_dtype(dtype.inner))
    return pl.String if dtype in (pl.Int128, pl.UInt128, pl.Categorical, pl.Enum) else dtype
