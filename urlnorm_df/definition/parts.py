"""A URL's parts as a browser reads them. No rule applies, and any scheme will do."""

from operator import attrgetter
from typing import NamedTuple

import pyarrow as pa

from urlnorm_df.definition import browser, query
from urlnorm_df.definition.columns import TEXT, Column
from urlnorm_df.definition.outcome import NoKeysError
from urlnorm_df.definition.query import Pair
from urlnorm_df.rules import RuleSet
from urlnorm_df.syntax import escapes

START_OF_PART, ESCAPED_NUL = "\0,", "\0;"


class Parts(NamedTuple):
    """Without their delimiters, and None where empty."""

    scheme: str | None = None
    username: str | None = None
    password: str | None = None
    host: str | None = None
    port: int | None = None
    path: str | None = None
    query: str | None = None
    fragment: str | None = None


PART_COLUMNS = tuple(
    Column(name, pa.int32() if name == "port" else TEXT, attrgetter(name)) for name in Parts._fields
)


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
    return Parts(
        scheme=url.protocol[:-1],
        username=url.username or None,
        password=url.password or None,
        host=url.hostname or None,
        port=int(url.port) if url.port else None,
        path=url.pathname or None,
        query=url.search[1:] or None,
        fragment=url.hash[1:] or None,
    )


def read_query(value: bytes, rules: RuleSet) -> list[Pair]:
    """The parameters of a URL, or of a value that starts with `/` or `?`, as a log's does."""
    try:
        text = browser.trim(browser.checked_text(value))
    except NoKeysError:
        return []
    if text.startswith(("/", "?")):
        written = text.partition("#")[0].partition("?")[2]
    else:
        written = read_parts(value, rules).query or ""
    return query.read_pairs(written.encode(), "browser")


def query_param(pairs: list[Pair], name: bytes) -> str | None:
    """The first value of a query parameter, decoded."""
    found = query.first_value(pairs, name)
    return None if found is None else escapes.text_or_escapes(found)


def query_param_in_any_case(pairs: list[Pair], lower_name: bytes) -> str | None:
    """Only ASCII letters have a case here."""
    return query_param([pair._replace(name=pair.name.lower()) for pair in pairs], lower_name)


def joined_pairs(pairs: list[Pair]) -> str:
    """Each name and value, decoded, as one text that `query_pairs` splits again."""
    texts = (escapes.text_or_escapes(part) for pair in pairs for part in (pair.name, pair.value))
    return "".join(START_OF_PART + text.replace("\0", ESCAPED_NUL) for text in texts)
