"""The URLs that a search runs on. Their hashes stay in memory, and their text may be on disk."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from urlnorm_df.analysis.learn import looks
from urlnorm_df.analysis.tally import Spool, grouped, in_parts, rows_at
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile

KEYS = ["n1url", "n1hash", "url_host", "url_domain"]
DOMAIN = pl.coalesce("url_domain", "url_host")
_HOST = pl.col("url_host").hash()
# One in this many pages is held out, for the score.
HELD_OUT = 5


class Corpus:
    """Rows with keys, numbered by `row`.

    Those that share a `page` may be one page: it is their label, or else what they look like. A URL
    with two labels has two rows.
    """

    def __init__(self, base: Profile) -> None:
        self.base, self.texts = base, Spool(shares=2)
        self._numbers: list[pl.DataFrame] = []
        self._size = 0

    def add(self, urls: pl.DataFrame) -> None:
        self.add_keyed(with_keys(urls, "url", keys=KEYS, profile=self.base))

    def add_keyed(self, keyed: pl.DataFrame) -> None:
        keyed = keyed.drop_nulls("n1url").with_row_index("row", self._size)
        keyed = keyed.with_columns(domain=DOMAIN.hash())
        self._size += keyed.height
        self.texts.add(keyed.select("row", "url", "n1hash"))
        pages = keyed.select("page") if "page" in keyed.columns else looks.likenesses(keyed)
        self._numbers.append(pages.hstack(keyed.select("domain", key="n1hash", host=_HOST)))

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Each row's `page`, `key`, `host` and `domain`, and without labels its `id`."""
        rows, self._numbers = pl.concat(self._numbers, rechunk=True), []
        return rows

    def held_out(self) -> pl.Series:
        """The sorted pages to score on. `n1hash` chooses them, as it is the same everywhere."""
        pages = (grouped(part, "page", pl.col("key").min()) for part in in_parts(self.rows, "page"))
        chosen = pl.concat(part.filter(pl.col("key") % HELD_OUT == 0) for part in pages)
        return chosen["page"].rechunk().sort()

    def keyed(self, rows: pl.DataFrame, profile: Profile, keys: Sequence[str]) -> pl.DataFrame:
        """A frame of `row`s, with some of their keys under a profile."""
        parts = rows_at(self.texts, rows["row"].unique().sort())
        # Part by part, since a few rows' text keeps all of its part alive.
        keyed = (
            with_keys(p.select("row", "url"), "url", keys=keys, profile=profile) for p in parts
        )
        return rows.join(pl.concat(part.drop("url") for part in keyed), on="row")

    def count_pages(self, profile: Profile) -> int:
        parts = (
            with_keys(p.select("url"), "url", keys="n1hash", profile=profile) for p in self.texts
        )
        hashes: pl.Series = pl.concat(part["n1hash"] for part in parts)
        return hashes.n_unique()
