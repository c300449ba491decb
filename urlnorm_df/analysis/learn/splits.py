"""The pages that still have several keys, a sample at a time."""

import polars as pl

from urlnorm_df.analysis.learn.corpus import DOMAIN
from urlnorm_df.analysis.learn.trials import Trials
from urlnorm_df.analysis.tally import among, grouped
from urlnorm_df.rules import Profile

# One sample has about this many keys, and at most so many of one page.
SAMPLED_KEYS = 100_000
KEYS_OF_A_PAGE = 12


class Splits:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._corpus = trials, trials.corpus
        # A hash of each page that was given, with the keys that it had.
        self._given = pl.Series(dtype=pl.UInt64)

    def sample(self, profile: Profile) -> tuple[pl.DataFrame, dict[str, int]]:
        """The keys of pages that are new or changed, shortest first; and their hosts' pages.

        If there are too many, each domain has an equal claim to a place.
        """
        names = [name for name in ("page", "id") if name in self._corpus.rows.columns]
        cells = pl.concat(
            _with_several_keys(part) for name in names for part in self._trials.parts(name)
        )
        cells = cells.filter(~among(cells["state"], self._given))
        cells = cells.with_columns(self._corpus.rows["domain"].gather(cells["row"]))
        sample = _sample(cells) if cells.height > SAMPLED_KEYS else cells
        self._given = pl.concat([self._given, sample["state"].unique()], rechunk=True).sort()

        keyed = self._corpus.keyed(sample, profile, ["n1url", "n2url", "url_host", "url_domain"])
        keyed = keyed.with_columns(domain=DOMAIN).drop_nulls("domain")
        keyed = keyed.sort("page", pl.col("n1url").str.len_bytes(), "n1url")
        keyed = keyed.filter(pl.int_range(pl.len()).over("page") < KEYS_OF_A_PAGE)
        left_out = cells.join(sample, on="page", how="anti")["page"].sort()
        return keyed, self._host_pages(keyed["url_host"].unique(), left_out)

    def _host_pages(self, hosts: pl.Series, left_out: pl.Series) -> dict[str, int]:
        named = pl.DataFrame({"name": hosts, "host": hosts.hash()})
        is_named = pl.col("host").is_in(named["host"].implode())
        parts = (
            p.filter(is_named, ~among(p["page"], left_out)) for p in self._trials.parts("page")
        )
        pages = (grouped(part, ["host", "page"]).select("host") for part in parts)
        sizes = grouped(pl.concat(pages), "host", pl.len()).join(named, on="host")
        return dict(sizes.select("name", "len").rows())


def _with_several_keys(rows: pl.DataFrame) -> pl.DataFrame:
    cells = grouped(rows, ["page", "key"], pl.col("row").min())
    cells = cells.filter(pl.col("page").is_duplicated())
    key = pl.col("key")
    pages = grouped(cells, "page", keys=pl.len(), first=key.min(), state=key.hash().sum())
    return cells.join(pages, on="page").with_columns(pl.col("state") + pl.col("page"))


def _sample(cells: pl.DataFrame) -> pl.DataFrame:
    size = pl.len().clip(upper_bound=KEYS_OF_A_PAGE)
    pages = grouped(cells, "page", pl.col("domain", "first").min(), size=size)
    pages = pages.sort("first", "page").with_columns(turn=pl.int_range(pl.len()).over("domain"))
    chosen = pages.sort("turn", "first", "page").filter(pl.col("size").cum_sum() <= SAMPLED_KEYS)
    return cells.join(chosen, on="page", how="semi")
