"""Frames and group-bys that spill to disk."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import polars as pl

from urlnorm_df.storage.spill import Spill

# Rows are held until they take this many bytes.
MAX_HELD_BYTES = 128 << 20

_VIEW_BYTES = 16


class Spool:
    """Frames that can be read again and again, in the order in which they were added."""

    def __init__(self, frames: Iterable[pl.DataFrame] = (), *, shares: int = 1) -> None:
        """One that will be read very often may take several `shares` of memory."""
        self._held: list[pl.DataFrame] = []
        self._free_bytes = shares * MAX_HELD_BYTES
        self._spilled = Spill()
        for frame in frames:
            self.add(frame)

    def add(self, frame: pl.DataFrame) -> None:
        self._free_bytes -= _size(frame)
        if self._free_bytes >= 0:
            self._held.append(frame)
        else:
            self._spilled.add(frame)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield from self._held
        for share in self._spilled.shares():
            yield from share


class Tally:
    """Groups of rows, added a frame at a time and read back a share of the groups at a time.

    Columns are summed, except those in `least` and `most`. Each of the three can be applied
    again to its own results, so a group of any size takes one row on disk for each spill.
    """

    def __init__(
        self,
        *by: str,
        then: Sequence[str] = (),
        least: Sequence[str] = (),
        most: Sequence[str] = (),
    ) -> None:
        """`then` divides the groups further; those that share `by` are read back together."""
        self._together, self._by, self._least, self._most = by, (*by, *then), least, most
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0
        self._is_combined = True
        self._spilled = Spill()

    def add(self, frame: pl.DataFrame) -> None:
        """Every frame must have the same columns."""
        self._held.append(frame)
        self._held_bytes += _size(frame)
        self._is_combined = False
        if self._held_bytes > MAX_HELD_BYTES:
            self._combine_held()
            if self._held_bytes > MAX_HELD_BYTES // 2:
                self._spill()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Each group once, in no order. After any `add` there is a frame, if an empty one."""
        if not self._spilled.shares():
            self._combine_held()
            yield from self._held
            return
        self._spill()
        yield from map(self._combine, self._spilled.shares())

    def _combine_held(self) -> None:
        if not self._is_combined:
            groups = self._combine(self._held)
            self._held, self._held_bytes, self._is_combined = [groups], _size(groups), True

    def _combine(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(frames)
        summed = pl.exclude(*self._by, *self._least, *self._most).sum()
        extremes = [pl.col(name).min() for name in self._least]
        extremes += [pl.col(name).max() for name in self._most]
        return grouped(rows, self._by, summed, *extremes).select(rows.columns)

    def _spill(self) -> None:
        if not self._held:
            return
        rows = pl.concat(self._held)
        self._held, self._held_bytes = [], 0
        self._spilled.add(rows, self._together)


def _size(frame: pl.DataFrame) -> int:
    texts = sum(dtype in (pl.String, pl.Binary) for dtype in frame.dtypes)
    return int(frame.estimated_size()) + _VIEW_BYTES * texts * frame.height


def grouped(
    frame: pl.DataFrame, by: str | Sequence[str], *columns: pl.Expr, **named: pl.Expr
) -> pl.DataFrame:
    """A group-by on the streaming engine, which is several times as fast for many groups."""
    return frame.lazy().group_by(by).agg(*columns, **named).collect(engine="streaming")


def in_parts(frame: pl.DataFrame, hashes: str) -> Iterator[pl.DataFrame]:
    """A frame in parts that are small enough to group. Rows with equal `hashes` stay together."""
    parts = 1 + _size(frame) // MAX_HELD_BYTES
    for number in range(parts):
        yield frame.filter(pl.col(hashes).hash() % parts == number) if parts > 1 else frame


def rows_at(frames: Iterable[pl.DataFrame], ascending: pl.Series) -> Iterator[pl.DataFrame]:
    """The rows with these numbers, counted through all the frames."""
    start = 0
    for frame in frames:
        first, last = (ascending.search_sorted(row) for row in (start, start + frame.height))
        yield frame[ascending[first:last] - start]
        start += frame.height


def count(value: Literal[0, 1]) -> pl.Expr:
    """A constant to sum, in a type that cannot overflow."""
    return pl.lit(value, pl.Int64)


def among(values: pl.Series, ascending: pl.Series) -> pl.Series:
    """`is_in` for a sorted series, without the hash table that it would build at each call."""
    if len(ascending) * 8 <= len(values) or ascending.is_empty():
        return values.is_in(ascending.implode()).fill_null(False)
    places = ascending.search_sorted(values).clip(upper_bound=len(ascending) - 1)
    return ascending.gather(places).eq_missing(values)
