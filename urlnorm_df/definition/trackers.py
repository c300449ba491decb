"""Trackers: the parameters that say how a visitor came, and not which page it is."""

from urlnorm_df.definition import query
from urlnorm_df.definition.outcome import Trace, no_trace
from urlnorm_df.definition.page import Page
from urlnorm_df.definition.query import Pair


class Judge:
    """Tells a page's trackers. The most specific rule that speaks of a pair decides.

    In a link, `keep_only` drops nothing: it says what names a page, and a link may hold more.
    """

    def __init__(self, page: Page, trace: Trace = no_trace, *, in_link: bool = False) -> None:
        self._trace, self._in_link = trace, in_link
        self._applying = [
            found
            for found, _ in page.matches(page.rules.trackers, page.desktop_host)
            if not found.rule.needs or query.first_value(page.pairs, found.rule.needs)
        ]

    def drops(self, pair: Pair, *, in_fragment: bool = False) -> bool:
        for found in self._applying:
            rule = found.rule
            if self._in_link or (in_fragment and not rule.fragment_too):
                rule = rule._replace(drop_others=False)
            verdict = rule.drops(*pair)
            if verdict:
                self._trace("fragment tracker" if in_fragment else "tracker", str(pair), "", found)
            if verdict is not None:
                return verdict
        return False


def kept_pairs(page: Page, trace: Trace) -> list[Pair]:
    judge = Judge(page, trace)
    return [pair for pair in page.pairs if not judge.drops(pair)]
