"""Find the rows to keep among more keys than fit in memory, one share of the keys at a time."""

import polars as pl

from urlnorm_df.duplicates.choice import Keep
from urlnorm_df.storage.spill import Spill

# Polars takes as long to write a small frame as a large one.
_HELD_BYTES = 48 << 20


class Ledger:
    """Add every row's key in order, and any earlier keys; then ask for `copies`."""

    def __init__(self) -> None:
        self.rows = self.rows_seen_earlier = 0
        self._spill = Spill()
        self._held = pl.DataFrame(schema={"row": pl.Int64, "key": pl.String})
        self._has_no_key = pl.Series(dtype=pl.Boolean)

    def add(self, keys: pl.Series) -> None:
        self._write(keys, pl.int_range(self.rows, self.rows + len(keys), eager=True))
        self._has_no_key.append(keys.is_null())
        self.rows += len(keys)

    def add_earlier(self, keys: pl.Series) -> None:
        self._write(keys, pl.repeat(None, len(keys), dtype=pl.Int64, eager=True))

    def copies(self, keep: Keep, by: list[pl.Series]) -> pl.Series:
        """For each row, how many it stands for: 0 if it is dropped. `by` are whole columns."""
        self._spill_held()
        copies = self._has_no_key.rechunk().cast(pl.UInt32)
        row = pl.col("row")
        for share in self._spill.shares():
            rows = pl.concat(share).lazy()
            best = row.max() if keep == "last" else row.min()
            if by:
                values = [pl.lit(column).gather(row) for column in by]
                descending = [keep == "max"] * len(by) + [False]
                rows = rows.sort(*values, row, descending=descending, nulls_last=True)
                best = row.first()
            groups = rows.group_by("key").agg(best, pl.len(), new=row.count()).drop("key")
            found = groups.collect(engine="streaming")
            kept = found.filter(pl.col("len") == pl.col("new"))
            copies.scatter(kept["row"], kept["len"])
            self.rows_seen_earlier += int(found["new"].sum()) - int(kept["new"].sum())
        return copies

    def _write(self, keys: pl.Series, rows: pl.Series) -> None:
        self._held.vstack(pl.DataFrame({"row": rows, "key": keys}).drop_nulls("key"), in_place=True)
        if self._held.estimated_size() > _HELD_BYTES:
            self._spill_held()

    def _spill_held(self) -> None:
        self._spill.add(self._held, ["key"])
        self._held = self._held.clear()
