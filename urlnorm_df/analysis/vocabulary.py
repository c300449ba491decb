"""What the words of a URL say of it. They are English, and name no site.

Counts alone cannot tell `?tab=reviews` from `?feature=share`, nor `/comments` from `/print`: each
comes and goes on the same pages. Only the words can.
"""

import re
from collections.abc import Callable
from functools import lru_cache

import polars as pl


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In a host or a path: the same page, served another way.
EDITIONS = _words("""
    amp amphtml beta cdn default fulltext index lite m mirror mobile mobileweb origin print
    printable printer singlepage singleton touch www
""")
PAGE_ENDINGS = _words("asp aspx cfm cgi do htm html jsp php phtml shtml xhtml")
ASSET_ENDINGS = _words("""
    avif bmp css cur eot gif ico jpeg jpg js map mjs otf png svg swf ttf txt webp woff woff2 xml
""")
# Folders that say nothing of an article in them.
FILLERS = _words(
    "article articles blog content intl news pages portal post posts stories story web"
)
# Folders that hold another page about the same thing.
PARTS = _words("""
    cast comment comments discuss download edit embed english french gallery german history photos
    reviews share spanish trailers
""")

_CONTENT = _words("""
    action after album alt app article asin at author before board book brand cat category chapter
    city code color colour comment commit company content country currency cursor date day dir doc
    document edition episode feed file filter format forum gl group guid hash hl id ids image img
    index isbn item key keyword keywords lang language limit list locale mode model month name
    network next no number offset order output p page path photo pic pid platform playlist post
    product provider q query region rev revision s search section service sha show size sku slug
    sort start step story tab tag term thread time title topic track type uri url user uuid v
    variant version video view year
""")
_TRACKING = re.compile(
    "affiliat|campaign|click|clid|clk|referer|referr|sess(?:ion)?_?id|tracker|tracking|visitor"
    "|(?:^|_)(?:aff|affid|cmp|cmpid|trk|utm)(?:_|$)"
)
# These also name a branch, a product or a picture.
_SOURCES = _words("origin partner ref refsrc share source src via")
_CHANNELS = _words("""
    affiliate banner cpc email embedded facebook fb homepage instagram linkedin mail newsletter
    notification pinterest push recommended reddit related share shared sidebar social tweet twitter
    twt whatsapp
""")
_RUN, _MIXED = "[A-Za-z0-9]{8}", "[0-9][A-Za-z]"
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][a-z]{2,4})?", re.IGNORECASE)
_CHOICE = re.compile(r"v?[0-9.,_+-]*|true|false|yes|all|main|master|develop|head", re.IGNORECASE)


def _split(text: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", text).lower())


@lru_cache(1 << 12)
def names_tracking(name: str) -> bool:
    return bool(_TRACKING.search("_".join(_split(name))))


@lru_cache(1 << 12)
def names_content(name: str) -> bool:
    """Whether a parameter chooses what the page shows, whatever the counts say."""
    words = _CONTENT.intersection(_split(name))
    return bool(words - {"id"} if names_tracking(name) or names_source(name) else words)


def names_source(name: str) -> bool:
    return not _SOURCES.isdisjoint(_split(name))


def names_edition(name: str) -> bool:
    return name.lower() in EDITIONS - {"default", "index", "m", "origin"}


def is_channel(value: str) -> bool:
    """Says where a visitor came from."""
    return not _CHANNELS.isdisjoint(_split(value))


def is_language(word: str) -> bool:
    return bool(_LANGUAGE.fullmatch(word))


def is_choice(value: str) -> bool:
    """A number, a switch or a branch."""
    return bool(value and _CHOICE.fullmatch(value))


def is_token(value: str) -> bool:
    """Made by a machine: a long run of letters and digits, with both, and no escaped text."""
    is_mixed = re.search(_RUN, value) and re.search(_MIXED, value)
    return bool(is_mixed) and not re.search("[%+]|^xxh-", value)


def content_of(queries: pl.Series) -> pl.Series:
    """For each query, a hash of its parameters that name content; 0 if it has none."""
    return _hash_pairs(queries, lambda names, _values: _where(names, names_content))


def all_but_trackers(queries: pl.Series) -> pl.Series:
    """The same, of all the parameters but those that could be taken for trackers."""

    def is_kept(names: pl.Series, values: pl.Series) -> pl.Series:
        is_idle = values.str.contains(_RUN) & values.str.contains(_MIXED)
        is_idle |= values.str.contains_any(sorted(_CHANNELS), ascii_case_insensitive=True)
        for test in names_tracking, names_source, names_edition:
            is_idle |= _where(names, test)
        return _where(names, names_content) | ~is_idle

    return _hash_pairs(queries, is_kept)


def _where(names: pl.Series, test: Callable[[str], bool]) -> pl.Series:
    return names.is_in(pl.Series(filter(test, names.unique()), dtype=pl.String).implode())


def _hash_pairs(
    queries: pl.Series, is_kept: Callable[[pl.Series, pl.Series], pl.Series]
) -> pl.Series:
    rows = queries.to_frame("pair").with_row_index().filter(pl.col("pair") != "")
    pairs = rows.with_columns(pl.col("pair").str.split("&")).explode("pair")
    halves = pairs["pair"].str.splitn("=", 2).struct
    kept = pairs.filter(is_kept(halves[0], halves[1].fill_null("")))
    hashes = kept.group_by("index").agg(pl.col("pair").hash().sum())
    return pl.zeros(len(queries), pl.UInt64, eager=True).scatter(hashes["index"], hashes["pair"])
