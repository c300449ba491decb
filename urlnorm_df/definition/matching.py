"""Match a page's key against the keys of a site list's entries.

The index has a node for each entry's host, then for each segment of its path, then for each pair
of its query and for its hash route: `a.jp`, `a.jp/b`, `a.jp/b?c=1`, `a.jp/b?c=1?#/d`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from urlnorm_df.definition import make_keys, standard
from urlnorm_df.definition.index import Index
from urlnorm_df.definition.outcome import Keys, no_trace
from urlnorm_df.rules import RuleSet

# A node's bits; above them is its entry's position from 1. The kernel's twin has the same.
HAS_SEGMENTS, HAS_PAIRS, HOST_ALONE, ENTRY_SHIFT = 1, 2, 4, 3
# An entry may ask for this many pairs, which bounds the search through a row's own.
MAX_PAIRS = 32

_URL = re.compile(r"https?://(\[.*?\]|[^:/?#]*)(:\d+|)([^?#]*)\??([^#]*)(.*)")


class Split(NamedTuple):
    """The port and the segments have their delimiters, and the route is the last pair."""

    host: str
    port: str
    segments: list[str]
    pairs: list[str]


class Entries(NamedTuple):
    """Side by side: the text to give as the match, and its node. None is a gap."""

    texts: list[str]
    nodes: list[str | None]


class _Best(NamedTuple):
    segments: int = 0
    pairs: int = 0
    entry: int = 0


def split_key(key: str) -> Split:
    """A page key, a site key or a `curl`. An app key is all host."""
    found = _URL.fullmatch(key)
    if not found:
        return Split(key, "", [], [])
    host, port, path, query, route = found.groups()
    return Split(host, port, _segments(path), [pair for pair in (*query.split("&"), route) if pair])


def _segments(path: str) -> list[str]:
    return ["/" + segment for segment in path.removesuffix("/").split("/")[1:]]


def node_of(place: Split) -> str:
    return "?".join([place.host + place.port + "".join(place.segments), *place.pairs])


def build_index(entries: Entries, alone: Entries) -> Index:
    """Of entries that mean the same the first wins, but a host alone yields to its whole domain."""
    nodes: dict[Any, int] = {}
    # Backwards, so that the winner comes last. A loop in Python would take twice as long.
    total = len(entries.texts) + len(alone.texts)
    nodes.update(zip(reversed(alone.nodes), _values_down_from(total, HOST_ALONE), strict=False))
    nodes.update(zip(reversed(entries.nodes), _values_down_from(len(entries.texts)), strict=False))
    nodes.pop(None, None)
    for node in entries.nodes:
        if node and ("/" in node or "?" in node):
            _mark_parents(node, nodes)
    return Index(nodes, entries.texts + alone.texts)


def _values_down_from(number: int, bits: int = 0) -> range:
    return range(number << ENTRY_SHIFT | bits, 0, -1 << ENTRY_SHIFT)


def _mark_parents(node: str, nodes: dict[str, int]) -> None:
    while "?" in node or "/" in node:
        if "?" in node:
            # A route is the last step, and may hold any character.
            node, bit = node[: node.find("?#") if "#" in node else node.rfind("?")], HAS_PAIRS
        else:
            node, bit = node[: node.rfind("/")], HAS_SEGMENTS
        value = nodes.get(node, 0)
        if value & bit:
            return
        nodes[node] = value | bit


def best_entry(keys: Keys, index: Index) -> str | None:
    """The entry with the longest host, then a port, the longest path, and the most pairs."""
    if keys.r1url is None or keys.n2url is None or keys.curl is None:
        return None
    page = split_key(keys.r1url)
    if keys.whole_host is None:
        host, names = page.host, [page.host]
    else:  # Both with their `www.`, whatever the profile.
        host = split_key(keys.curl).host
        names = [*_parents(host), *_parents(keys.whole_host)]
    # Rules may spell the path another way: `/Ann/a` is on the site `/ann`, and `/amp/a` is `/a`.
    paths = (page.segments, split_key(keys.n2url).segments, _segments(keys.unedited_path))
    for name in sorted(names, key=len, reverse=True):
        for root in (name + page.port, name):
            found = [_best_below(root, path, page.pairs, index, name == host) for path in paths]
            if number := max(found, key=lambda best: (best.segments, best.pairs)).entry:
                return index.texts[number - 1]
    return None


def best_entry_with_wrappers(value: bytes, index: Index, rules: RuleSet) -> str | None:
    """The page's entry, or else that of the outermost wrapper or rewritten URL that has one."""
    passed: list[str] = []

    def note(step: str, before: str, after: str, rule: object = None) -> None:
        if step in ("unwrap", "rewrite"):
            passed.append(before)

    keys = make_keys(value, rules, note)
    if keys.url_error:
        return None
    wrappers = (standard.make_keys(url, _staying(rules), no_trace) for url in passed)
    return next(filter(None, (best_entry(each, index) for each in (keys, *wrappers))), None)


@lru_cache(16)
def _staying(rules: RuleSet) -> RuleSet:
    """Without the rules that lead from one URL to another."""
    return replace(rules, wrappers={}, rewrites={}, app_stores={})


def _parents(host: str) -> Iterator[str]:
    while host:
        yield host
        host = host.partition(".")[2]


def _best_below(
    node: str, segments: Sequence[str], pairs: Sequence[str], index: Index, is_own_host: bool
) -> _Best:
    best = _best_with_pairs(node, pairs, index)
    if index.nodes.get(node, 0) & HOST_ALONE and not (is_own_host or best.pairs):
        best = _Best()
    for depth, segment in enumerate(segments, 1):
        if not index.nodes.get(node, 0) & HAS_SEGMENTS:
            break
        node += segment
        if (here := _best_with_pairs(node, pairs, index)).entry:
            best = here._replace(segments=depth)
    return best


def _best_with_pairs(node: str, pairs: Sequence[str], index: Index) -> _Best:
    """The entry at or under this node that asks for the most pairs."""
    value = index.nodes.get(node, 0)
    best = _Best(entry=value >> ENTRY_SHIFT)
    # A pair that comes again can find nothing that its first place did not.
    for pair in dict.fromkeys(pairs) if value & HAS_PAIRS else ():
        if f"{node}?{pair}" in index.nodes:
            below = _best_with_pairs(f"{node}?{pair}", pairs[pairs.index(pair) + 1 :], index)
            if below.entry and below.pairs + 1 > best.pairs:
                best = below._replace(pairs=below.pairs + 1)
    return best
