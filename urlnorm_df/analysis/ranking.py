"""The first few of very many rows, which come a frame at a time."""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from urlnorm_df.analysis.tally import among


class Leaders:
    """The `size` rows with the largest `counts` of all that were added. `names` settle ties."""

    def __init__(self, size: int, counts: Sequence[str], names: Sequence[str]) -> None:
        self._size, self._counts, self._order = size, counts, [*counts, *names]
        self._is_count = [name in counts for name in self._order]
        self.frame = pl.DataFrame()
        self.seen = 0

    def add(self, frame: pl.DataFrame) -> None:
        self.seen += frame.height
        reverse = [not is_count for is_count in self._is_count]
        frame = frame.filter(self.in_reach())
        best = frame.top_k(min(self._size, frame.height), by=self._order, reverse=reverse)
        rows = pl.concat([self.frame, best]) if self.frame.width else best
        self.frame = compact(rows.sort(self._order, descending=self._is_count).head(self._size))

    def in_reach(self) -> pl.Expr:
        """Whether a row's counts are at least those of the last leader."""
        test = pl.lit(True)
        if self.frame.height == self._size:
            for name in reversed(self._counts):
                last = self.frame[name][-1]
                test = (pl.col(name) > last) | (pl.col(name) == last) & test
        return test


class HashedLeaders:
    """`Leaders` for rows that have only the hash of their name, in the column `key`."""

    def __init__(self, size: int, counts: Sequence[str], key: str) -> None:
        self._size, self._counts, self._key = size, counts, key
        self._by_counts = Leaders(size, counts, [])
        self._contenders: list[pl.DataFrame] = []

    @property
    def seen(self) -> int:
        return self._by_counts.seen

    def add(self, frame: pl.DataFrame) -> None:
        self._by_counts.add(frame)
        self._contenders.append(frame.filter(self._by_counts.in_reach()))

    def named(
        self,
        frames: Iterable[pl.DataFrame],
        name: str,
        spell: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows,
    ) -> pl.DataFrame:
        """The leaders, with their names. `frames` hold each hash once or more, and its `name`.

        If they do not have that column, `spell` adds it to the few rows that need it.
        """
        contenders = pl.concat(self._contenders).filter(self._by_counts.in_reach()).sort(self._key)
        hashes = contenders[self._key].rechunk()
        leaders = Leaders(self._size, self._counts, [name])
        for frame in frames:
            rows = frame.filter(among(frame[self._key], hashes)).unique(self._key)
            if leaders.frame.height:
                rows = rows.join(leaders.frame, on=self._key, how="anti")
            counted = contenders[hashes.search_sorted(rows[self._key])]
            leaders.add(counted.with_columns(spell(rows)[name]))
        return leaders.frame


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy of a few rows, whose strings no longer keep the buffers of a large frame alive."""
    return pl.DataFrame(frame.to_dict(as_series=False), schema=frame.schema)
