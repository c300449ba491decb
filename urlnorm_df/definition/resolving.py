"""Make a path or a link absolute, by the URL Standard.

It departs from the standard for the sake of logs. A blank or `-` is a missing value, not the base
itself. A request line stands for its page. And on a bare host a value is what a server was asked
for: a path if it starts with `/` or `?`, even `//favicon.ico`, and otherwise a URL or nothing.
"""

import re
from typing import NamedTuple

from urlnorm_df.definition import browser
from urlnorm_df.definition.outcome import NoKeysError
from urlnorm_df.rules import RuleSet
from urlnorm_df.syntax import chars

# How a log writes a field that it does not have.
_MISSING = ("", "-")
# The standard trims less than keys do.
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_REMOVED = dict.fromkeys(map(ord, chars.REMOVED))
_HOST_AND_PORT = re.compile(
    rf"(?!(?ai:https?):)[^:]++:[0-9]++(?:\Z|{chars.one_of(chars.ENDS_AUTHORITY)})"
)
_REQUEST_LINE = re.compile(r"(?!CONNECT )[A-Z]++ (.+) HTTP/[0-9](?:\.[0-9])?", re.DOTALL)
_SERVER_ESCAPE = re.compile(r'\\(?:x([0-9A-Fa-f]{2})|(["\\]))')
_LOGGED_PATH = re.compile(r"/(?!/)[^\\]*+\\x[0-9A-Fa-f]{2}")
_TWO_SLASHES = re.compile(r"[/\\]{2}")


class BaseUrl(NamedTuple):
    url: str
    is_bare_host: bool


def read_base(value: bytes) -> BaseUrl | None:
    """Without a scheme it is read as `http`. None if it is missing, or is no URL or host."""
    try:
        text = browser.trim(browser.checked_text(value))
        if text in _MISSING:
            return None
        if _is_absolute(text):
            return BaseUrl(browser.parse_any_scheme(text).href, is_bare_host=False)
        if text.removeprefix("//").startswith((".", *chars.ENDS_AUTHORITY)):
            return None
        url = browser.parse_any_scheme("http://" + text)
    except NoKeysError:
        return None
    # With no scheme to vouch for it, `N/A`, `null` or `200` is a log's junk.
    host = url.hostname
    if host.replace(".", "").isdigit():
        is_host = host in text
    else:
        has_colon = ":" in url.host or _HOST_AND_PORT.match(text) is not None
        is_host = "." in host[:-1] or host == "localhost" or has_colon
    is_bare_host = not any(char in text for char in chars.ENDS_AUTHORITY)
    return BaseUrl(url.href, is_bare_host) if is_host else None


def page_asked_for(request: str) -> str | None:
    """None unless it is a request line.

    >>> page_asked_for("GET /a?b=1 HTTP/1.1")
    '/a?b=1'
    """
    found = _REQUEST_LINE.fullmatch(request)
    return found[1] if found else None


def undo_server_escapes(text: str) -> str:
    r"""nginx and Apache log the bytes of `/é` as `/\xC3\xA9`."""
    if "\\" not in text:
        return text
    return _SERVER_ESCAPE.sub(lambda found: f"%{found[1] or f'{ord(found[2]):X}'}", text)


def _is_absolute(text: str) -> bool:
    return browser.has_scheme(text) and not _HOST_AND_PORT.match(text)


def resolve(value: bytes, base_value: bytes, rules: RuleSet) -> str | None:
    """None if the value is missing or is not valid, or needs a base and has none."""
    base = read_base(base_value)
    try:
        text = browser.checked_text(value)
        if browser.trim(text) in _MISSING:
            return None
        text = text.strip(_CONTROLS_AND_SPACE).translate(_REMOVED)
        page = page_asked_for(text)
        if page or (base and base.is_bare_host) or _LOGGED_PATH.match(text):
            text = undo_server_escapes(page or text)
            if base and text.startswith("/"):
                text = browser.parse_any_scheme("/", base.url).href.removesuffix("/") + text
            elif not text.startswith("?") and not _is_absolute(text):
                text = browser.guess_scheme(text, rules)
        elif _TWO_SLASHES.match(text):
            browser.check_host_size("http:" + text)
        return browser.parse_any_scheme(text, base.url if base else None).href
    except NoKeysError:
        return None
