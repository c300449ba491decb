"""Importing this adds `series.urlnorm.n1url()`, and the rest of `Accessor`, to pandas."""

from collections.abc import Iterable

import pyarrow as pa

from urlnorm_df import arrow
from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.arrow.finding import FOUND_COLUMN
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.frames.pandas import as_series, from_pandas, pandas_keys
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike
from urlnorm_df.sites import LABEL_COLUMN, MATCH_COLUMN, SiteList

with needs_extra("pandas", "pandas"):
    import pandas as pd

__all__ = ["Accessor"]


class Accessor:
    """`series.urlnorm`. Each result has the index of the Series.

    >>> urls = pd.Series(["https://例え.jp/a?utm_source=x", "example.com"], index=[7, 3])
    >>> urls.urlnorm.n1url().to_dict()
    {7: 'http://xn--r8jz45g.jp/a/', 3: 'http://example.com/'}
    """

    def __init__(self, urls: pd.Series) -> None:
        self._urls = urls

    def n1url(
        self,
        *,
        profile: ProfileLike = DEFAULT_PROFILE,
        strict: bool = False,
        threads: int | None = None,
    ) -> pd.Series:
        """The page key, as a Series named `n1url`."""
        return pandas_keys(self._urls, Options.check("n1url", profile, strict, threads))[0]

    def n2url(
        self,
        *,
        profile: ProfileLike = DEFAULT_PROFILE,
        strict: bool = False,
        threads: int | None = None,
    ) -> pd.Series:
        """The site key, as a Series named `n2url`."""
        return pandas_keys(self._urls, Options.check("n2url", profile, strict, threads))[0]

    def keys(
        self,
        *,
        keys: str | Iterable[str] = DEFAULT_KEYS,
        profile: ProfileLike = DEFAULT_PROFILE,
        strict: bool = False,
        threads: int | None = None,
        private_domains: bool = False,
    ) -> pd.DataFrame:
        """Several keys from one pass, as a DataFrame with a column for each."""
        options = Options.check(keys, profile, strict, threads, private_domains)
        return pd.concat(pandas_keys(self._urls, options), axis="columns")

    def match(self, sites: SiteList, *, threads: int | None = None) -> pd.Series:
        """The list's most specific entry for each URL, as a Series named `site_match`."""
        entries = _checked(sites).match_arrow(from_pandas(self._urls), threads=threads)
        return as_series(entries, MATCH_COLUMN, self._urls)

    def label(self, sites: SiteList, *, threads: int | None = None) -> pd.Series:
        """The label of that entry, as a Series named `site_label`."""
        labels = _checked(sites).label_arrow(from_pandas(self._urls), threads=threads)
        return as_series(labels, LABEL_COLUMN, self._urls)

    def app_key(self, *, os: str | pd.Series | None = None) -> pd.Series:
        """The key of each bundle id. `os` is "ios", "android", or a Series, aligned by index."""
        if isinstance(os, pd.Series):
            os = from_pandas(os.reindex(self._urls.index))
        return as_series(arrow.app_key(from_pandas(self._urls), os=os), "app_key", self._urls)

    def parts(self, *, threads: int | None = None) -> pd.DataFrame:
        """A column for each part, as `urlnorm_df.parts` gives them."""
        return self._frame(arrow.parts(from_pandas(self._urls), threads=threads))

    def query_param(self, name: str, *, threads: int | None = None) -> pd.Series:
        """The first value of a query parameter, decoded, as a Series with its name."""
        values = arrow.query_param(from_pandas(self._urls), name, threads=threads)
        return as_series(values, name, self._urls)

    def query_params(
        self, names: str | Iterable[str], ignore_case: bool = False, *, threads: int | None = None
    ) -> pd.DataFrame:
        """Several parameters from one pass, as a DataFrame with a column for each."""
        urls = from_pandas(self._urls)
        return self._frame(arrow.query_params(urls, names, ignore_case, threads=threads))

    def query_pairs(self, *, threads: int | None = None) -> pd.Series:
        """Each URL's parameters, as a list of `name` and `value`."""
        pairs = arrow.query_pairs(from_pandas(self._urls), threads=threads)
        return as_series(pairs, "query_pairs", self._urls)

    def find_urls(self) -> pd.Series:
        """The links in each text, as a Series of lists named `urls`."""
        return as_series(arrow.find_urls(from_pandas(self._urls)), FOUND_COLUMN, self._urls)

    def readable(self) -> pd.Series:
        """Each URL as an address bar shows it."""
        return as_series(arrow.readable(from_pandas(self._urls)), "readable", self._urls)

    def resolve(self, base: str | pd.Series, *, threads: int | None = None) -> pd.Series:
        """The absolute URLs. `base` is a URL or a host, or a Series of them, aligned by index."""
        if isinstance(base, pd.Series):
            base = from_pandas(base.reindex(self._urls.index))
        urls = arrow.resolve(from_pandas(self._urls), base=base, threads=threads)
        return as_series(urls, self._urls.name, self._urls)

    def _frame(self, table: pa.Table) -> pd.DataFrame:
        columns = [as_series(table[name], name, self._urls) for name in table.column_names]
        return pd.concat(columns, axis="columns")


def _checked(sites: SiteList) -> SiteList:
    if not isinstance(sites, SiteList):
        raise TypeError(f"expected a SiteList, not {type(sites).__name__}")
    return sites


# pandas warns of an accessor that is replaced, as it would be when this module is reloaded.
if getattr(getattr(pd.Series, "urlnorm", None), "__module__", None) == __name__:
    delattr(pd.Series, "urlnorm")
pd.api.extensions.register_series_accessor("urlnorm")(Accessor)
