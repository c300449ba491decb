"""A list's lines, turned into the entries that rows are matched against."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow import as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.definition import browser, domains, make_keys
from urlnorm_df.definition.index import Index
from urlnorm_df.definition.matching import (
    MAX_PAIRS,
    Entries,
    Split,
    build_index,
    node_of,
    split_key,
)
from urlnorm_df.errors import REASONS
from urlnorm_df.kernel.layouts import pack
from urlnorm_df.kernel.tasks import keys_task
from urlnorm_df.rules import Profile, RuleSet, rules_of
from urlnorm_df.sites.ordinary import ordinary_nodes
from urlnorm_df.sites.published import Form, Item, read_line
from urlnorm_df.syntax import chars, escapes, hosts
from urlnorm_df.syntax.suffixes import registrable_domain

# Few enough that each step finds the last one's memory in the cache.
_BATCH_LINES = 16_384
# Names that are set aside for examples and private networks, and so are in no list of TLDs.
_RESERVED_TLDS = frozenset(
    ["example", "internal", "invalid", "local", "localhost", "onion", "test"]
)
_WILDCARD_HOST = re.compile(r"((?i:https?)://)?\*?\.(?=[^.])")
_STAR_IN_PATH = re.compile(r"[^?#]*\*")
_SEVERAL = re.compile(r"(?>[^?#\s,;|]++|[,;|](?!https?:))*+[\s,;|]")
_AFTER_WWW = re.compile(r"www\.([^:/?]+)")
_LIKE_A_SITE_KEY = re.compile(r"http://[a-z0-9._-]+(?::\d+)?(?:/[^/?#\s]+)*(?:\?[^#\s]+)?")


class _Keyed(NamedTuple):
    """An item as a URL, and the columns that it gets."""

    url: str
    r1url: str
    n1url: str
    n2url: str
    curl: str
    url_error: str | None


@lru_cache(16)
def matching_rules(rules: RuleSet) -> RuleSet:
    """A profile's rules on a browser's reading of URLs, with hash routes kept.

    Go's faults would let pages past a list, and without its route `a.jp/#!/kim` is all of a.jp.
    """
    if rules.parser == "browser" and rules.fragments not in ("drop", "keep"):
        return rules
    return replace(rules, parser="browser", fragments="routes")


@lru_cache(16)
def _entry_rules(rules: RuleSet) -> RuleSet:
    tlds = rules.tlds | rules_of(Profile.load("standard")).tlds | _RESERVED_TLDS
    return replace(rules, guess_scheme=True, tlds=tlds)


def read_entries(lines: pa.Array, rules: RuleSet, aliases: bool) -> tuple[Index, pl.DataFrame]:
    """The index of the usable entries in a column of bytes, and a frame of the others."""
    rules = _entry_rules(rules)
    entries, alone = Entries([], []), Entries([], [])
    other_lines: list[tuple[int, bytes | None]] = []
    for start in range(0, len(lines), _BATCH_LINES):
        other_lines += _add_ordinary(
            lines.slice(start, _BATCH_LINES), rules, aliases, entries, alone
        )
    items = [
        (row, line is None, item)
        for row, line in other_lines
        for item in read_line((line or b"").decode(errors="surrogateescape"))
    ]
    rejected: list[tuple[int, str | None, str]] = []
    keys = _keyed([item for *_, item in items], rules)
    for (row, is_null, item), keyed in zip(items, keys, strict=True):
        if reason := item.reason or _reason(item, keyed):
            text = None if is_null else item.text.encode(errors="backslashreplace").decode()
            rejected.append((row + 1, text, reason))
            continue
        nodes = _nodes(item, keyed, rules, aliases)
        kind = alone if item.form is Form.HOST_ALONE else entries
        if kind is entries:
            entries.texts[row], entries.nodes[row] = item.text, next(nodes)
        for node in nodes:  # At the end, so that they yield to what another entry states.
            kind.texts.append(item.text)
            kind.nodes.append(node)

    schema = {"position": pl.Int64, "entry": pl.String, "reason": pl.String}
    return build_index(entries, alone), pl.DataFrame(rejected, schema, orient="row")


def _add_ordinary(
    lines: pa.Array, rules: RuleSet, aliases: bool, entries: Entries, alone: Entries
) -> list[tuple[int, bytes | None]]:
    """Gives the other lines with their rows. Each leaves a gap in `entries`."""
    start = len(entries.nodes)
    nodes, names = ordinary_nodes(lines, rules, aliases)
    texts = pc.if_else(nodes.is_valid(), lines, pack([b""], lines.type)[0])
    entries.texts.extend(texts.view(pa.large_string()).to_pylist())
    entries.nodes.extend(nodes.to_pylist())
    may_lose_www = pc.and_not(pc.starts_with(nodes, "www."), pc.starts_with(lines, "|"))
    for row in pc.indices_nonzero(may_lose_www).to_pylist():
        entries.nodes[start + row] = _without_www(entries.nodes[start + row] or "")
    alone.texts.extend(hosts_alone := names.drop_null().to_pylist())
    alone.nodes.extend(hosts_alone)
    rows = pc.indices_nonzero(pc.and_(nodes.is_null(), names.is_null()))
    others = zip(rows.to_pylist(), lines.take(rows).to_pylist(), strict=True)
    return [(start + row, line) for row, line in others]


def _keyed(items: Sequence[Item], rules: RuleSet) -> Iterator[_Keyed]:
    urls = [
        _as_url(item.target, rules) if item.form is Form.TYPED else "http://" + item.target
        for item in items
    ]
    columns = run_task(as_chunks(urls), keys_task(_Keyed._fields[1:], rules), None)
    return map(_Keyed, urls, *(column.to_pylist() for column in columns))


def _nodes(item: Item, keyed: _Keyed, rules: RuleSet, aliases: bool) -> Iterator[str]:
    """The node that the item states, and then those that it also stands for under the profile."""
    key = split_key(keyed.r1url)
    host = key.host
    if keyed.curl.startswith(("http://www.", "https://www.")) and "://" in keyed.r1url:
        host = split_key(keyed.curl).host  # The profile may have taken off a `www.` that counts.
    names = [_without_www(host) if item.form is Form.TYPED else host]
    if aliases and keyed.n1url != keyed.r1url:
        desktop = make_keys(keyed.url, rules).whole_host or host
        names += [_without_www(desktop), desktop][: 1 + (item.form is Form.HOST_ALONE)]

    places = [key]
    if not keyed.r1url.islower():
        site = split_key(keyed.n2url).segments
        if site != key.segments and "".join(site).lower() == "".join(key.segments).lower():
            places.append(key._replace(segments=site))  # An account whose case does not count.
    yield from (node_of(Split(name, *place[1:])) for name in names for place in places)

    # Rules may lead away from a site key when it is read again, yet its own rows must match it.
    if not keyed.r1url.startswith(keyed.url + "/") and _LIKE_A_SITE_KEY.fullmatch(item.target):
        written = split_key(item.target)
        is_covered = (
            _without_www(written.host) == names[0]
            and written.segments[: len(key.segments)] == key.segments
            and len(key.pairs) <= len(written.pairs)
        )
        if not is_covered and len(written.pairs) <= MAX_PAIRS:
            yield _without_www(node_of(written))


def _without_www(node: str) -> str:
    """A leading `www.` counts only before a public suffix, ICANN's or private."""
    while (found := _AFTER_WWW.match(node)) and not _is_public_suffix(found[1]):
        node = node.removeprefix("www.")
    return node


