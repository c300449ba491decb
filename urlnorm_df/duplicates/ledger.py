"""Find the rows to keep among more keys than fit in memory.

Keys go to disk in shares, by a hash, so that equal keys meet. Polars then groups one share at a
time by the whole key. Its own spilling is set for the whole process, by environment variables.
"""

from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pyarrow as pa

from urlnorm_df.duplicates.choice import Keep

SHARES = 64

_SCHEMA = pa.schema({"row": pa.int64(), "key": pa.large_string()})


class Ledger(ExitStack):
    """Add every row's key in order, and any earlier keys; then ask for `copies`, once."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.rows = 0
        self._folder = folder
        self._writers: dict[Path, pa.ipc.RecordBatchFileWriter] = {}
        self._has_no_key = pl.Series(dtype=pl.Boolean)

    def add(self, keys: pl.Series) -> None:
        self._write(keys, pl.int_range(self.rows, self.rows + len(keys), eager=True))
        self._has_no_key.append(keys.is_null())
        self.rows += len(keys)

    def add_earlier(self, keys: pl.Series) -> None:
        self._write(keys, pl.repeat(None, len(keys), dtype=pl.Int64, eager=True))

    def copies(self, keep: Keep, by: pl.Series | None) -> pl.Series:
        """For each row, how many it stands for: 0 if it is dropped. `by` has a value for each."""
        self.close()
        copies = self._has_no_key.rechunk().cast(pl.UInt32)
        row = pl.col("row")
        for path in self._writers:
            with path.open("rb") as file:  # Polars would read a path as a glob.
                rows = pl.read_ipc(file).lazy()
            best = row.max() if keep == "last" else row.min()
            if by is not None:
                values = pl.lit(by).gather(row)
                rows = rows.sort(values, row, descending=[keep == "max", False], nulls_last=True)
                best = row.first()
            groups = rows.group_by("key").agg(best, pl.len(), new=row.count())
            kept = groups.filter(pl.col("len") == pl.col("new")).select("row", "len")
            copies.scatter(*kept.collect(engine="streaming").get_columns())
        return copies

    def _write(self, keys: pl.Series, rows: pl.Series) -> None:
        frame = pl.DataFrame({"row": rows, "key": keys, "share": keys.hash() % SHARES})
        shares = frame.drop_nulls("key").partition_by("share", include_key=False, as_dict=True)
        for (share,), part in shares.items():
            path = self._folder / f"{share}.arrow"
            if path not in self._writers:
                file = self.enter_context(pa.OSFile(str(path), "wb"))
                self._writers[path] = self.enter_context(pa.ipc.new_file(file, _SCHEMA))
            self._writers[path].write_table(part.to_arrow())
