"""A group-by that spills to disk, because Polars' own holds every group in memory."""

import io
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Literal

import polars as pl

# Rows are held until they take this many bytes.
MAX_HELD_BYTES = 48 << 20
# Reading back takes the memory of one bucket.
BUCKETS = 64

_VIEW_BYTES = 16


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
        self._file: IO[bytes] | None = None
        # For each bucket, the offset and the length of each of its frames in the file.
        self._spans: dict[int, list[tuple[int, int]]] = {}

    def add(self, frame: pl.DataFrame) -> None:
        """Every frame must have the same columns."""
        self._held.append(frame)
        self._held_bytes += int(frame.estimated_size()) + _VIEW_BYTES * frame.width * frame.height
        if self._held_bytes > MAX_HELD_BYTES:
            self._spill()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Each group once, in no order. After any `add` there is a frame, if an empty one."""
        if self._file is None:
            self._held = [self._combine(self._held)] if self._held else []
            yield from self._held
            return
        self._spill()
        for _, spans in sorted(self._spans.items()):
            yield self._combine(self._read(*span) for span in spans)

    def _combine(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(frames)
        summed = pl.exclude(*self._by, *self._least, *self._most).sum()
        extremes = [pl.col(name).min() for name in self._least]
        extremes += [pl.col(name).max() for name in self._most]
        groups = rows.lazy().group_by(self._by).agg(summed, *extremes)
        return groups.select(rows.columns).collect(engine="streaming")

    def _spill(self) -> None:
        if not self._held:
            return
        if self._file is None:
            # It has no name, so nothing is left behind however the process ends.
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        groups = self._combine(self._held)
        self._held, self._held_bytes = [], 0
        groups = groups.with_columns(
            _bucket=groups.select(self._together).hash_rows(seed=1) % BUCKETS
        )
        buckets = groups.partition_by("_bucket", include_key=False, as_dict=True)
        for (bucket,), frame in buckets.items():
            packed = io.BytesIO()
            frame.write_ipc(packed, compression="lz4")
            offset = self._file.seek(0, io.SEEK_END)
            length = self._file.write(packed.getbuffer())
            self._spans.setdefault(bucket, []).append((offset, length))

    def _read(self, offset: int, length: int) -> pl.DataFrame:
        assert self._file is not None
        self._file.seek(offset)
        return pl.read_ipc(io.BytesIO(self._file.read(length)))


class Leaders:
    """The `size` rows with the largest `counts` of all that were added. `names` settle ties."""

    def __init__(self, size: int, counts: Sequence[str], names: Sequence[str]) -> None:
        self._size, self._order = size, [*counts, *names]
        self._is_count = [name in counts for name in self._order]
        self.frame = pl.DataFrame()
        self.seen = 0

    def add(self, frame: pl.DataFrame) -> None:
        self.seen += frame.height
        reverse = [not is_count for is_count in self._is_count]
        best = frame.top_k(min(self._size, frame.height), by=self._order, reverse=reverse)
        rows = pl.concat([self.frame, best]) if self.frame.width else best
        self.frame = compact(rows.sort(self._order, descending=self._is_count).head(self._size))


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy of a few rows, whose strings no longer keep the buffers of a large frame alive."""
    return pl.DataFrame(frame.to_dict(as_series=False), schema=frame.schema)


def count(value: Literal[0, 1]) -> pl.Expr:
    """A constant to sum, in a type that cannot overflow."""
    return pl.lit(value, pl.Int64)


def among(values: pl.Series, ascending: pl.Series) -> pl.Series:
    """`is_in` for a sorted series, without the hash table that it would build at each call."""
    if ascending.is_empty():
        return values.is_null()
    places = ascending.search_sorted(values).clip(upper_bound=len(ascending) - 1)
    return ascending.gather(places) == values
