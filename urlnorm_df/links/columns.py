"""Let a function of a Polars Series take an expression, a Series, an Arrow column or a list.

The functions compute with pyarrow, because most methods of a Series run a Polars query, which
would deadlock a streaming join: see `urlnorm_df.polars`.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow import as_chunks
from urlnorm_df.polars import require_text
from urlnorm_df.polars.mapping import map_rows

Function = Callable[[pl.Series], pa.Array]

MAX_ID = 2**63 - 1


def apply(
    function: Function,
    column: object,
    read: Callable[[object], pl.Series],
    dtype: pl.DataType,
    *,
    may_fail: bool = False,
) -> Any:
    """An expression for a name or an expression, a Series for a Series, else an Arrow array."""
    if isinstance(column, str | pl.Expr):
        on_batch = partial(_on_batch, function=function, read=read, dtype=dtype)
        return map_rows(column, on_batch, dtype, may_fail=may_fail)
    result = pl.Series(function(read(column)))
    if isinstance(column, pl.Series):
        return result.alias(column.name)
    return as_array(result)


def _on_batch(
    batch: pl.Series, function: Function, read: Callable[[object], pl.Series], dtype: pl.DataType
) -> pl.Series:
    return pl.Series(batch.name, function(read(batch))).cast(dtype)


def as_array(column: pl.Series) -> pa.Array:
    """One Arrow array, of large strings rather than views, which pyarrow.compute cannot take."""
    return column.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def read_ids(column: Any) -> pl.Series:
    """A Series of integers, of any width."""
    if isinstance(column, list | tuple | range):
        return pl.Series([_clamped(number) for number in column], dtype=pl.Int128)
    if isinstance(column, pl.Series):
        ids = column
    elif hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        ids = pl.Series(column)
    else:
        raise TypeError(f"expected a column or a list of ids, not {type(column).__name__}")
    if ids.dtype == pl.Null:
        return ids.cast(pl.Int64)
    if not ids.dtype.is_integer():
        raise TypeError(f"expected a column of integers, not one of {ids.dtype}")
    return ids


def _clamped(number: object) -> int | None:
    """Python's integers have no bounds. One that fits no column stays out of range for an id."""
    if number is None:
        return None
    if not isinstance(number, int) or isinstance(number, bool):
        raise TypeError(f"expected an id as an int, or None, not {type(number).__name__}")
    return max(-(10**38), min(number, 10**38))


def read_strings(column: object) -> pl.Series:
    """A String or Binary Series. Neither is sure to hold UTF-8: see `valid_text`."""
    if isinstance(column, pl.Series):
        require_text(column.name, column.dtype)
        return column if column.dtype == pl.Binary else column.cast(pl.String)
    if isinstance(column, bytes | int | float):
        raise TypeError(f"expected a column or a list of strings, not {type(column).__name__}")
    chunks = as_chunks(column)
    if isinstance(column, list | tuple):
        with suppress(pa.ArrowInvalid):
            chunks = [chunk.cast(pa.large_string()) for chunk in chunks]
    return pl.concat(map(_as_series, chunks)) if chunks else pl.Series(dtype=pl.String)


def _as_series(chunk: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(chunk.type):
        return _as_series(chunk.dictionary).gather(pl.Series(chunk.indices))
    return read_strings(pl.Series(chunk))


def valid_text(strings: pl.Series) -> pa.Array:
    """The values as large strings, with null for those that are not UTF-8."""
    raw = as_array(strings.cast(pl.Binary))
    try:
        return raw.cast(pa.large_string())
    except pa.ArrowInvalid:
        return pa.array(map(_decoded, raw.to_pylist()), pa.large_string())


def _decoded(value: bytes | None) -> str | None:
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError:
        return None


def first_refused(given: pl.Series, results: pa.Array) -> int | None:
    """The first row that had a value and got null."""
    if results.null_count == given.null_count():
        return None
    rows: list[int] = pc.indices_nonzero(results.is_null()).to_pylist()
    return next(row for row in rows if given[row] is not None)
