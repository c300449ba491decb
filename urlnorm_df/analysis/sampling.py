"""A few URLs that stand for many rows, so that slow work need not be done on all."""

import polars as pl

from urlnorm_df.analysis.tally import Spool, Tally, count

TYPICAL_URLS = 15


def typical_urls(rows: Spool) -> dict[int, dict[bytes, int]]:
    """For each `group`, some `url`s with how many rows each stands for, the weightiest first.

    They are evenly spaced among the rows, host by host, and do not depend on the rows' order.
    """
    tally = Tally("group", then=["start", "id"])
    for part in rows:
        # A URL that has keys is UTF-8.
        start = pl.col("url").cast(pl.String).str.head(len("https://www.example.com")).hash()
        tally.add(part.select("group", start=start, id=pl.col("url").hash(), rows=count(1)))
    chosen = pl.concat(map(_evenly_spaced, tally))
    is_chosen = pl.col("id").is_in(chosen["id"].implode())
    named = (part.select("url", id=pl.col("url").hash()).filter(is_chosen) for part in rows)
    chosen = chosen.join(pl.concat(part.unique("id") for part in named).unique("id"), on="id")
    found: dict[int, dict[bytes, int]] = {}
    for group, url, weight in chosen.sort(-pl.col("rows"), "url")["group", "url", "rows"].rows():
        found.setdefault(group, {})[url] = weight
    return found


def _evenly_spaced(urls: pl.DataFrame) -> pl.DataFrame:
    rows = pl.col("rows")
    urls = urls.sort("start", "id").with_columns(
        passed=rows.cum_sum().over("group"),
        total=rows.sum().over("group"),
        size=pl.len().over("group"),
    )
    step, passed = pl.col("total") / TYPICAL_URLS, pl.col("passed")
    marks = (passed / step + 0.5).floor() - ((passed - rows) / step + 0.5).floor()
    weight = pl.when(pl.col("size") <= TYPICAL_URLS).then(rows).otherwise(marks.cast(pl.Int64))
    return urls.select("group", "id", rows=weight).filter(rows > 0)
