"""Wrappers: ad frames, redirectors and archives, which carry the real page inside them."""

from collections.abc import Iterator
from typing import NamedTuple

from urlnorm_df.definition import query
from urlnorm_df.definition.page import Page
from urlnorm_df.rules import paths
from urlnorm_df.rules.model import APP_PREFIXES, Found, Take, Wrapper
from urlnorm_df.rules.paths import Captures
from urlnorm_df.syntax import escapes


class Candidate(NamedTuple):
    """Text that may be the real page behind a wrapper."""

    text: bytes
    take: Take
    found: Found[Wrapper]


def candidates(page: Page, fragment: bytes) -> Iterator[Candidate]:
    """What the wrapper rules offer as the real page, in the order to try them."""
    for found, captures in page.matches(page.rules.wrappers, page.host, page.desktop_host):
        # An index page at the end of the path belongs to the wrapped URL.
        captures = {**captures, "rest": captures["rest"] + page.whole_path[len(page.path) :]}
        for take in found.rule.take:
            text = take_text(page, take, captures)
            if text is None:
                continue
            if take.app:
                yield Candidate(APP_PREFIXES[take.app].encode() + text, take, found)
            elif isinstance(take.source, bytes):
                yield Candidate(text, take, found)
            else:
                kept = query.without_names(page.raw_query, found.rule.drop, page.rules.parser)
                tail = (kept and b"?" + kept) + (fragment and b"#" + fragment)
                if page.slash_added and text.endswith(b"/"):
                    yield Candidate(text[:-1] + tail, take, found)
                yield Candidate(text + tail, take, found)


def take_text(page: Page, take: Take, captures: Captures) -> bytes | None:
    """What a wrapper or an app store takes from the page; None if the page lacks it."""
    if any(query.first_value(page.pairs, name) != value for name, value in take.when):
        return None
    if isinstance(take.source, bytes):
        return query.first_value(page.pairs, take.source)
    text = paths.fill(take.source, captures)
    return escapes.decode(text) if take.app else text.encode()