def _is_public_suffix(name: str) -> bool:
    nodes = domains.suffix_index(True).nodes
    parent = name.partition(".")[2]
    may_be = not parent or name in nodes or parent in nodes
    return may_be and registrable_domain(name, nodes) is None


def _as_url(text: str, rules: RuleSet) -> str:
    if text.endswith("/*"):
        text = text[:-1]
    if wildcard := _WILDCARD_HOST.match(text):
        text = text[wildcard.end() :]
        # `*.jp` is plainly a host, where `jp` alone could be any word.
        is_tld = "." not in text and hosts.parse(text) in rules.tlds
        if wildcard[1] or is_tld:
            return "http://" + text
        return "//" + text  # Which says that it is a host, however like an Android id.
    return text


def _reason(item: Item, keyed: _Keyed) -> str | None:
    url, key, error = keyed.url, keyed.r1url, keyed.url_error
    if "*" in url and _STAR_IN_PATH.match(url):
        return "a * can only stand for a host's start (*.example.com) or a path's end (/a/*)"
    if error is None:
        if item.form is not Form.TYPED:
            return None if _stays(item.target, keyed) else "its key would match other pages than it"
        if "&" in key and len(split_key(key).pairs) > MAX_PAIRS:
            return f"it has more than {MAX_PAIRS} query parameters"
        is_several = _SEVERAL.match(url) and url != keyed.n2url
        return "it holds a second entry, or a space (write %20)" if is_several else None
    if error != "not_a_url":
        return REASONS[error]
    if "." in url and chars.holds_only(url, chars.APP_ID):
        if url.partition(".")[0] in browser.ANDROID_FIRST_LABELS:
            return f"it may be an Android app or a host: write mobileapp::2-{url} or http://{url}"
        return "its top-level domain is unknown: write it with http:// if it is a host"
    return "it does not look like one host, URL or app key"


def _stays(target: str, keyed: _Keyed) -> bool:
    """Whether a published host and path are their own key. `/index.php` may be the whole host's."""
    written, key = split_key("http://" + target), split_key(keyed.r1url)
    path = escapes.canonical_path("".join(written.segments))
    host = written.host.lower() if written.host.isascii() else hosts.parse(written.host)
    said = (host, written.port, path.lower())
    return said == (split_key(keyed.curl).host, key.port, "".join(key.segments).lower())
