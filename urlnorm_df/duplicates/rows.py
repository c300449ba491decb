"""What frames and files both do to rows: compare them, and drop some."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from urlnorm_df.errors import OptionError
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.retyping import retyped, without_views


def as_polars(column: pa.Array | pa.ChunkedArray, name: str) -> pl.Series:
    """In the same order. Polars takes neither every time zone nor 256-bit decimals."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    elif pa.types.is_decimal256(column.type):
        try:
            column = column.cast(pa.decimal128(38, min(column.type.scale, 38)))
        except pa.ArrowInvalid:
            raise OptionError(
                f"{name} has numbers of over 38 digits, too long to compare"
            ) from None
    return pl.Series(column)


def identities(
    keys: pl.Series, within: Sequence[pa.Array | pa.ChunkedArray | pl.Series]
) -> pl.Series:
    """What copies share: the key, and their values as text, which is alike in any format."""
    for column in within:
        values = column.rechunk().to_arrow() if isinstance(column, pl.Series) else column
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        text = pl.Series(as_text(values)).fill_null("")
        keys = keys + " " + text.str.len_bytes().cast(pl.String) + ":" + text
    return keys


def filtered(batch: pa.RecordBatch, stays: pa.BooleanArray) -> pa.RecordBatch:
    """`batch.filter(stays)`, also for the types that pyarrow cannot filter."""
    if not stays.false_count:
        return batch
    columns = [_filtered(column, stays) for column in batch.columns]
    return pa.RecordBatch.from_arrays(columns, schema=batch.schema)


def _filtered(column: pa.Array, stays: pa.BooleanArray) -> pa.Array:
    try:
        return column.filter(stays)
    except pa.ArrowNotImplementedError:
        plain = retyped(pa.field("", column.type), without_views).type
        return column.cast(plain).filter(stays).cast(column.type)
