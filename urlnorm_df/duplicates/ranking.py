"""The values of a files' column to compare rows by, whatever type each file gives them."""

from contextlib import suppress

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.inputs import holds_text
from urlnorm_df.duplicates.rows import as_polars
from urlnorm_df.errors import OptionError, redact
from urlnorm_df.formats.as_text import as_text

_TYPES_OF_TEXT = (
    pa.int64(),
    pa.decimal128(38),
    pa.float64(),
    pa.bool_(),
    *(pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")),
)
_NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}


class Ranking:
    """Text is read as numbers or times: by its letters, 9 would beat 10."""

    def __init__(self) -> None:
        self._pieces: list[pl.Series] = []
        self._kind: str | None = None

    def add(self, column: pa.Array, where: str) -> None:
        if holds_text(column.type):
            column = _parsed(as_text(column), where)
        if column.null_count == len(column):
            self._pieces.append(pl.Series(pa.nulls(len(column))))
            return
        kind = _kind_of(column.type, where)
        if self._kind not in (None, kind):
            raise OptionError(f"{where} holds {kind}, which cannot be compared with {self._kind}")
        self._kind = kind
        values = as_polars(column, where)
        self._pieces.append(values.fill_nan(None) if values.dtype.is_float() else values)

    def values(self) -> pl.Series | None:
        """None if no row has a value."""
        if self._kind is None:
            return None
        pieces = self._pieces
        if self._kind.startswith("times") and len({p.dtype for p in pieces} - {pl.Null()}) > 1:
            pieces = list(map(_in_nanoseconds, pieces))
        frames = (piece.to_frame("by") for piece in pieces)
        return pl.concat(frames, how="vertical_relaxed", rechunk=True).to_series()


def _in_nanoseconds(times: pl.Series) -> pl.Series:
    """No one unit of 64 bits holds both the year 9999 and a nanosecond."""
    unit = times.dtype.time_unit if isinstance(times.dtype, pl.Datetime) else "ms"
    ticks = times.cast(pl.Datetime(unit)).cast(pl.Int64).cast(pl.Int128)
    return ticks * pl.Series([_NANOSECONDS[unit]], dtype=pl.Int128)


def _kind_of(kind: pa.DataType, where: str) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "numbers"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "times with a zone" if getattr(kind, "tz", None) else "times without a zone"
    if pa.types.is_boolean(kind) or pa.types.is_time(kind) or pa.types.is_duration(kind):
        return str(kind).partition("[")[0]
    raise OptionError(f"{where} holds {kind}, which has no order")


def _parsed(text: pa.Array, where: str) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.equal(text, ""), None, text)
    if (typed := _cast(text)) is not None:
        return typed
    # The shortest start of the column that fails ends with the value to show.
    fits, fails = 0, len(text)
    while fails - fits > 1:
        middle = (fits + fails) // 2
        fits, fails = (fits, middle) if _cast(text[:middle]) is None else (middle, fails)
    raise OptionError(
        f"{where} holds '{redact(text[fits].as_py())}': to be compared, its values must be "
        "all numbers, or all times written like 2024-01-31 09:00:00"
    )


def _cast(text: pa.Array) -> pa.Array | None:
    for kind in _TYPES_OF_TEXT:
        with suppress(pa.ArrowInvalid):
            return text.cast(kind)
    return None
