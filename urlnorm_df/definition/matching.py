"""Find the entries of a site list that hold for a page.

The index has a node for each entry's host, then for each segment of its path, then for each pair
of its query and for its hash route: `a.jp`, `a.jp/b`, `a.jp/b?c=1`, `a.jp/b?c=1?#/d`. Entries are
numbered from 1 so that the more specific has the higher number, and 0 is no entry.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from urlnorm_df.definition import make_keys, standard
from urlnorm_df.definition.index import Index
from urlnorm_df.definition.outcome import Keys, no_trace
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.model import APP_PREFIXES

# A node's bits, and above them its entry's number. The kernel's twin has the same.
HAS_SEGMENTS, HAS_PAIRS = 1, 2
# Its entry holds only for a page, and not for an Android app whose id reads like the host.
NEEDS_PAGE = 4
# Only where the node's host is the page's own, as it came or in its key, and not one above that.
NEEDS_OWN_HOST = 8
NEEDS_HOST_AS_IT_CAME = 16
# Only for a page whose server ignores letter case.
NEEDS_ANY_CASE = 32
ENTRY_SHIFT = 6

# No key holds a space. A key's path ends with this step, so what is behind it has nothing below.
END_OF_PATH = "/ "
# Behind this step stand all the pairs of a key, where elsewhere some of them will do.
WHOLE_QUERY = "? "
# An entry may ask for this many pairs, which bounds the search through a row's own.
MAX_PAIRS = 32

# Its host, port, path, query and route.
KEY = re.compile(r"http://(\[.*?\]|[^:/?#]*)(:\d+|)([^?#]*)\??([^#]*)(.*)")


def build_index(nodes: dict[str, int]) -> Index:
    """`nodes` are those with an entry. The nodes on the way to them are added."""
    for node in [node for node in nodes if "/" in node or "?" in node]:
        while "?" in node or "/" in node:
            if "?" in node:
                # A route is the last step, and may hold any character.
                node, bit = node[: node.find("?#") if "#" in node else node.rfind("?")], HAS_PAIRS
            else:
                node, bit = node[: node.rfind("/")], HAS_SEGMENTS
            value = nodes.get(node, 0)
            if value & bit:
                break
            nodes[node] = value | bit
    return Index(nodes)


def range_node(address: IPv4Address | IPv6Address, size: int) -> str:
    """For the addresses that start with the same `size` bits."""
    if mapped := getattr(address, "ipv4_mapped", None):
        address, size = mapped, size - (address.max_prefixlen - mapped.max_prefixlen)
    return f"v{address.version} " + f"{int(address):0{address.max_prefixlen}b}"[:size]


def match(value: bytes, index: Index, rules: RuleSet) -> tuple[int, int] | tuple[None, None]:
    """The best entry of the page, and of the outermost wrapper that has one of its own.

    The address before a rewrite counts as a wrapper. Both are None if the value has no keys.
    """
    passed: list[str] = []

    def note(step: str, before: str, after: str, rule: object = None) -> None:
        if step in ("unwrap", "rewrite"):
            passed.append(before)

    keys = make_keys(value, rules, note)
    if keys.url_error:
        return None, None
    of_page = set(_entries(keys, index))
    wrappers = (standard.make_keys(url, _staying(rules), no_trace) for url in passed)
    of_wrappers = (max(set(_entries(each, index)) - of_page, default=0) for each in wrappers)
    return max(of_page, default=0), next(filter(None, of_wrappers), 0)


@lru_cache(16)
def _staying(rules: RuleSet) -> RuleSet:
    """Without the rules that lead from one URL to another."""
    return replace(rules, wrappers={}, rewrites={}, app_stores={})


def _entries(keys: Keys, index: Index) -> Iterator[int]:
    nodes = _nodes_of_page(keys, index) if keys.whole_host else _nodes_of_app(keys.n1url or "")
    for node, unmet in nodes:
        if not (value := index.nodes.get(node, 0)) & unmet:
            yield value >> ENTRY_SHIFT


def _nodes_of_app(key: str) -> Iterator[tuple[str, int]]:
    """Each node that may have its entry, with the needs that it does not meet there."""
    yield key, 0
    if key.startswith(APP_PREFIXES["android"]):
        name = key.removeprefix(APP_PREFIXES["android"]).lower()
        yield from ((name, NEEDS_PAGE), (name.removeprefix("www."), NEEDS_PAGE))


def _nodes_of_page(keys: Keys, index: Index) -> Iterator[tuple[str, int]]:
    port, segments, pairs = _split(keys.n1url or "")
    # Rules may spell the path another way: `/Ann/a` is on the site `/ann`, and `/amp/a` is `/a`.
    paths = [*segments, END_OF_PATH], _split(keys.n2url or "")[1], _segments(keys.unedited_path)
    for name in {*_parents(keys.given_host), *_parents(keys.whole_host or "")}:
        unmet = NEEDS_ANY_CASE * (not keys.ignores_case)
        if name != keys.given_host:
            unmet |= NEEDS_HOST_AS_IT_CAME | NEEDS_OWN_HOST * (name != keys.url_host)
        for root in {name, name + port}:
            for path in paths:
                yield from ((node, unmet) for node in _on_path(root, path, pairs, index))
            yield "?".join([root + "".join(paths[0]) + WHOLE_QUERY, *pairs]), unmet
    with suppress(ValueError):
        address = ip_address(keys.given_host.strip("[]"))
        address = getattr(address, "ipv4_mapped", None) or address
        yield from ((range_node(address, size), 0) for size in range(address.max_prefixlen + 1))


def _split(key: str) -> tuple[str, list[str], list[str]]:
    """The port and the segments have their delimiters, and the route is the last pair."""
    _, port, path, query, route = KEY.findall(key)[0]
    return port, _segments(path), [pair for pair in (*query.split("&"), route) if pair]


def _segments(path: str) -> list[str]:
    return ["/" + segment for segment in path.removesuffix("/").split("/")[1:]]


def _parents(host: str) -> Iterator[str]:
    while host:
        yield host
        host = host.partition(".")[2]


def _on_path(node: str, path: Sequence[str], pairs: Sequence[str], index: Index) -> Iterator[str]:
    yield from _with_pairs(node, pairs, index)
    for segment in path:
        if not index.nodes.get(node, 0) & HAS_SEGMENTS:
            break
        node += segment
        yield from _with_pairs(node, pairs, index)


def _with_pairs(node: str, pairs: Sequence[str], index: Index) -> Iterator[str]:
    yield node
    # A pair that comes again can find nothing that its first place did not.
    for pair in dict.fromkeys(pairs) if index.nodes.get(node, 0) & HAS_PAIRS else ():
        if f"{node}?{pair}" in index.nodes:
            yield from _with_pairs(f"{node}?{pair}", pairs[pairs.index(pair) + 1 :], index)
