"""Trackers: the parameters that say how a visitor came, and not which page it is."""

from urlnorm_df.definition.outcome import Trace
from urlnorm_df.definition.page import Page
from urlnorm_df.definition.query import Pair


def kept_pairs(page: Page, trace: Trace) -> list[Pair]:
    """The pairs that are not trackers. The most specific rule that names one decides."""
    applying = [found for found, _ in page.matches(page.rules.trackers, page.desktop_host)]
    kept = []
    for pair in page.pairs:
        found = next((f for f in applying if f.rule.drops(pair.name) is not None), None)
        if found and found.rule.drops(pair.name):
            trace("tracker", str(pair), "", found)
        else:
            kept.append(pair)
    return kept
