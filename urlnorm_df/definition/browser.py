"""Read text as a browser would: steps 1 to 5 of `standard` (docs/reference/keys.md)."""

import re
from typing import TYPE_CHECKING, NamedTuple

from urlnorm_df.definition.outcome import NoKeysError, Trace, no_trace
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.model import APP_PREFIXES
from urlnorm_df.syntax import chars, escapes, hosts

if TYPE_CHECKING:
    from ada_url import URL

MAX_URL_BYTES = 65_536
# A reversed domain name, as Android ids are, starts with one of these.
ANDROID_FIRST_LABELS = ("com", "jp", "net", "org")

_REMOVED = dict.fromkeys(map(ord, chars.REMOVED))
_APP_KEY = re.compile(rf"(?ai:mobileapp)(::[0-9]+-{chars.one_of(chars.APP_ID)}+)")
_ANDROID_APP = re.compile(rf"(?ai:android-app)://({chars.one_of(chars.APP_ID)}++)(?![^/?#])")
# Escaped once, twice or three times.
_ESCAPED_SCHEME = re.compile(r"(?ai)https?%(25){0,2}3A")
_WEB_SCHEME = re.compile(r"(?ai:https?):")
_ANY_SCHEME = re.compile(rf"[A-Za-z]{chars.one_of(chars.SCHEME)}*+:")
_LIKELY_HOST = re.compile(
    rf"(?://)?(?P<host>{chars.none_of(chars.ENDS_LIKELY_HOST)}++)(?::[0-9]++)?"
    rf"(?=\Z|{chars.one_of(chars.ENDS_AUTHORITY)})"
)
# The schemes whose hosts go through IDNA.
_AUTHORITY = re.compile(
    rf"(?ai:https?|wss?|ftp|file):[/\\]*+({chars.none_of(chars.ENDS_AUTHORITY)}*+)"
)


class Url(NamedTuple):
    """The parts as the URL Standard writes them, without their delimiters or the credentials."""

    scheme: str
    host: str
    port: str
    path: str
    query: str
    fragment: str

    def __str__(self) -> str:
        port = self.port and ":" + self.port
        query = self.query and "?" + self.query
        fragment = self.fragment and "#" + self.fragment
        return f"{self.scheme}://{self.host}{port}{self.path}{query}{fragment}"


def checked_text(value: str | bytes) -> str:
    """The value as text, if it is within the size limit and is Unicode."""
    if isinstance(value, str):
        value = value[: MAX_URL_BYTES + 1].encode(errors="surrogatepass")
    if len(value) > MAX_URL_BYTES:
        raise NoKeysError("too_long")
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise NoKeysError("invalid_utf8") from None


def read(text: str, rules: RuleSet, trace: Trace = no_trace) -> Url | str:
    """A URL, or an app key as a string."""
    trimmed = trim(text)
    trace("trim", text, trimmed)
    if not trimmed:
        raise NoKeysError("empty")
    if app := _APP_KEY.fullmatch(trimmed):
        trace("app key", trimmed, "mobileapp" + app[1])
        return "mobileapp" + app[1]
    if rules.mend_urls and (app := _ANDROID_APP.match(trimmed)):
        trace("app referrer", trimmed, APP_PREFIXES["android"] + app[1])
        return APP_PREFIXES["android"] + app[1]
    if rules.mend_urls and _ESCAPED_SCHEME.match(trimmed):
        decoded = escapes.text_or_escapes(escapes.decode(trimmed))
        trace("escaped URL", trimmed, decoded)
        return read(decoded, rules, trace)
    if not _WEB_SCHEME.match(trimmed):
        trimmed = guess_scheme(trimmed, rules, trace)
    url = parse(trimmed)
    trace("parse", trimmed, str(url))
    return url


def trim(text: str) -> str:
    return text.strip(chars.TRIMMED).translate(_REMOVED)


def has_scheme(text: str) -> bool:
    return _ANY_SCHEME.match(text) is not None


def guess_scheme(text: str, rules: RuleSet, trace: Trace = no_trace) -> str:
    """Put `http://` before text that starts with a plausible host; refuse any other text."""
    start = _LIKELY_HOST.match(text)
    if not start or "." not in start["host"]:
        raise NoKeysError("unsupported_scheme" if has_scheme(text) else "not_a_url")
    if not rules.guess_scheme:
        raise NoKeysError("not_a_url")
    guess = "http://" + text.removeprefix("//")
    try:
        host = parse(guess).host
    except NoKeysError:
        raise NoKeysError("not_a_url") from None

    first, *_, last = labels = host.split(".") if "." in host else ("", "")
    if last.isdigit():
        is_plausible = host == start["host"]  # Else `3.14` would be an IPv4 address.
    else:
        is_android_id = (
            text == start["host"]
            and len(labels) >= 3
            and first in ANDROID_FIRST_LABELS
            and last not in ANDROID_FIRST_LABELS
        )
        is_plausible = (last in rules.tlds or last.startswith("xn--")) and not is_android_id
    if not is_plausible:
        raise NoKeysError("not_a_url")
    trace("guess scheme", text, guess)
    return guess


def parse(text: str) -> Url:
    """Parse text that starts with `http:` or `https:`, and refuse a host that no key may hold."""
    url = parse_any_scheme(text)
    host = hosts.accept(url.hostname)
    if host is None:
        raise NoKeysError("invalid_host")
    return Url(url.protocol[:-1], host, url.port, url.pathname, url.search[1:], url.hash[1:])


def parse_any_scheme(text: str, base: str | None = None) -> "URL":
    from ada_url import URL  # Most columns never need it, and it is slow to import.

    check_host_size(text)
    try:
        return URL(text, base)
    except ValueError:
        raise NoKeysError("invalid_host") from None


def check_host_size(text: str) -> None:
    authority = _AUTHORITY.match(text)
    if authority and len(authority[1].rpartition("@")[2].encode()) > hosts.MAX_WRITTEN_BYTES:
        raise NoKeysError("invalid_host")
