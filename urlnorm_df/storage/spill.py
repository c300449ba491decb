"""Frames that wait on disk.

Polars spills only by an environment variable for the whole process, which is not ours to set.
"""

import io
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import starmap

import polars as pl

from urlnorm_df.storage.scratch import Scratch

# Reading back takes the memory of one share.
SHARES = 64


class Spill:
    def __init__(self) -> None:
        # For each share, the offset and the length of each of its frames.
        self._spans: dict[int, list[tuple[int, int]]] = {}

    @cached_property
    def _file(self) -> Scratch:
        file = Scratch()
        weakref.finalize(self, file.close)
        return file

    def add(self, frame: pl.DataFrame, together: Sequence[str] = ()) -> None:
        """Rows that are equal in the columns `together` go into one share. With none, all do."""
        parts = {(0,): frame}
        if together:
            rows = frame.with_columns(_share=frame.select(together).hash_rows(seed=1) % SHARES)
            parts = rows.partition_by("_share", include_key=False, as_dict=True)
        for (share,), part in parts.items():
            offset = self._file.seek(0, io.SEEK_END)
            length = self._file.write(part.write_ipc(None).getbuffer())
            self._spans.setdefault(share, []).append((offset, length))

    def shares(self) -> list[Iterator[pl.DataFrame]]:
        """The frames of each share that has any, in the order in which they were added."""
        return [starmap(self._read, self._spans[share]) for share in sorted(self._spans)]

    def _read(self, offset: int, length: int) -> pl.DataFrame:
        self._file.seek(offset)
        return pl.read_ipc(self._file.read(length))
