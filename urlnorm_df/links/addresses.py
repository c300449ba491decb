"""Which addresses a table takes, how its short URLs are spelled, and where a browser is sent."""

import re
from urllib.parse import quote, urlsplit

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow import normalize
from urlnorm_df.definition import browser
from urlnorm_df.definition.outcome import NoKeysError
from urlnorm_df.errors import InvalidURLError, redact
from urlnorm_df.links.base62 import CODE_PATTERN
from urlnorm_df.links.columns import first_refused
from urlnorm_df.syntax import chars

# Stored page keys are of this profile, whose keys never change.
PROFILE = "standard"

_WEB_SCHEME = "[Hh][Tt][Tt][Pp][Ss]?:"
# Before its own host, or that of a URL inside it.
_LOGIN = rf"\A{_WEB_SCHEME}[/\\]*[^/\\?#]*@|//[^/?#&@]*:[^/?#&@]*@"
_BASE = re.compile(rf"{_WEB_SCHEME}//[^/\\?#@\s][^\\?#@\s]*")
# Only the characters of RFC 3986, and a host that every client reads alike.
_PLAIN_URL = re.compile(r"https?://[\w.:-]+(?:[/?#][\w.~:/?#\[\]@!$&'()*+,;=%-]*)?", re.ASCII)
_VISIBLE_ASCII = bytes(range(0x21, 0x7F))


def page_keys(given: pl.Series, text: pa.Array, *, strict: bool) -> pa.Array:
    """The `n1url` of each row that a table takes, else null. `text` is `valid_text(given)`."""
    keyed = normalize(given, keys=("n1url", "url_error"), profile=PROFILE)
    # `example.com/a` has keys too, but a redirect to it would be read as a relative path.
    is_web = pc.match_substring_regex(trimmed := _trimmed(text), rf"\A{_WEB_SCHEME}")
    # Codes can be guessed, so a link would hand its password to anyone.
    has_login = pc.match_substring_regex(trimmed, _LOGIN)
    is_taken = pc.and_not(is_web, has_login)
    pages = pc.if_else(is_taken, keyed["n1url"].cast(pa.large_string()).combine_chunks(), None)
    if strict and (row := first_refused(given, pages)) is not None:
        value = redact(given.cast(pl.Binary)[row])
        if reason := keyed["url_error"][row].as_py():
            raise InvalidURLError(value, reason)
        if has_login[row].as_py():
            raise InvalidURLError(f"no code for '{value}': it holds a user or a password")
        raise InvalidURLError(f"no code for '{value}': it does not start with http:// or https://")
    return pages


def checked_base(base: str) -> str:
    """The base with its final slash. ValueError unless a code can follow it."""
    if not isinstance(base, str):
        raise TypeError(f"base must be a str or None, not {type(base).__name__}")
    if _BASE.fullmatch(base) and base.isprintable():
        try:
            browser.parse(base)
        except NoKeysError:
            pass
        else:
            return base.removesuffix("/") + "/"
    raise ValueError(
        "base must be an http(s) URL with no user, query or fragment, "
        f"such as 'https://go.example/', not '{redact(base)}'"
    )


def find_codes(text: pa.Array, base: str | None, *, bare_codes: bool) -> pa.Array:
    """The code that each value is, or that it names as a short URL under `base`, else null."""
    shapes = [f"(?P<code>{CODE_PATTERN})"] if bare_codes else []
    if base:
        shapes.append(rf"{_base_pattern(base)}(?P<code>{CODE_PATTERN})/?(?:[?#].*)?")
    trimmed = _trimmed(text)
    found = [pc.extract_regex(trimmed, rf"\A{shape}\z") for shape in shapes]
    return pc.coalesce(*(pc.struct_field(match, "code") for match in found))


def _base_pattern(base: str) -> str:
    """The base as logs spell it: either scheme or none, any case of host, escaped or as typed."""
    parsed, typed = browser.parse(base), urlsplit(base)
    host = _either(parsed.host, typed.hostname or parsed.host)
    port = "(?::80|:443)?" if parsed.port in ("", "80", "443") else f":{parsed.port}"
    return rf"(?:(?:{_WEB_SCHEME})?//)?(?i:{host})\.?{port}{_either(parsed.path, typed.path)}"


def _either(*spellings: str) -> str:
    return f"(?:{'|'.join(map(pl.escape_regex, spellings))})"


def _trimmed(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_trim(text, chars.TRIMMED), f"[{chars.REMOVED}]", "")


def location(url: str) -> str | None:
    """The address as a `Location` header: visible ASCII only. None unless it is an http(s) URL.

    >>> location("https://例え.jp/頁?q=a b\\r\\nSet-Cookie: c")
    'https://xn--r8jz45g.jp/%E9%A0%81?q=a%20bSet-Cookie:%20c'
    """
    if _PLAIN_URL.fullmatch(url):
        return url
    from ada_url import URL  # It is slow to import, and most addresses are plain.

    try:
        parsed = URL(browser.trim(url))
    except ValueError:
        return None
    return quote(parsed.href, _VISIBLE_ASCII) if parsed.protocol in ("http:", "https:") else None
