"""One URL at a time, under the names that bs-url-normalizer gave these functions."""

from urlnorm_df import kernel
from urlnorm_df.arrow.inputs import as_bytes
from urlnorm_df.errors import InvalidURLError, redact
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike, rules_of


def first_normalize_url(
    url: str | None, *, profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> str | None:
    """The page key, `n1url`. A bad URL gives None, or with `strict` raises InvalidURLError.

    >>> first_normalize_url("https://S.Ameblo.jp/kim/entry-1.html?utm_source=x&p=2#top")
    'http://ameblo.jp/kim/entry-1.html/?p=2'
    """
    return _key(url, "n1url", profile, strict)


def second_normalize_url(
    url: str | None, *, profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> str | None:
    """The site key, `n2url`. A bad URL gives None, or with `strict` raises InvalidURLError.

    >>> second_normalize_url("https://S.Ameblo.jp/kim/entry-1.html?utm_source=x&p=2#top")
    'http://ameblo.jp/kim'
    """
    return _key(url, "n2url", profile, strict)


def _key(url: str | None, key: str, profile: ProfileLike, strict: bool) -> str | None:
    rules = rules_of(Profile.load(profile))
    value = as_bytes(url)
    if value is None:
        return None
    text, reason = kernel.key_one(value, key, rules)
    if strict and reason:
        raise InvalidURLError(redact(value), reason)
    return text
