"""A URL's parts as a browser reads them. No rule applies, and any scheme will do."""

from typing import NamedTuple

from urlnorm_df.definition import browser, query
from urlnorm_df.definition.outcome import NoKeysError
from urlnorm_df.rules import RuleSet
from urlnorm_df.syntax import escapes


class Parts(NamedTuple):
    """Without their delimiters, and None where empty. The kernel numbers them in this order."""

    scheme: str | None = None
    username: str | None = None
    password: str | None = None
    host: str | None = None
    port: str | None = None
    path: str | None = None
    query: str | None = None
    fragment: str | None = None


def read_parts(value: bytes, rules: RuleSet) -> Parts:
    """`rules` only decide whether text without a scheme is a URL. A bad value has no parts."""
    try:
        text = browser.trim(browser.checked_text(value))
        try:
            text = browser.guess_scheme(text, rules)
        except NoKeysError as error:
            if error.reason != "unsupported_scheme":
                raise
        url = browser.parse_any_scheme(text)
    except NoKeysError:
        return Parts()
    parts = (url.username, url.password, url.hostname, url.port, url.pathname)
    return Parts(url.protocol[:-1], *(p or None for p in (*parts, url.search[1:], url.hash[1:])))


def read_param(value: bytes, name: bytes, rules: RuleSet) -> str | None:
    """The first value of a query parameter, decoded."""
    pairs = query.read_pairs((read_parts(value, rules).query or "").encode(), "browser")
    found = query.first_value(pairs, name)
    return None if found is None else escapes.text_or_escapes(found)
