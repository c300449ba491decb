"""What each line of a list says. Typed entries, hosts files and Adblock filters may be mixed."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from enum import StrEnum, auto

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import apps
from urlnorm_df.definition.matching import range_node
from urlnorm_df.errors import REASONS
from urlnorm_df.syntax import adblock, chars


class Form(StrEnum):
    TYPED = auto()  # A host, path, URL or app, as people type one.
    FILTER = auto()  # Adblock's `||host^`, which must match no more than it says.
    HOST_ALONE = auto()  # A name in a hosts file.
    RANGE = auto()  # Of IP addresses. Its target is its node.


COMMENT = rf"^\s*(?:[#!]|;(?:\s|$)|{adblock.HEADER}\s*$)"
# In a query, a `!` or a `;` after a space may be part of a value.
_BEFORE_COMMENT = r"^(?:([^?]*?)\s+[#!;]|(.*?)\s+#).*"
# As threat reports write a link, so that nobody opens it: `hxxps://evil[.]example`.
_DEFANGED = r"(?i)^hxxps?[\[:]|^(?:[^/]*//)?[^/]*[\[({](?:\.|dot|:|://)[\])}]"

_IPV4, _IPV6 = r"\d{1,3}(?:\.\d{1,3}){3}", r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:"
_ADDRESS = rf"(?:{_IPV4}|\[?{_IPV6}[0-9A-Fa-f:.]*\]?)"
_RANGE = rf"^{_ADDRESS}(?:/(?:\d{{1,3}}|{_IPV4})|\s*-\s*{_ADDRESS})?$"
_HOSTS_LINE = rf"^(?:{_IPV4}|{_IPV6}\S*)[ \t]+([^#]+)"
# What a hosts file says of the machine itself. After another address, a bare word may be a note.
_OWN_ADDRESS = r"(?i)^(?:0|127\.|255\.|::|f[ef][0-9a-f]{2}:)"
_OWN_NAME = r"(?i)^(?:[\w-]+(?:\.localdomain\d?)?|0\.0\.0\.0)$"
_NAME = r"^[\w-]+(?:\.[\w-]+)*\.[^\W\d][\w-]*\.?$"

_OPTION = "|".join(
    [
        *sorted(adblock.PAGE_TYPES | adblock.OTHER_TYPES),
        "third-party|first-party|[13]p|important|match-case|badfilter",
        "(?:domain|to|from|csp|rewrite|redirect|removeparam|denyallow)=.*",
    ]
)
# Either sets a filter apart from a typed entry, which may hold a `$` too.
_FILTER_START = r"^(?:@@|[|&?=;]|/(?:[^/]|$)|://|[-_.][\w-]+[-_.]$)"
_FILTER_END = rf"\$~?(?:{_OPTION})(?:[,=]|$)|\^$"
# `||ad` is the start of any label, and `/a^|` is one page without those below it.
_HOST_AND_PATH = re.compile(
    r"\|\|(?![\w-]+\*?\Z|.*/.*\|)([\w.:\[\]-]*[\w\]](?:/[^*^|?#\s]*)?)(?:\^\|?|\^?\*?)"
)
# A browser would read these as something else: a default port, part of an address, and `/..`.
_READ_OTHERWISE = re.compile(
    r"(?i)(?:[^/]*:0*(?:80|443)|\d+(?:\.\d+){0,2}(?::\d+)?|.*/(?:\.|%2e){1,2})(?:/|\Z)"
)
_APP = r"^(?i:id)?[0-9]+$|^(?i:market|android-app)://"

_LINE, _TARGET = pl.col("line"), pl.col("target")
_SAID = {"row": pl.UInt32, "target": pl.String, "reason": pl.String}


def decoded(lines: pa.Array) -> pl.DataFrame:
    """A column of bytes as `line`, and whether each `is_broken`."""
    try:
        texts, broken = pl.Series(lines.cast(pa.large_string())), pl.Series([False] * len(lines))
    except pa.ArrowInvalid:
        raws = [raw or b"" for raw in lines.to_pylist()]
        texts = pl.Series([raw.decode(errors="backslashreplace") for raw in raws])
        broken = pl.Series([text.encode() != raw for text, raw in zip(texts, raws, strict=True)])
    return pl.DataFrame({"line": texts, "is_broken": broken}, {"line": str, "is_broken": bool})


def without_unread_branches(lines: pl.DataFrame) -> pl.DataFrame:
    """Of one list. What stands under an `!#if` that no full blocker meets becomes a comment."""
    rows = lines["line"].str.contains(f"^{adblock.CONDITION}").arg_true()
    if rows.is_empty():
        return lines
    is_read = pl.Series([bool(each) for each in adblock.readers(lines["line"].gather(rows))])
    is_read = is_read.clear(len(lines)).scatter(rows, is_read).forward_fill().fill_null(True)
    return lines.with_columns(line=pl.when(is_read).then(_LINE).otherwise(pl.lit("!")))


def read_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """The items, in order. A comment holds none, and a line of a hosts file may hold several.

    Each has its `row`, its `entry` as typed, its `form`, and its `target` or a `reason` for none.
    """
    items = (
        lines.lazy()
        .with_row_index("row")
        .filter(~_LINE.fill_null("").str.contains(COMMENT))
        .with_columns(entry=_where(r"\s[#!;]", _LINE, _without_comment))
        .with_columns(target=pl.col("entry").fill_null("").str.strip_chars(chars.TRIMMED))
        .with_columns(target=_where(_DEFANGED, _TARGET, _refanged))
        .select("row", "entry", "target", form=_form(), reason=_reason())
        .collect()
    )
    readers: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
        Form.TYPED: _typed,
        Form.FILTER: lambda filters: _one_by_one(filters, _filter),
        Form.HOST_ALONE: _host_names,
        Form.RANGE: lambda ranges: _one_by_one(ranges, _range),
    }
    usable = items.filter(pl.col("reason").is_null()).partition_by("form")
    parts = [readers[part["form"][0]](part).select(items.columns) for part in usable]
    return pl.concat([items.drop_nulls("reason"), *parts]).sort("row", maintain_order=True)


def _where(pattern: str, text: pl.Expr, change: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Polars works out both sides of a condition, but spends nothing on a null."""
    return pl.coalesce(change(pl.when(text.str.contains(pattern)).then(text)), text)


