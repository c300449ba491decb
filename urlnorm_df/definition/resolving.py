"""Make a path or a link absolute, by the URL Standard.

It departs from the standard twice, for the sake of logs. A blank or `-` is a missing value, not the
base itself. And on a bare host `//favicon.ico` is a path, since that is what the server was asked.
"""

import re
from typing import NamedTuple

from urlnorm_df.definition import browser
from urlnorm_df.definition.outcome import NoKeysError
from urlnorm_df.syntax import chars

# How a log writes a field that it does not have.
_MISSING = ("", "-")
_SLASHES = ("/", "\\")
# The standard trims less than keys do.
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_REMOVED = dict.fromkeys(map(ord, chars.REMOVED))
_HOST_AND_PORT = re.compile(
    rf"(?!(?ai:https?):)[^:]++:[0-9]++(?:\Z|{chars.one_of(chars.ENDS_AUTHORITY)})"
)
_TWO_SLASHES = re.compile(r"[/\\]{2}")


class Base(NamedTuple):
    url: str
    is_bare_host: bool


def read_base(value: bytes) -> Base | None:
    """Without a scheme it is read as `http`. None if it is missing, or is no URL or host."""
    try:
        text = browser.trim(browser.checked_text(value))
        if text in _MISSING:
            return None
        if browser.has_scheme(text) and not _HOST_AND_PORT.match(text):
            return Base(browser.parse_any_scheme(text).href, is_bare_host=False)
        if text.removeprefix("//").startswith((".", *chars.ENDS_AUTHORITY)):
            return None
        url = browser.parse_any_scheme("http://" + text).href
    except NoKeysError:
        return None
    return Base(url, is_bare_host=not any(char in text for char in chars.ENDS_AUTHORITY))


def resolve(value: bytes, base_value: bytes) -> str | None:
    """None if the value is missing or is not valid, or needs a base and has none."""
    base = read_base(base_value)
    try:
        text = browser.checked_text(value)
        if browser.trim(text) in _MISSING:
            return None
        text = text.strip(_CONTROLS_AND_SPACE).translate(_REMOVED)
        if base and base.is_bare_host and text.startswith(_SLASHES):
            text = base.url.removesuffix("/") + text
        elif _TWO_SLASHES.match(text):
            browser.check_host_size("http:" + text)
        return browser.parse_any_scheme(text, base.url if base else None).href
    except NoKeysError:
        return None
