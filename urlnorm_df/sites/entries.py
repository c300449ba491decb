"""A list's items, keyed: the nodes that each one gets in the index, and how specific it is.

An entry matches what it covers as written, and the other spellings of those pages. So where the
rules take something off it, it names a page and never what lies below that page's key.
"""

from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import polars as pl

from urlnorm_df.arrow import apps, as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.definition import domains, matching
from urlnorm_df.definition.index import Index
from urlnorm_df.definition.matching import END_OF_PATH, MAX_PAIRS, WHOLE_QUERY
from urlnorm_df.errors import REASONS
from urlnorm_df.kernel.tasks import keys_task
from urlnorm_df.rules import Profile, RuleSet, rules_of
from urlnorm_df.sites.lines import Form
from urlnorm_df.syntax import escapes
from urlnorm_df.syntax.suffixes import registrable_domain

# Names that are set aside for examples and private networks, and so are in no list of TLDs.
_RESERVED_TLDS = frozenset(
    ["example", "internal", "invalid", "local", "localhost", "onion", "test"]
)
_WILDCARD_HOST = r"^(?i:https?://)?\*?\.([^.].*)"
# In a whole URL's path, a star stands for itself.
_STRAY_STAR = r"^(?i:https?):/*[^/?#]*\*|^[^:?#]*(?::\d[^?#]*)?\*"
_SEVERAL = r"^[^?#]*?(?:\s|[,;|]https?:)"
# A label of a host counts for this many bits of an address, so that a whole address has four.
_LABEL_BITS = 32

col = pl.col
_URL, _FORM = col("url"), col("form")


class Entries(NamedTuple):
    index: Index
    # The `row`, `entry` and `specificity` of each, in the order of their numbers.
    numbered: pl.DataFrame
    # The `row`, `entry` and `reason` of each item that cannot be used.
    rejected: pl.DataFrame


@lru_cache(16)
def matching_rules(rules: RuleSet) -> RuleSet:
    """A profile's rules on a browser's reading of URLs, with hash routes kept.

    Go's faults would let pages past a list, and without its route `a.jp/#!/kim` is all of a.jp.
    """
    if rules.parser == "browser" and rules.fragments not in ("drop", "keep"):
        return rules
    return replace(rules, parser="browser", fragments="routes")


def read_entries(items: pl.DataFrame, rules: RuleSet, aliases: bool) -> Entries:
    is_range = (Form.RANGE.value == _FORM) & col("reason").is_null()
    items = items.with_row_index("item")
    keyed = _keyed(items.filter(~is_range), rules)
    usable = keyed.filter(col("reason").is_null())
    is_app = col("url_host").is_null()
    pages = _as_pages(usable.filter(~is_app), rules)
    nodes = pl.concat(
        [
            _nodes_of_pages(pages, aliases),
            _nodes(usable.filter(is_app), col("n1url"), pl.lit(0), _specificity(pl.lit(0))),
            _nodes(items.filter(is_range), col("target"), pl.lit(0), _specificity_of_range()),
        ]
    )
    # Of entries that mean the same the first wins, but one that has needs yields to one without.
    turns = {"by": ["needs", "specificity", "item"], "descending": [False, True, False]}
    nodes = nodes.sort(**turns).unique("node", keep="first")  # type: ignore[arg-type]
    numbered = (
        nodes.select("item", "specificity")
        .unique("item")
        .sort("specificity", "item", descending=[False, True])
        .with_row_index("number", 1)
    )
    nodes = nodes.join(numbered, "item")
    values = nodes["number"].cast(pl.Int64) * (1 << matching.ENTRY_SHIFT) + nodes["needs"]
    return Entries(
        matching.build_index(dict(zip(nodes["node"].to_list(), values.to_list(), strict=True))),
        items.select("row", "entry")[numbered["item"]].with_columns(numbered["specificity"]),
        keyed.select("row", "entry", "reason").drop_nulls("reason"),
    )


