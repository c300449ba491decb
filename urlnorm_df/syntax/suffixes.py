"""Lists of public suffixes, in the format of the Public Suffix List."""

import re
from collections.abc import Mapping

from urlnorm_df.syntax import punycode

# A node's bits; kernel/steps/domains.pxd has the same.
NODE, SUFFIX, WILDCARD, EXCEPTION = 1, 2, 4, 8

Nodes = Mapping[str, int]


def read_rules(text: str) -> list[str]:
    """Each rule of the list, in Punycode."""
    rules = re.findall(r"^(!?)([^/\s]\S*)", text, re.MULTILINE)
    return [mark + (name if name.isascii() else punycode.ascii_host(name)) for mark, name in rules]


def read_nodes(text: str) -> Nodes:
    """The name in each rule, and the names above it."""
    nodes: dict[str, int] = {}
    for rule in read_rules(text):
        kind = {"!": EXCEPTION, "*": WILDCARD}.get(rule[0], SUFFIX)
        name = rule.lstrip("!*.")
        # Any top-level domain is a suffix, listed or not, so only one with a wildcard needs a node.
        while "." in name or kind == WILDCARD:
            nodes[name] = nodes.get(name, NODE) | kind
            name, kind = name.partition(".")[2], NODE
    return nodes


def registrable_domain(host: str, nodes: Nodes) -> str | None:
    """A host's public suffix and one label more. None for an address, or a suffix itself."""
    labels = host.split(".")
    if "" in labels or labels[-1].isdigit() or host.startswith("["):
        return None
    suffix_labels, node = 1, NODE
    for count in range(1, len(labels) + 1):
        parent, node = node, nodes.get(".".join(labels[-count:]), 0)
        if node & EXCEPTION:
            suffix_labels = count - 1
            break
        if node & SUFFIX or parent & WILDCARD:
            suffix_labels = count
        if not node and count > 1:
            break
    return ".".join(labels[-suffix_labels - 1 :]) if len(labels) > suffix_labels else None
