"""Rewrites: a new host, path, query or fragment for one of a page's many addresses."""

from collections.abc import Iterator
from typing import NamedTuple

from urlnorm_df.definition import query
from urlnorm_df.definition.page import Page
from urlnorm_df.rules import paths
from urlnorm_df.rules.model import ANY_NAME, Found, Rewrite
from urlnorm_df.rules.paths import Captures, Hole, PathTest, Pieces
from urlnorm_df.syntax import chars, escapes


class Change(NamedTuple):
    """The parts that a rewrite replaces; None for those that it leaves."""

    host: str | None
    path: str | None
    query: str | None
    fragment: str | None
    found: Found[Rewrite]


def changes(page: Page, written_path: str, fragment: str) -> Iterator[Change]:
    """What the rewrite rules offer, in the order to try them."""
    for found, from_path in page.matches(page.rules.rewrites, page.host, page.desktop_host):
        rule = found.rule
        beyond = _beyond_path(rule.where, page, fragment)
        if beyond is None:
            continue
        captures = {**from_path, **beyond.captures}
        change = Change(None, None, beyond.query, beyond.fragment, found)
        if rule.to_host is not None:
            change = change._replace(host=paths.fill(rule.to_host, captures))
        if rule.to_query is not None:
            change = change._replace(query=paths.fill(rule.to_query, captures, _as_value))
        if rule.to_fragment is not None:
            change = change._replace(fragment=paths.fill(rule.to_fragment, captures))
        yield change._replace(path=_new_path(rule, page, written_path, captures))


def _as_value(capture: str) -> str:
    return escapes.encode_form(escapes.decode(capture))


class _Beyond(NamedTuple):
    """What a rule captured from the query and the fragment, and what that leaves of the two."""

    captures: Captures
    query: str | None
    fragment: str | None


def _beyond_path(where: PathTest, page: Page, fragment: str) -> _Beyond | None:
    if not (where.params or where.fragment):
        return _Beyond({}, None, None)
    raw_query, parser = page.raw_query, page.rules.parser
    matches = []
    if where.fragment:
        route, _, route_query = fragment.partition("?")
        matches.append(paths.match_whole(where.fragment, escapes.canonical_path(route)))
        raw_query += b"&" + escapes.encode(route_query.encode(), chars.BROWSER_QUERY).encode()
    pairs = query.read_pairs(raw_query, parser)
    taken = {name for name, _ in where.params}
    for name, pattern in where.params:
        if name == ANY_NAME:
            bare = (pair.name for pair in pairs if not pair.value)
            text = next((each for each in bare if _match(pattern, each) is not None), None)
            taken.add(text or name)
        else:
            text = query.first_value(pairs, name)
        if text is None:
            return None
        matches.append(_match(pattern, text))
    captures: dict[str, str] = {}
    for found in matches:
        if found is None:
            return None
        captures |= found
    left = query.without_names(raw_query, frozenset(taken), parser)
    return _Beyond(captures, left.decode(), "" if where.fragment else None)


def _match(pattern: Pieces, text: bytes) -> Captures | None:
    return paths.match_whole(pattern, escapes.encode(text, chars.PATH))


def _new_path(rule: Rewrite, page: Page, written_path: str, captures: Captures) -> str | None:
    if rule.drop_segments:
        return "/" + "/".join(written_path.split("/")[rule.drop_segments + 1 :])
    if rule.to_path is None:
        return None
    path = paths.fill(rule.to_path, captures)
    last = rule.to_path[-1] if rule.to_path else ""
    ends_with_rest = isinstance(last, Hole) and last.name == "rest" and captures["rest"]
    return (
        path[:-1] if ends_with_rest and page.slash_added and page.path == page.whole_path else path
    )
