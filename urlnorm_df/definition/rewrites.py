"""Rewrites: a new host, path or query for one of a page's many addresses."""

from collections.abc import Iterator
from typing import NamedTuple

from urlnorm_df.definition.page import Page
from urlnorm_df.rules import paths
from urlnorm_df.rules.model import Found, Rewrite
from urlnorm_df.rules.paths import Hole
from urlnorm_df.syntax import escapes


class Change(NamedTuple):
    """The parts that a rewrite replaces; None for those that it leaves."""

    host: str | None
    path: str | None
    query: str | None
    found: Found[Rewrite]


def changes(page: Page, written_path: str) -> Iterator[Change]:
    """What the rewrite rules offer, in the order to try them."""
    for found, captures in page.matches(page.rules.rewrites, page.host, page.desktop_host):
        rule = found.rule
        host = path = query = None
        if rule.to_host is not None:
            host = paths.fill(rule.to_host, captures)
        if rule.to_path is not None:
            path = paths.fill(rule.to_path, captures)
            last = rule.to_path[-1] if rule.to_path else ""
            ends_with_rest = isinstance(last, Hole) and last.name == "rest" and captures["rest"]
            if ends_with_rest and page.slash_added and page.path == page.whole_path:
                path = path[:-1]
        elif rule.drop_segments:
            path = "/" + "/".join(written_path.split("/")[rule.drop_segments + 1 :])
        if rule.to_query is not None:
            values = {k: escapes.encode_form(escapes.decode(v)) for k, v in captures.items()}
            query = paths.fill(rule.to_query, values)
        yield Change(host, path, query, found)
