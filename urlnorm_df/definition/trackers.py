"""Trackers: the parameters that say how a visitor came, and not which page it is."""

from collections.abc import Iterator

from urlnorm_df.definition import query
from urlnorm_df.definition.outcome import Trace, no_trace
from urlnorm_df.definition.page import Page
from urlnorm_df.definition.query import Pair
from urlnorm_df.rules.model import Found, with_names_lowered
from urlnorm_df.syntax.escapes import decode_form


class Judge:
    """Tells a page's trackers. The most specific rule that speaks of a pair decides.

    In a link, `keep_only` drops nothing: it says what names a page, and a link may hold more.
    """

    def __init__(self, page: Page, trace: Trace = no_trace, *, in_link: bool = False) -> None:
        self.rules, self._trace, self._in_link = page.rules, trace, in_link
        self._ignores_case = page.ignores_case
        matching = [found for found, _ in page.matches(page.rules.trackers, page.desktop_host)]
        if page.ignores_case:
            matching = [Found(host, with_names_lowered(rule)) for host, rule in matching]
        self._applying = [
            found
            for found in matching
            if all(map(page.has, found.rule.needs))
            and not any(map(page.holds, found.rule.exceptions))
        ]
        # Whether it has met a parameter, such as a signature, for which the link stays whole.
        self.spares_link = False

    def drops(self, pair: Pair, *, in_fragment: bool = False) -> bool:
        name = pair.name.lower() if self._ignores_case else pair.name
        for found in self._applying:
            rule = found.rule
            if rule.fragment_only and not in_fragment:
                continue
            if self._in_link or (in_fragment and not rule.fragment_too):
                rule = rule._replace(drop_others=False)
            verdict = rule.drops(name, pair.value)
            if verdict:
                self._trace("fragment tracker" if in_fragment else "tracker", str(pair), "", found)
                self.spares_link |= rule.clean_url == "whole"
                return not (self._in_link and rule.clean_url == "keep")
            if verdict is not None:
                return False
        return False

    def tracker_ends(self, piece: bytes, *, in_fragment: bool = False) -> Iterator[int]:
        """The index of each `;` that ends a tracker, as the first does in `utm_id=1;b=2;c=3`."""
        start = len(piece) - len(query.without_leading_amps(piece))
        for semicolon in query.SEMICOLON.finditer(piece, start) if self.rules.mend_urls else ():
            name, _, value = map(decode_form, piece[start : semicolon.start()].partition(b"="))
            if not self.drops(Pair(name, value), in_fragment=in_fragment):
                return
            yield semicolon.start()
            start = semicolon.end()

    def split_at_semicolons(self, raw_query: bytes) -> bytes:
        """The query with `&` for each `;` that ends a tracker."""
        pieces = list(map(bytearray, raw_query.split(b"&")))
        for piece in pieces:
            for index in self.tracker_ends(bytes(piece)):
                piece[index] = ord("&")
        return b"&".join(pieces)


def edited(page: Page) -> Page:
    """`page.edited()`, with the parameters that stood behind a tracker's `;` set free."""
    page = page.edited()
    # One of those may be what another rule needs.
    while page.rules.mend_urls and b";" in page.raw_query:
        split = Judge(page).split_at_semicolons(page.raw_query)
        if split == page.raw_query:
            break
        page = page.with_query("semicolon", split)
    return page


def kept_pairs(page: Page, trace: Trace) -> list[Pair]:
    judge = Judge(page, trace)
    return [pair for pair in page.pairs if not judge.drops(pair)]
