"""Stock labels, such as "Not found" or a link home, which stand on many different pages.

They are judged under `standard`, so that whatever is scored, the same labels are set aside.
"""

import polars as pl

from urlnorm_df.analysis.tally import Spool, Tally, among, count, grouped
from urlnorm_df.frames import with_keys

# A home page has an index file or two, on any of its hosts, and no more other addresses than this.
MAX_STRAYS = 2

_KEY = r"^[^/]*//(?<host>[^/]*)(?<path>[^?#;]*)[^?]*(?<query>.*)"
# The group is the folder of a language, or is empty.
_HOME_LINK = r"^(?i:(?:https?:)?//[^/?#]+(/[a-z]{2}(?:[-_][a-z]{2})?|)/?|/)$"


def stock_labels(rows: Spool, urls: Tally, most: int) -> pl.DataFrame:
    """The `page`, `paths` and `rows` of each. `urls` has each distinct URL of each page."""
    sizes = (grouped(part, "page", pl.len()).filter(pl.col("len") > most) for part in urls)
    large = pl.concat(sizes, rechunk=True)["page"].sort()
    places = Tally("page", then=["host", "path", "query"], most=["is_stray"])
    for part in rows:
        part = part.with_columns(is_home=pl.col("label").str.contains(_HOME_LINK))
        places.add(_places(part.filter(pl.col("is_home") | among(part["page"], large))))
    spread = {
        "paths": pl.col("path").n_unique().cast(pl.Int64),
        "hosts": pl.col("host").n_unique(),
        "queries": pl.col("query").n_unique(),
        "strays": pl.struct("path", "query").hash().filter("is_stray").n_unique(),
    }
    labels = pl.concat(grouped(part, "page", pl.col("rows").sum(), **spread) for part in places)
    is_crowded = pl.col("queries") > most
    is_stray = (pl.col("strays") > MAX_STRAYS) | (is_crowded & (pl.col("strays") > 0))
    is_stock = (pl.max_horizontal("paths", "hosts") > most) | is_stray
    stock, crowded = labels.filter(is_stock), labels.filter(is_crowded, ~is_stock)
    if crowded.height:
        # `?id=` under one label looks like a session id. Only the rest of the site can tell which.
        known, pages = stock["page"].sort(), crowded["page"].sort()
        others = Spool(_parts(part.filter(~among(part["page"], known))) for part in rows)
        is_trusted = among(crowded["page"], _on_telling_hosts(others, pages, most))
        is_trusted &= among(crowded["page"], _with_own_address(others, pages, most))
        stock = pl.concat([stock, crowded.filter(~is_trusted)])
    return stock.select("page", "paths", "rows")


def _on_telling_hosts(rows: Spool, crowded: pl.Series, most: int) -> pl.Series:
    """Those of the crowded pages that have a host whose other pages are told apart."""
    homes = pl.concat(
        grouped(part.filter(among(part["page"], crowded)), ["page", "host"]) for part in rows
    )
    hosts, pages = homes["host"].unique().sort(), Tally("host", then=["page"])
    for part in rows:
        pages.add(part.filter(among(part["host"], hosts)).select("page", "host", rows=count(1)))
    tallies = {"pages": pl.len(), "crowded": pl.col("is_crowded").sum()}
    sites = pl.concat(
        grouped(part.with_columns(is_crowded=among(part["page"], crowded)), "host", **tallies)
        for part in pages
    )
    telling = sites.filter((pl.col("pages") > most) | (pl.col("pages") >= 2 * pl.col("crowded")))
    return homes.join(telling, on="host")["page"].rechunk().sort()


def _with_own_address(rows: Spool, crowded: pl.Series, most: int) -> pl.Series:
    """Those whose usual path and parameters, such as `/item?id=7`, few other pages have."""
    own, paths = Tally("page", then=["mark"]), []
    for part in rows:
        part = part.filter(among(part["page"], crowded))
        own.add(_marks(part))
        paths.append(part["path"].unique())
    is_usual = 2 * pl.col("rows") >= pl.col("rows").max().over("page")
    usual = pl.concat(part.filter(is_usual) for part in own)
    scripts, marks = pl.concat(paths).unique().sort(), usual["mark"].unique().sort()
    holders = Tally("mark", then=["page"])
    for part in rows:
        part = _marks(part.filter(among(part["path"], scripts)))
        holders.add(part.filter(among(part["mark"], marks)))
    spread = pl.concat(grouped(part, "mark", pl.len()) for part in holders)
    # About how many pages have them all, as `board=3&no=7` names a page and neither part does.
    on_path = pl.col("len").max()
    sharers = ((pl.col("len") / on_path).product() * on_path).round(3)
    pages = usual.join(spread, on="mark").group_by("page").agg(sharers=sharers)
    return pages.filter(pl.col("sharers") <= most)["page"].rechunk().sort()


def _marks(rows: pl.DataFrame) -> pl.DataFrame:
    """A hash for each row's host and path, and one for each of its parameters with them."""
    pieces = pl.col("query").str.replace("?", "&", literal=True).str.split("&")
    rows = rows.with_columns(pieces).explode("query")
    return rows.select("page", mark=pl.struct("host", "path", "query").hash(), rows=count(1))


def _parts(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's `page`, the hashes of its key's `host` and `path`, and its `query`."""
    keyed: pl.DataFrame = with_keys(rows, "url", keys="n1url")
    parts = keyed.with_columns(pl.col("n1url").str.extract_groups(_KEY)).unnest("n1url")
    path = pl.col("path").str.to_lowercase().str.strip_suffix("/")
    return parts.select("page", pl.col("host").hash(), path.hash(), "query")


def _places(rows: pl.DataFrame) -> pl.DataFrame:
    """Where each row's label stands. A link to a home page is stray on any other path."""
    home = pl.col("label").str.extract(_HOME_LINK).fill_null("").str.to_lowercase().hash()
    rows = _parts(rows).hstack(rows.select("is_home", home=home))
    is_stray = pl.col("is_home") & (pl.col("path") != pl.col("home"))
    query = pl.col("query").hash()
    return rows.select("page", "host", "path", query, is_stray=is_stray, rows=count(1))
