"""The nodes that an entry for a host or a page gets in the index, and how specific it is.

An entry matches what it covers as written, and the other spellings of those pages. So where the
rules take something off it, it names a page and never what lies below that page's key.
"""

import re
from typing import NamedTuple

from urlnorm_df.arrow.apps import PACKAGE
from urlnorm_df.definition import domains
from urlnorm_df.definition.matching import (
    END_OF_PATH,
    KEY,
    NEEDS_ANY_CASE,
    NEEDS_HOST_AS_IT_CAME,
    NEEDS_OWN_HOST,
    NEEDS_PAGE,
    WHOLE_QUERY,
)
from urlnorm_df.sites.lines import Form, Item
from urlnorm_df.syntax import escapes
from urlnorm_df.syntax.suffixes import registrable_domain

# A label of a host counts for this many bits of an address, so that a whole address has four.
_LABEL_BITS = 32
# Of each count that orders the entries on one host.
_COUNT_BITS, _COUNTS = 9, 5
_WWW = re.compile(r"\A(?:www\.)+")

ANDROID_ID = re.compile(PACKAGE)
WILDCARD_HOST = re.compile(r"(?i:https?://)?\*?\.(?=[^.])")


class Keyed(NamedTuple):
    """What the rules make of an item."""

    r1url: str
    n2url: str
    url_host: str
    url_via: str | None
    url_error: str | None
    # Its key under no rules at all.
    written: str
    # The `url_host` of a host under it, whose first label is `any`.
    below: str | None


class _Place(NamedTuple):
    """The parts of a key, each spelled as in a node."""

    host: str
    port: str
    path: str
    query: str
    route: str

    @classmethod
    def of(cls, key: str) -> "_Place":
        host, port, path, query, route = KEY.findall(key)[0]
        query = query and "?" + query.replace("&", "?")
        return cls(host, port, path.removesuffix("/"), query, route and "?" + route)


def specificity_of_range(node: str) -> int:
    version, bits = node.split(" ")
    return _specificity(len(bits) * (4 if version == "v4" else 1))


def _specificity(host_bits: int, *counts: int) -> int:
    """One number that orders entries by their host, and then by each count in turn."""
    for count in counts:
        host_bits = host_bits << _COUNT_BITS | min(count, (1 << _COUNT_BITS) - 1)
    return host_bits << _COUNT_BITS * (_COUNTS - len(counts))


def nodes_of(item: Item, keyed: Keyed, aliases: bool) -> tuple[list[tuple[str, int]], int]:
    """Each node with its needs, and the entry's specificity."""
    host = keyed.url_host
    is_left_alone = (
        keyed.written == keyed.r1url == f"http://{host}/" and keyed.below == f"any.{host}"
    )
    if is_left_alone and item.form is not Form.HOST_ALONE and not keyed.url_via:
        # Nearly all of a long list, for which the rest comes to this.
        needs = 0 if _may_be_app(item) else NEEDS_PAGE
        return [(host, needs)], _specificity(_labels(host) * _LABEL_BITS)

    written = _Place.of(keyed.written)
    key = written if keyed.r1url == keyed.written else _Place.of(keyed.r1url)
    name = _without_www(written.host) if item.form is Form.TYPED else written.host
    is_moved = bool(keyed.url_via) or _bare(key.host) != _bare(name)
    as_written = "".join(written[1:])
    is_bare_host = not (as_written or is_moved or any(key[1:]))
    as_keyed, end = ("", "") if is_bare_host else _as_keyed(written, key, keyed, is_moved)

    needs = NEEDS_HOST_AS_IT_CAME if item.form is Form.HOST_ALONE else 0
    if item.form is Form.TYPED and end and as_written and not _has_wildcard(item.target):
        needs = NEEDS_OWN_HOST
    # Each host and each place below it, with its needs.
    hosts, places = {name: needs}, {as_keyed: 0}
    if (aliases or end) and (needs or _bare(keyed.url_host) != name):
        hosts[keyed.url_host] = NEEDS_OWN_HOST
    # An alias such as `*.blogspot.de` renames the subdomains too.
    if (
        aliases
        and not needs
        and (below := keyed.below or "")[:4] == "any."
        and below[4:] != _bare(name)
    ):
        hosts[below[4:]] = 0
    if not end and (lowered := escapes.lower_letters(key.path)) != key.path:
        places.setdefault(key.port + lowered + key.query, NEEDS_ANY_CASE)

    if is_moved:
        nodes = [(name + as_written, needs), (keyed.url_host + as_keyed, NEEDS_OWN_HOST)]
    else:
        places[as_written] = 0
        nodes = [(h + p, of_h | of_p) for h, of_h in hosts.items() for p, of_p in places.items()]
    app = name if _may_be_app(item) else None
    nodes = [(node, own | NEEDS_PAGE * (node != app)) for node, own in nodes]

    # It is that of the key, so that the spellings of one page get one verdict.
    labels, keyed_labels = _labels(_bare(name)), _labels(_bare(keyed.url_host))
    labels = keyed_labels if is_moved or (aliases and keyed_labels < labels) else labels
    pairs = key.query.count("?") + bool(key.route)
    counts = bool(key.port), key.path.count("/"), pairs, bool(end), max(_labels(name) - labels, 0)
    return nodes, _specificity(labels * _LABEL_BITS, *counts)


def _as_keyed(written: _Place, key: _Place, keyed: Keyed, is_moved: bool) -> tuple[str, str]:
    """What follows the key's host in its node, and the step in that which makes it one page."""
    path, end = key.path, END_OF_PATH
    site_path = _Place.of(keyed.n2url).path
    is_account = bool(site_path) and site_path.lower() == path.lower()
    lost_route = written.route and not key.route
    # With any query and any route, a home page may be all of its site.
    if (
        keyed.url_via
        or key.query.count("?") < written.query.count("?")
        or (lost_route and not path)
    ):
        end += WHOLE_QUERY
    elif is_account and not lost_route and path.count("/") >= written.path.count("/"):
        path, end = site_path, ""  # A row is also matched by its site's path.
    elif path.lower() == written.path.lower() and not (lost_route or is_moved):
        end = ""
    return key.port + path + end + key.query + key.route, end


def _may_be_app(item: Item) -> bool:
    return item.form is Form.TYPED and ANDROID_ID.fullmatch(item.target) is not None


def _has_wildcard(target: str) -> bool:
    return target.endswith("/*") or WILDCARD_HOST.match(target) is not None


def _labels(host: str) -> int:
    return 4 if host[0] == "[" else host.count(".") + 1


def _bare(host: str) -> str:
    return _WWW.sub("", host) if host[:4] == "www." else host


def _without_www(host: str) -> str:
    """A leading `www.` counts only before a public suffix, ICANN's or private."""
    while host[:4] == "www." and registrable_domain(host[4:], domains.suffix_index(True).nodes):
        host = host[4:]
    return host
