"""Stock labels, such as "Not found" or a link home, which stand on many different pages.

They are judged under the default profile, so that whatever is scored, the same ones are set aside.
"""

import hashlib
from base64 import b32encode, b64encode

import polars as pl

from urlnorm_df.analysis.tally import Spool, Tally, among, count, grouped
from urlnorm_df.analysis.vocabulary import content_of
from urlnorm_df.frames import with_keys

# A home page has an index file or two. Careless sites link every page to it.
MAX_HOME_ADDRESSES = 3

_KEY = r"^[^/]*//(?<host>[^/]*)(?<path>[^?#;]*)[^?]*\??(?<query>.*)"
_HOME_LINK = r"^(?i:(?:https?:)?//[^/?#]+(?:/[a-z]{2}(?:[-_][a-z]{2})?)?/?|/)$"
# What a crawl has in the place of a digest when there was no body.
_NO_BODY = ["-"] + [
    spell(hashlib.new(name, usedforsecurity=False).digest()).decode().lower().rstrip("=")
    for name in ("md5", "sha1", "sha256", "sha512")
    for spell in (b32encode, b64encode, lambda digest: digest.hex().encode())
]


def stock_labels(rows: Spool, urls: Tally, most: int) -> pl.DataFrame:
    """The `page`, `paths` and `rows` of each. `urls` has each distinct URL of each page."""
    sizes = (grouped(part, "page", pl.len()).filter(pl.col("len") > most) for part in urls)
    large = pl.concat(sizes, rechunk=True)["page"].sort()
    digest = pl.col("label").str.to_lowercase().str.replace(r"^[a-z0-9-]+:", "")
    is_home = pl.col("label").str.contains(_HOME_LINK)
    empty = pl.when(digest.str.strip_chars_end("=").is_in(_NO_BODY)).then(0)
    bound = empty.when(is_home).then(min(most, MAX_HOME_ADDRESSES)).otherwise(most)

    addresses = Tally("page", then=["host", "address"], least=["path", "bound"])
    for part in rows:
        part = part.with_columns(is_home=is_home, bound=bound)
        part = part.filter((pl.col("bound") < most) | among(part["page"], large))
        addresses.add(_addresses(part))
    is_stock = pl.col("address").n_unique() > pl.col("bound").first()
    counts = {
        "rows": pl.col("rows").sum(),
        "paths": pl.col("path").n_unique().cast(pl.Int64),
        "is_stock": is_stock | (pl.col("host").n_unique() > most),
    }
    labels = (grouped(part, "page", **counts) for part in addresses)
    return pl.concat(part.filter("is_stock").select("page", "paths", "rows") for part in labels)


def _addresses(rows: pl.DataFrame) -> pl.DataFrame:
    """An address is a path with its parameters that name content; under a link home, with all."""
    keyed: pl.DataFrame = with_keys(rows, "url", keys="n1url")
    parts = keyed.with_columns(pl.col("n1url").str.extract_groups(_KEY)).unnest("n1url")
    query = pl.when("is_home").then(pl.col("query").hash()).otherwise(content_of(parts["query"]))
    path = pl.col("path").str.to_lowercase().hash()
    address = (path + query).alias("address")
    return parts.select("page", pl.col("host").hash(), path, address, "bound", rows=count(1))
