"""A list's lines, keyed a batch at a time and made into the index that rows are matched against.

None of this may run a Polars query, which would hang in a forked child.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow import as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.definition.index import Index
from urlnorm_df.definition.matching import ENTRY_SHIFT, MAX_PAIRS, build_index
from urlnorm_df.errors import REASONS
from urlnorm_df.kernel.tasks import keys_task
from urlnorm_df.rules import Profile, RuleSet, rules_of
from urlnorm_df.sites.lines import Form, Item, read_line
from urlnorm_df.sites.nodes import ANDROID_ID, WILDCARD_HOST, Keyed, nodes_of, specificity_of_range

# Few enough that a batch's objects die young, which spares the garbage collector.
_BATCH_LINES = 1024
# Names that are set aside for examples and private networks, and so are in no list of TLDs.
_RESERVED_TLDS = frozenset(
    ["example", "internal", "invalid", "local", "localhost", "onion", "test"]
)
# In a whole URL's path, a star stands for itself.
_STRAY_STAR = re.compile(r"(?i:https?):/*[^/?#]*\*|[^:?#]*(?::\d[^?#]*)?\*")
_SEVERAL = re.compile(r"(?>[^?#\s,;|]++|[,;|](?!https?:))*+[\s,;|]")
_REASONS = REASONS | {"not_a_url": "it does not look like one host, URL or app"}
_NUMBERED = pa.schema({"row": pa.int64(), "entry": TEXT, "specificity": pa.int64()})
_NEEDS = (1 << ENTRY_SHIFT) - 1


class Rejected(NamedTuple):
    row: int
    text: str | None
    reason: str


class Entries(NamedTuple):
    nodes: Index
    # The `row`, `entry` and `specificity` of each number. Those of 0 are null.
    numbered: pa.Table
    rejected: list[Rejected]
    # Also of those that mean the same as an earlier one.
    usable_rows: list[int]


@lru_cache(16)
def matching_rules(rules: RuleSet) -> RuleSet:
    """A profile's rules on a browser's reading of URLs, with hash routes kept.

    Go's faults would let pages past a list, and without its route `a.jp/#!/kim` is all of a.jp.
    """
    if rules.parser == "browser" and rules.fragments not in ("drop", "keep"):
        return rules
    return replace(rules, parser="browser", fragments="routes")


def read_entries(lines: pa.ChunkedArray, rules: RuleSet, aliases: bool) -> Entries:
    """From a column of bytes."""
    rows: list[int] = []
    texts: list[str] = []
    specificities: list[int] = []
    rejected: list[Rejected] = []
    # As in the index, but with an entry's place in those lists for its number.
    nodes: dict[str, int] = {}

    def rank(value: int) -> tuple[int, int]:
        return value & _NEEDS, -specificities[value >> ENTRY_SHIFT]

    for row, item, url, keyed in _keyed_items(lines, rules):
        if reason := item.reason or (item.form is not Form.RANGE and _reason(url, keyed)):
            text = item.text.encode(errors="backslashreplace").decode()
            rejected.append(Rejected(row, text if lines[row].is_valid else None, reason))
            continue
        if item.form is Form.RANGE:
            own, how_specific = [(item.target, 0)], specificity_of_range(item.target)
        elif keyed.url_host is None:  # An app.
            own, how_specific = [(keyed.r1url, 0)], 0
        else:
            own, how_specific = nodes_of(item, keyed, aliases)
        rows.append(row)
        texts.append(item.text)
        specificities.append(how_specific)
        for node, needs in own:
            value = len(rows) - 1 << ENTRY_SHIFT | needs
            # Of entries that mean the same the first wins, but one with needs yields to any other.
            if (held := nodes.setdefault(node, value)) != value and rank(value) < rank(held):
                nodes[node] = value

    in_use = sorted({value >> ENTRY_SHIFT for value in nodes.values()}, reverse=True)
    in_use.sort(key=specificities.__getitem__)
    numbers = {place: number << ENTRY_SHIFT for number, place in enumerate(in_use, 1)}
    for node, value in nodes.items():
        nodes[node] = numbers[value >> ENTRY_SHIFT] | value & _NEEDS
    table = pa.table([rows, texts, specificities], schema=_NUMBERED)
    numbered = table.take(pa.array([None, *in_use], pa.int64()))
    return Entries(build_index(nodes), numbered, rejected, rows)


def _keyed_items(lines: pa.ChunkedArray, rules: RuleSet) -> Iterator[tuple[int, Item, str, Keyed]]:
    """Each item, after its row, and before itself as a URL and its keys."""
    for start in range(0, len(lines), _BATCH_LINES):
        items = [
            (row, item)
            for row, line in enumerate(lines.slice(start, _BATCH_LINES).to_pylist(), start)
            for item in read_line((line or b"").decode(errors="surrogateescape"))
        ]
        urls = [_as_url(item) for _, item in items]
        chunks = as_chunks(urls)
        columns = _keys(chunks, Keyed._fields[:-2], _for_entries(rules))
        (written,) = _keys(chunks, ("r1url",), _without_rules(rules.mend_urls))
        below = pc.replace_substring_regex(written, r"//(?:www\.)*([^/:]*).*", r"//any.\1")
        columns += [written, *_keys(below.chunks, ("url_host",), rules)]
        keys = map(Keyed, *(column.to_pylist() for column in columns))
        for (row, item), url, keyed in zip(items, urls, keys, strict=True):
            yield row, item, url, keyed


def _keys(urls: list[pa.Array], names: tuple[str, ...], rules: RuleSet) -> list[pa.ChunkedArray]:
    return run_task(urls, keys_task(names, rules), None)


@lru_cache(16)
def _for_entries(rules: RuleSet) -> RuleSet:
    tlds = rules.tlds | rules_of(Profile.load("standard")).tlds | _RESERVED_TLDS
    return replace(rules, guess_scheme=True, tlds=tlds)


@cache
def _without_rules(mend_urls: bool) -> RuleSet:
    bare = Profile({"extends": "none", "fragments": "keep", "mend_urls": mend_urls})
    return _for_entries(rules_of(bare))


def _as_url(item: Item) -> str:
    # An Android id is spelled as a host is, and any word may end it.
    if item.form is not Form.TYPED or ANDROID_ID.fullmatch(item.target):
        return "http://" + item.target
    text = item.target[:-1] if item.target.endswith("/*") else item.target
    wildcard = WILDCARD_HOST.match(text)
    return "http://" + text[wildcard.end() :] if wildcard else text


def _reason(url: str, keyed: Keyed) -> str | None:
    if "*" in url and _STRAY_STAR.match(url):
        return "a * can only stand for a host's start or a path's end, or be in a whole URL"
    if keyed.url_error:
        return _REASONS[keyed.url_error]
    if keyed.r1url.count("&") >= MAX_PAIRS:
        return f"it has more than {MAX_PAIRS} query parameters"
    is_several = _SEVERAL.match(url) and url != keyed.n2url
    return "it holds a second entry, or a space (write %20)" if is_several else None
