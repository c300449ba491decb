"""Recall and false merges on labelled URLs, for each profile and for other libraries.

The folder holds two files of JSON Lines. `same.jsonl.gz` has pairs `a` and `b` of one page's URLs,
each with the `kind` of evidence. `distinct.jsonl.gz` has a `url`, and a `label` of some
`label_kind` that tells it from the other pages of its `source`. A folder `ordinary` inside it
holds another such set, of the duplicates that ordinary columns have.
"""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import courlan
import polars as pl
import ural
from w3lib.url import canonicalize_url

import urlnorm_df as un
from urlnorm_df.rules import BUILT_IN

Normalizer = Callable[[str], str | None]

NORMALIZERS: dict[str, Normalizer] = {
    **{name: partial(un.first_normalize_url, profile=name) for name in BUILT_IN},
    "ural": ural.normalize_url,
    "courlan": courlan.normalize_url,
    "w3lib": canonicalize_url,
}
EDITIONS = ["amphtml", "mobile"]


def sets_in(folder: Path) -> list[Path]:
    """The ordinary set first, since it is the better guide."""
    return [each for each in (folder / "ordinary", folder) if (each / "same.jsonl.gz").exists()]


def key_of(url: str, normalize: Normalizer) -> str:
    """A URL that is refused stands for itself."""
    try:
        return normalize(url) or url
    except ValueError:
        return url


def name_one_page(kind: str, one: str, other: str) -> bool:
    if kind == "canonical":
        return len({re.sub(r"\Ahttps?://(www\.)?|/\Z", "", url) for url in (one, other)}) == 1
    if kind != "title":
        return one == other
    # Sites retitle their pages, so half the pairs of letters in the shorter title are enough.
    words = (re.sub(r"\W", "", title.lower()) for title in (one, other))
    fewer, more = sorted((set(pairwise(word)) or {(word, "")} for word in words), key=len)
    return 2 * len(fewer & more) >= len(fewer)


def false_merges(distinct: pl.DataFrame, normalize: Normalizer) -> int:
    """A key that holds k different pages of one source counts k - 1."""
    pages: dict[tuple[str, str], list[str]] = {}
    for source, url, kind, label in distinct["source", "url", "label_kind", "label"].iter_rows():
        known = pages.setdefault((source, key_of(url, normalize)), [])
        if not any(name_one_page(kind, label, other) for other in known):
            known.append(label)
    return sum(len(labels) - 1 for labels in pages.values())


def share(marks: pl.Series) -> str:
    return f"{marks.sum() / len(marks):.1%}" if len(marks) else "-"


def read(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    same, distinct = (
        pl.read_ndjson(folder / f"{name}.jsonl.gz", infer_schema_length=None)
        for name in ("same", "distinct")
    )
    return same, distinct


def joined(same: pl.DataFrame, normalize: Normalizer) -> pl.Series:
    pairs = same["a", "b"].iter_rows()
    return pl.Series(key_of(a, normalize) == key_of(b, normalize) for a, b in pairs)


def scores(folder: Path) -> list[dict[str, object]]:
    same, distinct = read(folder)
    is_edition = same["kind"].is_in(EDITIONS)
    print(f"{len(same):,} pairs of one page, {is_edition.sum():,} of them declared AMP or mobile;")
    print(f"{len(distinct):,} labelled URLs")
    rows: list[dict[str, object]] = []
    for name, normalize in NORMALIZERS.items():
        found = joined(same, normalize)
        rows.append(
            {
                "normalizer": name,
                "recall": share(found),
                **(
                    {"on the other pairs": share(found.filter(~is_edition))}
                    if is_edition.any()
                    else {}
                ),
                "false merges": false_merges(distinct, normalize),
            }
        )
    return rows
