"""The distinct URLs of a column with the page that each is, less the labels that say nothing."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import polars as pl

from urlnorm_df.analysis.ranking import HashedLeaders
from urlnorm_df.analysis.source import UrlColumn, check_count
from urlnorm_df.analysis.stock import stock_labels
from urlnorm_df.analysis.tally import Spool, Tally, among, rows_at
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile

# It is given the share of the work that is done, from 0 to 1.
Progress: TypeAlias = Callable[[float], None]

# A page has few paths and few hosts. "Not found" and "Log in" are on very many.
MAX_PATHS = 10


class Labelled:
    """Yields frames of each usable `url` once, with its `label` and that label's hash, `page`.

    Of several labels, a URL has the one that it shares with most URLs.
    `counts` is one row on what was read, and `stock` has the `top` stock labels.
    """

    def __init__(self, urls: UrlColumn, max_paths: int, top: int, progress: Progress) -> None:
        check_count("max_paths", max_paths)
        if not isinstance(urls.label, str):
            raise TypeError(f"label must be the name of a column, not {type(urls.label).__name__}")
        self._rows, pairs = Spool(), Tally("page", then=["id"], least=["row"])
        total = labelled = 0
        for batch in urls:
            total += batch.height
            rows = batch.drop_nulls().select(
                "url",
                "label",
                page=pl.col("label").hash(),
                row=pl.int_range(labelled, labelled + pl.len(), dtype=pl.Int64),
            )
            labelled += rows.height
            self._rows.add(rows)
            pairs.add(rows.select("page", "row", id=pl.col("url").hash()))
            progress(0.7 * urls.share_read)
        if not labelled:
            raise ValueError(f"no row has both a URL and a label in the column {urls.label!r}")

        worst = HashedLeaders(top, ["paths", "rows"], "page")
        worst.add(found := stock_labels(self._rows, pairs, max_paths))
        self.stock = worst.named(self._rows, "label").select("paths", "rows", "label")
        stock = found["page"].rechunk().sort()
        self._pairs, self._usable, ambiguous = _choose(pairs, stock)
        self.counts = pl.DataFrame(
            {
                "rows": total,
                "rows_without_label": total - labelled,
                "stock_labels": len(stock),
                "ambiguous_urls": ambiguous,
                "urls": len(self._usable),
            }
        )
        progress(1)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (rows.drop("row") for rows in rows_at(self._rows, self._usable))

    def pairs(self) -> Iterator[pl.DataFrame]:
        """The same, but a URL comes once with each of its labels."""
        return (rows.drop("row") for rows in rows_at(self._rows, self._pairs))


def _choose(pairs: Tally, stock: pl.Series) -> tuple[pl.Series, pl.Series, int]:
    """A row for each URL and label; one for each URL; and how many URLs have several labels."""
    by_url = Tally("id", then=["page"], least=["row"], most=["urls"])
    for part in pairs:
        by_url.add(
            part.filter(~among(part["page"], stock)).with_columns(urls=pl.len().over("page"))
        )
    every, best, ambiguous = [], [], 0
    for part in by_url:
        is_ambiguous = part["id"].is_duplicated()
        several = part.filter(is_ambiguous).sort("urls", "page", descending=True)
        several = several.unique("id", keep="first")
        every.append(part["row"])
        best += [part["row"].filter(~is_ambiguous), several["row"]]
        ambiguous += several.height
    usable = pl.concat(best, rechunk=True).sort()
    return pl.concat(every, rechunk=True).sort() if ambiguous else usable, usable, ambiguous


def key_hashes(urls: pl.DataFrame, profile: Profile) -> pl.Series:
    """Each `url`'s page key, as a hash. A URL without a key stands for itself."""
    keyed = with_keys(urls.select("url"), "url", keys="n1hash", profile=profile)
    itself = pl.col("url").hash().reinterpret(signed=True)
    hashes: pl.DataFrame = keyed.select(key=pl.col("n1hash").fill_null(itself))
    return hashes.to_series()


def stretch(progress: Progress | None, start: float, end: float) -> Progress:
    """The progress of one step, which takes this part of the whole."""
    return lambda share: progress(start + share * (end - start)) if progress else None