def _without_comment(line: pl.Expr) -> pl.Expr:
    return line.str.replace(_BEFORE_COMMENT, "${1}${2}")


def _refanged(text: pl.Expr) -> pl.Expr:
    text = text.str.replace_all(r"(?i)[\[({](?:\.|dot)[\])}]", ".")
    return text.str.replace_all(r"[\[({](:|://|/)[\])}]", "${1}").str.replace("(?i)^hxxp", "http")


def _form() -> pl.Expr:
    has = _TARGET.str.contains
    is_filter = has(_FILTER_START) | (has(_FILTER_END) & ~has("^(?i:https?):"))
    return (
        pl.when(has(_RANGE))
        .then(pl.lit(Form.RANGE.value))
        .when(has(_HOSTS_LINE))
        .then(pl.lit(Form.HOST_ALONE.value))
        .when(is_filter)
        .then(pl.lit(Form.FILTER.value))
        .otherwise(pl.lit(Form.TYPED.value))
    )


def _reason() -> pl.Expr:
    has = _TARGET.str.contains
    hides_elements = has(f"^(?:{adblock.HIDES_ELEMENTS})") & ~has("^(?i:https?):")
    return (
        pl.when("is_broken")
        .then(pl.lit(REASONS["invalid_utf8"]))
        .when(hides_elements & ~has(_HOSTS_LINE))
        .then(pl.lit("it is an Adblock rule that hides part of a page"))
    )


def _typed(items: pl.DataFrame) -> pl.DataFrame:
    """The ways that bid logs name an app become its key."""
    rows = items["target"].str.contains(_APP).arg_true()
    ids = items["target"].gather(rows)
    keys = pl.Series(apps.app_key(ids)).fill_null(ids)
    return items.with_columns(items["target"].scatter(rows, keys))


def _host_names(lines: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("entry")
    names = lines.with_columns(entry=_TARGET.str.extract(_HOSTS_LINE).str.extract_all(r"\S+"))
    is_own = _TARGET.str.contains(_OWN_ADDRESS) & name.str.contains(_OWN_NAME)
    reason = pl.lit("it follows an address, but is not a host's name")
    return (
        names.explode("entry")
        .filter(~is_own)
        .with_columns(target=name, reason=pl.when(~name.str.contains(_NAME)).then(reason))
    )


class _UnusableError(Exception):
    """Its message is the reason."""


def _one_by_one(items: pl.DataFrame, read: Callable[[str], list[str]]) -> pl.DataFrame:
    def said() -> Iterator[tuple[int, str | None, str | None]]:
        for row, text in items.select("row", "target").iter_rows():
            try:
                yield from ((row, target, None) for target in read(text))
            except _UnusableError as reason:
                yield row, None, str(reason)

    found = pl.DataFrame(said(), _SAID, orient="row")
    return found.join(items.drop("target", "reason"), "row", maintain_order="left")


def _range(text: str) -> list[str]:
    first, dash, last = re.sub(r"[\[\]\s]", "", text).partition("-")
    try:
        if dash:
            ends = map(ipaddress.ip_address, (first, last))
            ranges = list(ipaddress.summarize_address_range(*ends))
        else:
            ranges = [ipaddress.ip_network(first)]
    except (ValueError, TypeError):
        raise _UnusableError(
            "it is no address or range: start a range at its first address, as in 192.0.2.0/24, "
            "and write http:// before a host with a path"
        ) from None
    nodes = []
    for each in ranges:
        mapped = getattr(each.network_address, "ipv4_mapped", None)
        nodes.append(range_node(mapped or each.network_address, each.prefixlen - 96 * bool(mapped)))
    return nodes


def _filter(text: str) -> list[str]:
    """The host and path that it blocks."""
    read = adblock.parse(text)
    if read.is_exception:
        kind = "exception"
    elif read.is_expression:
        kind = "regular expression"
    elif read.options and (read.narrowing or not read.covers_pages):
        kind = "filter with options that narrow it by page or type"
    elif found := _HOST_AND_PATH.fullmatch(read.pattern):
        if not _READ_OTHERWISE.match(found[1]):
            return [found[1]]
        kind = "filter that a browser would read as other pages"
    elif "*" in read.pattern:
        kind = "filter with a wildcard"
    else:
        kind = "pattern that is not a host with a plain path"
    raise _UnusableError(f"it is an Adblock {kind}")
