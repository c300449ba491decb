"""Turn columns of URLs into keys: `n1url` for one page, and `n2url` for one site."""

from urlnorm_df.arrow import normalize
from urlnorm_df.errors import InvalidURLError, RuleError
from urlnorm_df.frames import with_keys
from urlnorm_df.polars import keys, n1url, n2url
from urlnorm_df.rules import Profile
from urlnorm_df.scalar import first_normalize_url, second_normalize_url
from urlnorm_df.version import __version__

__all__ = [
    "InvalidURLError",
    "Profile",
    "RuleError",
    "__version__",
    "first_normalize_url",
    "keys",
    "n1url",
    "n2url",
    "normalize",
    "second_normalize_url",
    "with_keys",
]