def _keyed(items: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """With each item as a `url`, its keys, how it is `written`, and any `reason` to refuse it."""
    target, is_typed = col("target"), Form.TYPED.value == _FORM
    trimmed = pl.when(target.str.ends_with("/*")).then(target.str.head(-1)).otherwise(target)
    wildcard = trimmed.str.extract(_WILDCARD_HOST)
    # An Android id is spelled as a host is, and any word may end it.
    may_be_app = is_typed & target.str.contains(apps.PACKAGE)
    url = pl.when(may_be_app | ~is_typed).then("http://" + target).otherwise(trimmed)
    items = items.with_columns(
        url=pl.coalesce("http://" + wildcard, url),
        may_be_app=may_be_app,
        has_wildcard=wildcard.is_not_null() | (trimmed != target),
    )
    keys = ["n1url", "n2url", "r1url", "url_host", "url_via", "url_error"]
    items = items.with_columns(
        *_keys(items["url"], keys, _for_entries(rules)),
        written=_keys(items["url"], ["n1url"], _without_rules(rules.mend_urls))[0],
    )
    reasons = REASONS | {"not_a_url": "it does not look like one host, URL or app"}
    reason = (
        pl.when(_URL.str.contains(_STRAY_STAR))
        .then(pl.lit("a * can only stand for a host's start or a path's end, or be in a whole URL"))
        .when(col("url_error").is_not_null())
        .then(col("url_error").replace(reasons))
        .when(col("n1url").str.count_matches("&", literal=True) >= MAX_PAIRS)
        .then(pl.lit(f"it has more than {MAX_PAIRS} query parameters"))
        .when(_URL.str.contains(_SEVERAL) & (col("n2url") != _URL))
        .then(pl.lit("it holds a second entry, or a space (write %20)"))
    )
    return items.with_columns(reason=pl.coalesce("reason", reason))


def _keys(urls: pl.Series, names: list[str], rules: RuleSet) -> list[pl.Series]:
    columns = run_task(as_chunks(urls), keys_task(names, rules), None)
    return [pl.Series(name, column) for name, column in zip(names, columns, strict=True)]


@lru_cache(16)
def _for_entries(rules: RuleSet) -> RuleSet:
    tlds = rules.tlds | rules_of(Profile.load("standard")).tlds | _RESERVED_TLDS
    return replace(rules, guess_scheme=True, tlds=tlds)


@cache
def _without_rules(mend_urls: bool) -> RuleSet:
    bare = Profile({"extends": "none", "fragments": "keep", "mend_urls": mend_urls})
    return _for_entries(rules_of(bare))


def _as_pages(items: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """With the parts of each as it is `written` and in its `key`, and what the rules did to it."""
    for name, column in ("written", "written"), ("key", "r1url"), ("site", "n2url"):
        items = _with_parts(items, name, column)
    host, key_host = col("written_host"), col("key_host")
    items = items.with_columns(
        name=pl.when(Form.TYPED.value == _FORM)
        .then(_without_www(items["written_host"]))
        .otherwise(host),
        is_moved=col("url_via").is_not_null() | (_bare(host) != _bare(key_host)),
        lost_pairs=col("url_via").is_not_null() | (_pairs("key") < _pairs("written")),
        lost_route=(col("key_route") == "") & (col("written_route") != ""),
        is_account=(col("site_path") != "") & _same(col("site_path"), col("key_path")),
    )
    has_same_depth = _segments("key") >= _segments("written")
    keeps_path = _same(col("key_path"), col("written_path")) & ~col("is_moved")
    items = items.with_columns(
        is_folder=(keeps_path | (col("is_account") & has_same_depth))
        & ~(col("lost_pairs") | col("lost_route"))
    )
    # An alias such as `*.blogspot.de` renames the subdomains too, which one of them shows.
    (below,) = _keys("http://any." + items["name"], ["url_host"], rules)
    return items.with_columns(whole_alias=below.str.extract(r"^any\.(.+)"))


def _with_parts(items: pl.DataFrame, name: str, key: str) -> pl.DataFrame:
    """Each part is spelled as in a node, with its delimiters."""
    rest, parts = col(key).str.slice(len("http://")), {}
    for part, delimiter, mark in ("route", "#", "?#"), ("query", "?", "?"), ("path", "/", "/"):
        items = items.with_columns(halves=rest.str.splitn(delimiter, 2))
        rest, after = (col("halves").struct[half] for half in (0, 1))
        items = items.with_columns((mark + after).fill_null("").alias(f"{name}_{part}"))
    parts["host"] = rest.str.replace(r":\d+$", "")
    parts["port"] = rest.str.extract(r"(:\d+)$").fill_null("")
    parts["path"] = col(f"{name}_path").str.strip_suffix("/")
    parts["query"] = col(f"{name}_query").str.replace_all("&", "?", literal=True)
    return items.with_columns(text.alias(f"{name}_{part}") for part, text in parts.items())


def _nodes_of_pages(pages: pl.DataFrame, aliases: bool) -> pl.DataFrame:
    """Each host of an entry with each of its places, unless the rules led to another host."""
    is_folder, is_moved = col("is_folder"), col("is_moved")
    written = pl.concat_str(col(f"written_{part}") for part in ("port", "path", "query", "route"))
    # A row is also matched by its site's path, which may be in lower case.
    path = pl.when(is_folder & col("is_account")).then("site_path").otherwise("key_path")
    # With any query and any route, a home page may be all of its site.
    is_exact = col("lost_pairs") | (col("lost_route") & (col("key_path") == ""))
    end = pl.when(is_exact).then(pl.lit(END_OF_PATH + WHOLE_QUERY))
    end = end.when(is_folder).then(pl.lit("")).otherwise(pl.lit(END_OF_PATH))
    names_page = (Form.TYPED.value == _FORM) & ~is_folder & ~col("has_wildcard") & (written != "")
    pages = pages.with_columns(
        as_written=written,
        as_keyed=pl.concat_str("key_port", path, end, "key_query", "key_route"),
        needs=pl.when(Form.HOST_ALONE.value == _FORM)
        .then(matching.NEEDS_HOST_AS_IT_CAME)
        .otherwise(names_page * matching.NEEDS_OWN_HOST),
        specificity=_specificity_of_page(aliases),
    )
    has_capitals = is_folder & col("key_path").str.replace_all("%..", "").str.contains("[A-Z]")
    lowered = pl.when(has_capitals).then("key_path").map_elements(escapes.lower_letters, pl.String)
    pages = pages.with_columns(any_case=col("key_port") + lowered + col("key_query"))

    needs = col("needs")
    is_covered = (needs == 0) & (_bare(col("url_host")) == col("name"))
    has_alias = ~is_covered if aliases else ~is_folder
    is_renamed = (needs == 0) & ~is_moved & (col("whole_alias") != col("name")) & aliases
    # Each host, its needs, and whether it takes the place as written and as keyed.
    hosts = [
        ("name", needs, pl.lit(True), ~is_moved),
        ("url_host", pl.lit(matching.NEEDS_OWN_HOST), has_alias & ~is_moved, has_alias | is_moved),
        ("whole_alias", needs, is_renamed, is_renamed),
    ]
    found = []
    for host, host_needs, takes_written, takes_keyed in hosts:
        is_id = col("may_be_app") & (col(host) == col("name"))
        host_needs += ~is_id * matching.NEEDS_PAGE
        places = [
            ("as_written", takes_written, 0),
            ("as_keyed", takes_keyed & (is_moved | (col("as_keyed") != col("as_written"))), 0),
            ("any_case", takes_keyed & col("any_case").is_not_null(), matching.NEEDS_ANY_CASE),
        ]
        for place, is_taken, place_needs in places:
            node = col(host) + col(place)
            found.append(_nodes(pages, node, host_needs + place_needs, where=is_taken))
    return pl.concat(found)


def _nodes(
    items: pl.DataFrame,
    node: pl.Expr,
    needs: pl.Expr,
    specificity: pl.Expr | str = "specificity",
    where: pl.Expr | bool = True,
) -> pl.DataFrame:
    chosen = items.lazy().filter(where)
    return chosen.select(
        "item", node=node, needs=needs.cast(pl.Int64), specificity=specificity
    ).collect()


def _specificity(host_bits: pl.Expr, *then: pl.Expr) -> pl.Expr:
    """One number that orders entries by their host, and then by up to five counts."""
    number = host_bits.cast(pl.Int64)
    for count in (*then, *[pl.lit(0)] * (5 - len(then))):
        number = number * 512 + count.cast(pl.Int64).clip(0, 511)
    return number


def _specificity_of_range() -> pl.Expr:
    bits = col("target").str.len_bytes() - len("v4 ")
    return _specificity(pl.when(col("target").str.starts_with("v4")).then(4 * bits).otherwise(bits))


def _specificity_of_page(aliases: bool) -> pl.Expr:
    """It is that of the key, so that the spellings of one page are told the same."""
    own, keyed = (_labels(_bare(col(host))) for host in ("name", "url_host"))
    labels = pl.when("is_moved").then(keyed)
    labels = labels.otherwise(pl.min_horizontal(own, keyed) if aliases else own)
    return _specificity(
        labels * _LABEL_BITS,
        col("key_port") != "",
        _segments("key"),
        _pairs("key") + (col("key_route") != ""),
        ~col("is_folder"),
        _labels(col("name")).cast(pl.Int64) - labels,
    )


def _labels(host: pl.Expr) -> pl.Expr:
    dots = pl.when(host.str.starts_with("[")).then(3)
    return dots.otherwise(host.str.count_matches(".", literal=True)) + 1


def _segments(name: str) -> pl.Expr:
    return col(f"{name}_path").str.count_matches("/", literal=True)


def _pairs(name: str) -> pl.Expr:
    return col(f"{name}_query").str.count_matches("?", literal=True)


def _same(path: pl.Expr, other: pl.Expr) -> pl.Expr:
    return path.str.to_lowercase() == other.str.to_lowercase()


def _bare(host: pl.Expr) -> pl.Expr:
    return host.str.replace(r"^(?:www\.)+", "")


def _without_www(hosts: pl.Series) -> pl.Series:
    """A leading `www.` counts only before a public suffix, ICANN's or private."""
    suffixes = domains.suffix_index(True).nodes

    def shortened(host: str) -> str:
        while host.startswith("www.") and registrable_domain(host[4:], suffixes):
            host = host[4:]
        return host

    rows = hosts.str.starts_with("www.").arg_true()
    names = pl.Series(map(shortened, hosts.gather(rows).to_list()), dtype=pl.String)
    return hosts.clone().scatter(rows, names)
