"""Importing this adds `series.urlnorm.n1url()`, `.n2url()` and `.keys()` to pandas."""

from collections.abc import Iterable

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.frames import pandas_keys
from urlnorm_df.rules import ProfileLike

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
        self, *, profile: ProfileLike = "standard", strict: bool = False, threads: int | None = None
    ) -> pd.Series:
        """The page key, as a Series named `n1url`."""
        return pandas_keys(self._urls, Options.check("n1url", profile, strict, threads))[0]

    def n2url(
        self, *, profile: ProfileLike = "standard", strict: bool = False, threads: int | None = None
    ) -> pd.Series:
        """The site key, as a Series named `n2url`."""
        return pandas_keys(self._urls, Options.check("n2url", profile, strict, threads))[0]

    def keys(
        self,
        *,
        keys: str | Iterable[str] = DEFAULT_KEYS,
        profile: ProfileLike = "standard",
        strict: bool = False,
        threads: int | None = None,
        private_domains: bool = False,
    ) -> pd.DataFrame:
        """Several keys from one pass, as a DataFrame with a column for each."""
        options = Options.check(keys, profile, strict, threads, private_domains)
        return pd.concat(pandas_keys(self._urls, options), axis="columns")


# pandas warns of an accessor that is replaced, as it would be when this module is reloaded.
if getattr(getattr(pd.Series, "urlnorm", None), "__module__", None) == __name__:
    delattr(pd.Series, "urlnorm")
pd.api.extensions.register_series_accessor("urlnorm")(Accessor)
