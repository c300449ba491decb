"""Frames that wait on disk.

Polars spills only by an environment variable for the whole process, which is not ours to set.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from urlnorm_df.storage.scratch import Buckets

# Reading back takes the memory of one share.
SHARES = 64


class Spill:
    def __init__(self) -> None:
        self._buckets = Buckets()

    def add(self, frame: pl.DataFrame, together: Sequence[str] = ()) -> None:
        """Rows that are equal in the columns `together` go into one share. With none, all do."""
        parts = {(0,): frame}
        if together:
            shares = frame.select(together).hash_rows(seed=1) % SHARES
            rows = frame.with_columns(_share=shares)
            parts = rows.partition_by("_share", include_key=False, as_dict=True)
        for (share,), part in parts.items():
            self._buckets.add(share, part.write_ipc(None).getbuffer())

    def shares(self) -> list[Iterator[pl.DataFrame]]:
        """The frames of each share that has any, in the order in which they were added."""
        return [map(pl.read_ipc, self._buckets.read(n)) for n in sorted(self._buckets.spans)]
