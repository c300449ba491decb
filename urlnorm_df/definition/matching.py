"""Match a page's key against the keys of a site list's entries.

The index has a node for each entry's host, then for each segment of its path, then for each pair
of its query and for its hash route: `a.jp`, `a.jp/b`, `a.jp/b?c=1`, `a.jp/b?c=1?#/d`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from urlnorm_df.definition.index import Index
from urlnorm_df.definition.outcome import Keys
from urlnorm_df.syntax import hosts

# A node's bits; above them is its entry's position from 1. The kernel's twin has the same.
HAS_SEGMENTS, HAS_PAIRS, ENTRY_SHIFT = 1, 2, 2
# An entry may ask for this many pairs, which bounds the search through a row's own.
MAX_PAIRS = 32

_KEY = re.compile(r"http://(\[.*?\]|[^:/]*)(:\d+|)([^?#]*)/\??([^#]*)(.*)")


def split_key(key: str) -> tuple[str, str, list[str], list[str]]:
    """Its host, its port and segments with their delimiters, and its pairs and route."""
    if key.endswith("/") and key.count("/") == 3 and key.count(":") == 1:
        return key[len("http://") : -1], "", [], []  # Long lists are nearly all such bare hosts.
    found = _KEY.fullmatch(key)
    if not found:  # An app key.
        return key, "", [], []
    host, port, path, query, route = found.groups()
    segments = ["/" + segment for segment in path.split("/")[1:]]
    return host, port, segments, [pair for pair in (*query.split("&"), route) if pair]


def build_index(entries: Iterable[tuple[str, str]]) -> Index:
    """Takes each entry as typed, with its `r1url`. Of those that mean the same, the first wins."""
    nodes: dict[str, int] = {}
    texts: list[str] = []
    for typed, key in entries:
        host, port, segments, pairs = split_key(key)
        node = hosts.without_www(host) + port
        for segment in segments:
            nodes[node] = nodes.get(node, 0) | HAS_SEGMENTS
            node += segment
        for pair in pairs:
            nodes[node] = nodes.get(node, 0) | HAS_PAIRS
            node += "?" + pair
        if not nodes.get(node, 0) >> ENTRY_SHIFT:
            texts.append(typed)
            nodes[node] = nodes.get(node, 0) | len(texts) << ENTRY_SHIFT
    return Index(nodes, texts)


def best_entry(keys: Keys, index: Index) -> str | None:
    """The entry with the longest host, then a port, the longest path, and the most pairs."""
    if keys.r1url is None:
        return None
    host, port, segments, pairs = split_key(keys.r1url)
    names = [host] if keys.url_host is None else [*_parents(host), *_parents(keys.url_host)]
    for name in sorted(names, key=len, reverse=True):
        for root in (name + port, name):
            if number := _best_below(root, segments, pairs, index):
                return index.texts[number - 1]
    return None


def _parents(host: str) -> Iterator[str]:
    while host:
        yield host
        host = host.partition(".")[2]


def _best_below(node: str, segments: Sequence[str], pairs: Sequence[str], index: Index) -> int:
    best = _best_with_pairs(node, pairs, index)[1]
    for segment in segments:
        if not index.nodes.get(node, 0) & HAS_SEGMENTS:
            break
        node += segment
        best = _best_with_pairs(node, pairs, index)[1] or best
    return best


def _best_with_pairs(node: str, pairs: Sequence[str], index: Index) -> tuple[int, int]:
    """How many pairs the best entry at or under this node asks for, and its number or 0."""
    value = index.nodes.get(node, 0)
    best = (0, value >> ENTRY_SHIFT)
    # A pair that comes again can find nothing that its first place did not.
    for pair in dict.fromkeys(pairs) if value & HAS_PAIRS else ():
        if f"{node}?{pair}" in index.nodes:
            count, number = _best_with_pairs(
                f"{node}?{pair}", pairs[pairs.index(pair) + 1 :], index
            )
            if number and count + 1 > best[0]:
                best = (count + 1, number)
    return best
