"""Wrappers: ad frames, redirectors and archives, which carry the real page inside them."""

from collections.abc import Iterator
from typing import NamedTuple

from urlnorm_df.definition import query, trackers
from urlnorm_df.definition.page import Page
from urlnorm_df.rules import paths
from urlnorm_df.rules.model import APP_PREFIXES, Found, Take, Wrapper
from urlnorm_df.rules.paths import Captures
from urlnorm_df.syntax import escapes
from urlnorm_df.syntax.shapes import DIGEST, Shape

_DASHES = bytes.maketrans(b"-_", b"%/")


class Candidate(NamedTuple):
    """Text that may be the real page behind a wrapper."""

    text: bytes
    take: Take
    found: Found[Wrapper]
    # What it took over from the wrapper's own fragment, with the `#`.
    fragment: bytes = b""


def candidates(page: Page, fragment: bytes) -> Iterator[Candidate]:
    """What the wrapper rules offer as the real page, in the order to try them.

    The page comes before its edited self, because what it carries is not the wrapper's to edit.
    """
    yield from _candidates(page, fragment)
    edited = trackers.edited(page)
    if (edited.path, edited.raw_query) != (page.path, page.raw_query):
        yield from _candidates(edited, fragment)


def _candidates(page: Page, fragment: bytes) -> Iterator[Candidate]:
    for found, captures in page.matches(page.rules.wrappers, page.host, page.desktop_host):
        # An index page at the end of the path belongs to the wrapped URL.
        captures = {**captures, "rest": captures["rest"] + page.whole_path[len(page.path) :]}
        for take in found.rule.take:
            text = take_text(page, take, captures)
            if text is None:
                continue
            texts = [APP_PREFIXES[take.app].encode() + text if take.app else text]
            if not (take.app or isinstance(take.source, bytes)):
                kept = query.without_names(page.raw_query, found.rule.drop, page.rules.parser)
                tail = (
                    b"" if take.decode else (kept and b"?" + kept) + (fragment and b"#" + fragment)
                )
                texts = [text[:-1] + tail] * (page.slash_added and text.endswith(b"/")) + [
                    text + tail
                ]
            for text in texts:
                if (target := _worked(text, take)) is not None:
                    is_cut = fragment and b"#" not in target and _is_unescaped(page, take)
                    lost = b"#" + fragment if is_cut else b""
                    yield Candidate(target + lost, take, found, lost)


def _is_unescaped(page: Page, take: Take) -> bool:
    """Whether a parameter holds its URL as written, so that a `#` in that ended the query."""
    if not page.rules.mend_urls or take.app or take.decode or not isinstance(take.source, bytes):
        return False
    return b"%" not in query.first_as_written(page.raw_query, take.source).partition(b"/")[0]


def _worked(text: bytes, take: Take) -> bytes | None:
    """The text after the take's steps; None if one of them fails."""
    if take.after:
        _, found, text = text.partition(take.after)
        if not found:
            return None
    if take.until:
        ends = [end for mark in take.until if (end := text.find(mark)) >= 0]
        if not ends:
            return None
        text = text[: min(ends)]
    if take.decode == "dashes":
        text = text.translate(_DASHES)
    decoded: bytes | None = escapes.decode(text) if take.decode else text
    if take.decode == "base64":
        decoded = escapes.decode_base64(decoded or b"")
    return None if decoded is None else take.prepend + decoded


def take_text(page: Page, take: Take, captures: Captures) -> bytes | None:
    """What a wrapper or an app store takes from the page; None if the page lacks it."""
    for name, wanted in take.when:
        value = query.first_value(page.pairs, name)
        if value is None or not (
            wanted.fits(value) if isinstance(wanted, Shape) else wanted == value
        ):
            return None
    if isinstance(take.source, bytes):
        value = query.first_value(page.pairs, take.source)
        # In a key that is read again, a digest would pass for an app's id.
        return None if value and page.rules.masks and DIGEST.fullmatch(value) else value
    text = paths.fill(take.source, captures)
    return escapes.decode(text) if take.app else text.encode()
