"""Registrable domains, by the Public Suffix List that the `publicsuffixlist` package carries."""

import re
from functools import cache
from pathlib import Path

from urlnorm_df.definition.index import Index
from urlnorm_df.definition.outcome import Keys
from urlnorm_df.syntax import punycode

# A node's bits; its twin in the kernel has the same.
NODE, SUFFIX, WILDCARD, EXCEPTION = 1, 2, 4, 8

_PRIVATE_SECTION = "===BEGIN PRIVATE DOMAINS==="


def _list_text() -> str:
    from publicsuffixlist import PSLFILE  # Only `url_domain` pays for it.

    return Path(PSLFILE).read_text("utf-8")


@cache
def list_date() -> str:
    found = re.search(r"^// VERSION: ([\d-]{10})", _list_text(), re.MULTILINE)
    return found[1] if found else "an unknown date"


@cache
def suffix_index(private: bool) -> Index:
    text = _list_text() if private else _list_text().partition(_PRIVATE_SECTION)[0]
    nodes: dict[str, int] = {}
    for rule in re.findall(r"^[^/\s]\S*", text, re.MULTILINE):
        kind = {"!": EXCEPTION, "*": WILDCARD}.get(rule[0], SUFFIX)
        name = punycode.ascii_host(rule.lstrip("!*."))
        while name:
            nodes[name] = nodes.get(name, NODE) | kind
            name, kind = name.partition(".")[2], NODE
    # Any top-level domain is a suffix, listed or not, so only one with a wildcard needs a node.
    return Index({name: node for name, node in nodes.items() if "." in name or node & WILDCARD})


def url_domain(keys: Keys, suffixes: Index) -> str | None:
    return keys.whole_host and registrable_domain(keys.whole_host, suffixes)


def registrable_domain(host: str, suffixes: Index) -> str | None:
    """A host's public suffix and one label more. None for an address, or a suffix itself."""
    labels = host.split(".")
    if "" in labels or labels[-1].isdigit() or host.startswith("["):
        return None
    suffix_labels, node = 1, NODE
    for count in range(1, len(labels) + 1):
        parent, node = node, suffixes.nodes.get(".".join(labels[-count:]), 0)
        if node & EXCEPTION:
            suffix_labels = count - 1
            break
        if node & SUFFIX or parent & WILDCARD:
            suffix_labels = count
        if not node and count > 1:
            break
    return ".".join(labels[-suffix_labels - 1 :]) if len(labels) > suffix_labels else None
