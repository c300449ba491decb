"""Turn columns of URLs into keys: `n1url` for one page, and `n2url` for one site."""

from importlib import import_module
from typing import TYPE_CHECKING

from urlnorm_df.arrow import normalize
from urlnorm_df.errors import InvalidURLError, RuleError
from urlnorm_df.frames import with_keys
from urlnorm_df.polars import (
    app_key,
    find_urls,
    keys,
    n1url,
    n2url,
    parts,
    query_pairs,
    query_param,
    query_params,
    readable,
    resolve,
)
from urlnorm_df.rules import Profile
from urlnorm_df.scalar import first_normalize_url, second_normalize_url
from urlnorm_df.version import __version__

if TYPE_CHECKING:
    from urlnorm_df.analysis.diff import diff
    from urlnorm_df.analysis.explain import explain
    from urlnorm_df.analysis.learn import learn
    from urlnorm_df.analysis.report import report
    from urlnorm_df.analysis.score import score
    from urlnorm_df.duplicates.frames import dedupe
    from urlnorm_df.importing import import_rules
    from urlnorm_df.sites import SiteList
    from urlnorm_df.sites.filtering import filter_urls

__all__ = [
    "InvalidURLError",
    "Profile",
    "RuleError",
    "SiteList",
    "__version__",
    "app_key",
    "dedupe",
    "diff",
    "explain",
    "filter_urls",
    "find_urls",
    "first_normalize_url",
    "import_rules",
    "keys",
    "learn",
    "n1url",
    "n2url",
    "normalize",
    "parts",
    "query_pairs",
    "query_param",
    "query_params",
    "readable",
    "report",
    "resolve",
    "score",
    "second_normalize_url",
    "with_keys",
]

# These bring in the file readers, which a program that only makes keys should not wait for.
_LOADED_ON_USE = {
    "SiteList": "sites",
    "dedupe": "duplicates.frames",
    "diff": "analysis.diff",
    "explain": "analysis.explain",
    "filter_urls": "sites.filtering",
    "import_rules": "importing",
    "learn": "analysis.learn",
    "report": "analysis.report",
    "score": "analysis.score",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
