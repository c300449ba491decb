"""A column to compare rows by, whatever type each file gives it.

By its letters 9 would beat 10, so text is read under every spelling that fits all of the column.
If two of those order the rows differently, as with `950` and `1.200`, it is refused.
"""

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow.inputs import holds_text
from urlnorm_df.duplicates.rows import as_polars
from urlnorm_df.duplicates.spellings import MISSING, NUMBERS, SPELLINGS, TIMES, ZONED_TIMES, exact
from urlnorm_df.errors import OptionError, redact
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.model import BATCH_ROWS

_NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}


class Ranking:
    def __init__(self) -> None:
        # The column so far, by the kind and the number of each spelling that fits it.
        self._columns: dict[tuple[str, int], list[pl.Series]] = {
            (spelling.kind, number): [] for number, spelling in enumerate(SPELLINGS)
        }
        self._has_values = False
        self._doubt = ""

    def add(self, column: pa.Array, where: str) -> None:
        if holds_text(column.type):
            text = pl.Series(as_text(column)).str.normalize("NFKC").str.strip_chars()
            values = pl.select(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text))[:, 0]
            if values.count():
                return self._add_text(values, where)
        elif column.null_count < len(column):
            return self._add_typed(column, where)
        for pieces in self._columns.values():
            pieces.append(pl.Series(pa.nulls(len(column))))
        return None

    def order(self) -> pl.Series:
        """Values that sort as the column does, with null for a missing one."""
        first, *others = (_whole(kind, pieces) for (kind, _), pieces in self._columns.items())
        for other in others:
            if not (first.equals(other) or first.rank("dense").equals(other.rank("dense"))):
                raise OptionError(
                    f"{self._doubt}, which can be read in two ways; write numbers without "
                    "separators for thousands, and dates like 2024-01-31"
                )
        return first

    def _add_text(self, text: pl.Series, where: str) -> None:
        numbers = [number for _, number in self._columns if number < len(SPELLINGS)]
        read = {(SPELLINGS[n].kind, n): SPELLINGS[n].read(text) for n in numbers}
        fitting = {key: values for key, values in read.items() if values.count() == text.count()}
        if not fitting:
            unread = (
                (each.is_null() & text.is_not_null()).arg_max() or 0 for each in read.values()
            )
            cell = text[max(unread, default=text.is_null().arg_min() or 0)]
            raise OptionError(
                f"{where} holds '{redact(cell)}': to be compared, its values must be "
                "all numbers, or all times written like 2024-01-31 09:00:00"
            )
        first = next(iter(fitting.values()))
        for key, values in fitting.items():
            is_same = values.equals(first)
            self._columns[key].append(first if is_same else values)
            if not (is_same or self._doubt):
                cell = text[values.ne_missing(first).arg_max() or 0]
                self._doubt = f"{where} holds '{redact(cell)}'"
        self._columns = {key: self._columns[key] for key in fitting}
        self._has_values = True

    def _add_typed(self, column: pa.Array, where: str) -> None:
        kind, values = _kind_of(column.type, where), as_polars(column, where)
        (other, _), earlier = next(iter(self._columns.items()))
        self._columns = {key: pieces for key, pieces in self._columns.items() if key[0] == kind}
        if not self._columns and self._has_values:
            raise OptionError(f"{where} holds {kind}, which cannot be compared with {other}")
        self._columns = self._columns or {(kind, len(SPELLINGS)): earlier}
        values = values.fill_nan(None) if values.dtype.is_float() else values
        for pieces in self._columns.values():
            pieces.append(values)
        self._has_values = True


def ranks(text: pl.Series, name: str) -> pl.Series:
    """For a whole column of text: integers that sort as its values do."""
    ranking, column = Ranking(), text.rechunk()
    for start in range(0, len(column), BATCH_ROWS):
        ranking.add(column.slice(start, BATCH_ROWS).to_arrow(), f"the column {name!r}")
    return ranking.order().rank("dense").cast(pl.Int64)


def _whole(kind: str, pieces: list[pl.Series]) -> pl.Series:
    types = {piece.dtype for piece in pieces} - {pl.Null()}
    if not types:
        return pl.repeat(None, sum(map(len, pieces)), dtype=pl.Int8, eager=True)
    if len(types) > 1 and kind == NUMBERS:
        pieces = [p if p.dtype in (pl.Struct, pl.Null) else exact(p) for p in pieces]
    elif len(types) > 1 and kind in (TIMES, ZONED_TIMES):
        pieces = list(map(_in_nanoseconds, pieces))
    frames = (piece.to_frame("by") for piece in pieces)
    whole = pl.concat(frames, how="vertical_relaxed", rechunk=True).to_series()
    if whole.dtype != pl.Struct:
        return whole
    return whole.rank("dense") if (whole.struct["rest"] != 0).any() else whole.struct["near"]


def _in_nanoseconds(times: pl.Series) -> pl.Series:
    """No one unit of 64 bits holds both the year 9999 and a nanosecond."""
    unit = times.dtype.time_unit if isinstance(times.dtype, pl.Datetime) else "ms"
    ticks = times.cast(pl.Datetime(unit)).cast(pl.Int64).cast(pl.Int128)
    return ticks * pl.Series([_NANOSECONDS[unit]], dtype=pl.Int128)


def _kind_of(kind: pa.DataType, where: str) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return NUMBERS
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return ZONED_TIMES if getattr(kind, "tz", None) else TIMES
    if pa.types.is_boolean(kind) or pa.types.is_time(kind) or pa.types.is_duration(kind):
        return str(kind).partition("[")[0]
    raise OptionError(f"{where} holds {kind}, which has no order")
