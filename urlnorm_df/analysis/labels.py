"""The distinct URLs of a column with the page that each is, less the labels that say nothing."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import polars as pl

from urlnorm_df.analysis.ranking import HashedLeaders
from urlnorm_df.analysis.source import UrlColumn, check_count
from urlnorm_df.analysis.tally import Spool, Tally, among, count, grouped, rows_at
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile

# It is given the share of the work that is done, from 0 to 1.
Progress: TypeAlias = Callable[[float], None]

# A page has few paths and few hosts. "Not found" and "Log in" are on very many.
MAX_PATHS = 10

_KEY = r"^[^/]*//(?<host>[^/]*)(?<path>[^?#;]*)[^?]*(?<query>.*)"
_HOME_LINK = r"^(?i:(?:https?:)?//[^/?#]+/?|/)$"


class Labelled:
    """Yields frames of each usable `url` once, with its `label` and that label's hash, `page`.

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

        stock, self.stock = self._stock_labels(pairs, max_paths, top)
        by_url = Tally("id", least=["row"])
        for part in pairs:
            by_url.add(part.filter(~among(part["page"], stock)).select("id", "row", n=count(1)))
        usable, ambiguous = [], 0
        for part in by_url:
            usable.append(part.filter(n=1)["row"])
            ambiguous += part.height - len(usable[-1])
        self._usable = pl.concat(usable, rechunk=True).sort()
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

    def _stock_labels(self, pairs: Tally, most: int, top: int) -> tuple[pl.Series, pl.DataFrame]:
        """The sorted hashes of the labels that stand on many pages, and the worst of them."""
        sizes = (grouped(part, "page", pl.len()).filter(pl.col("len") > most) for part in pairs)
        large = pl.concat(sizes, rechunk=True)["page"].sort()
        places = Tally("page", then=["host", "path", "query"], most=["is_stray"])
        for rows in self._rows:
            places.add(_places(rows.filter(among(rows["page"], large))))
        spread = {
            "paths": pl.col("path").n_unique().cast(pl.Int64),
            "hosts": pl.col("host").n_unique(),
            "queries": pl.col("query").n_unique(),
            "is_stray": pl.col("is_stray").any(),
        }
        labels = pl.concat(grouped(part, "page", pl.col("rows").sum(), **spread) for part in places)
        is_crowded = pl.col("queries") > most
        is_stock = (pl.max_horizontal("paths", "hosts") > most) | (is_crowded & pl.col("is_stray"))
        stock, crowded = labels.filter(is_stock), labels.filter(is_crowded, ~is_stock)
        if crowded.height:
            trusted = self._trusted(places, crowded["page"].sort(), stock["page"].sort(), most)
            stock = pl.concat([stock, crowded.filter(~among(crowded["page"], trusted))])
        worst = HashedLeaders(top, ["paths", "rows"], "page")
        worst.add(stock)
        named = worst.named(self._rows, "label").select("paths", "rows", "label")
        return stock["page"].rechunk().sort(), named

    def _trusted(self, places: Tally, crowded: pl.Series, stock: pl.Series, most: int) -> pl.Series:
        """Those of the labels with many queries whose hosts tell their other pages apart.

        `?id=` under one label looks like a session id. Only the rest of the site can tell which.
        """
        homes = pl.concat(
            grouped(part.filter(among(part["page"], crowded)), ["page", "host"]) for part in places
        )
        hosts, pages = homes["host"].unique().sort(), Tally("host", then=["page"])
        for rows in self._rows:
            rows = rows.filter(~among(rows["page"], stock))
            rows = _parts(rows).select("page", pl.col("host").hash(), rows=count(1))
            pages.add(rows.filter(among(rows["host"], hosts)))
        tallies = {"pages": pl.len(), "crowded": pl.col("is_crowded").sum()}
        sites = pl.concat(
            grouped(part.with_columns(is_crowded=among(part["page"], crowded)), "host", **tallies)
            for part in pages
        )
        telling = sites.filter(
            (pl.col("pages") > most) | (pl.col("pages") >= 2 * pl.col("crowded"))
        )
        return homes.join(telling, on="host")["page"].rechunk().sort()


def _parts(rows: pl.DataFrame) -> pl.DataFrame:
    """Under `standard`, so that whatever is scored, the same labels are set aside."""
    keyed: pl.DataFrame = with_keys(rows, "url", keys="n1url")
    return keyed.with_columns(pl.col("n1url").str.extract_groups(_KEY)).unnest("n1url")


def _places(rows: pl.DataFrame) -> pl.DataFrame:
    """Where each row's label stands. A link to a home page is stray on any other path."""
    rows = _parts(rows).with_columns(pl.col("path").str.to_lowercase().str.strip_suffix("/"))
    is_stray = pl.col("label").str.contains(_HOME_LINK) & (pl.col("path") != "")
    hashes = pl.col("host", "path", "query").hash()
    return rows.select("page", hashes, is_stray=is_stray.fill_null(False), rows=count(1))


def key_hashes(urls: pl.DataFrame, profile: Profile) -> pl.Series:
    """Each `url`'s page key, as a hash. A URL without a key stands for itself."""
    keyed = with_keys(urls.select("url"), "url", keys="n1hash", profile=profile)
    itself = pl.col("url").hash().reinterpret(signed=True)
    hashes: pl.DataFrame = keyed.select(key=pl.col("n1hash").fill_null(itself))
    return hashes.to_series()


def stretch(progress: Progress | None, start: float, end: float) -> Progress:
    """The progress of one step, which takes this part of the whole."""
    return lambda share: progress(start + share * (end - start)) if progress else None
