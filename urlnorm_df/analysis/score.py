"""How well page keys agree with a user's own labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from urlnorm_df.analysis.display import Result, Section, as_text, records
from urlnorm_df.analysis.labels import MAX_PATHS, Labelled, Progress, key_hashes, stretch
from urlnorm_df.analysis.ranking import Leaders, compact
from urlnorm_df.analysis.source import FrameOrPath, UrlColumn, check_top
from urlnorm_df.analysis.tally import among, grouped, in_parts
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike

# A split or a merge shows this many of its URLs.
SHOWN_URLS = 3

_TEXTS = pl.List(pl.String)
_SUMMARY: dict[str, Any] = {
    "profile": pl.String,
    **dict.fromkeys(("pages", "split_pages", "keys", "merged_keys", "false_merges"), pl.Int64),
    **dict.fromkeys(("precision", "recall"), pl.Float64),
}
_SPLITS: dict[str, Any] = {
    **dict.fromkeys(("profile", "label"), pl.String),
    **dict.fromkeys(("keys", "urls"), pl.Int64),
    **dict.fromkeys(("hosts", "examples"), _TEXTS),
}
_MERGES: dict[str, Any] = {
    **dict.fromkeys(("profile", "n1url"), pl.String),
    **dict.fromkeys(("pages", "urls"), pl.Int64),
    **dict.fromkeys(("hosts", "labels", "examples"), _TEXTS),
}


@dataclass(frozen=True, repr=False, eq=False)
class Score(Result):
    """The frames of `score`; the manual lists their columns. Print it to read them all."""

    profiles: tuple[Profile, ...]
    summary: pl.DataFrame
    splits: pl.DataFrame
    merges: pl.DataFrame
    labels: pl.DataFrame
    stock_labels: pl.DataFrame
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        tables = ("summary", "splits", "merges", "stock_labels")
        return {
            "profiles": [{"profile": p.name, "fingerprint": p.fingerprint} for p in self.profiles],
            "labels": self.labels.row(0, named=True),
            **{name: records(getattr(self, name)) for name in tables},
        }

    def _sections(self) -> list[Section]:
        return [
            Section("Score", self.summary),
            Section("Labels", self.labels),
            Section("Stock labels, which were set aside", self.stock_labels),
            Section("Splits: one page has several keys", self.splits),
            Section("Merges: one key holds several pages", self.merges),
        ]


def score(
    source: FrameOrPath,
    column: str | None = None,
    *,
    label: str,
    profile: ProfileLike | Sequence[ProfileLike] = DEFAULT_PROFILE,
    top: int = 10,
    max_paths: int = MAX_PATHS,
    read: ReadOptions | None = None,
    base: str | None = None,
    base_column: str | None = None,
    progress: Progress | None = None,
) -> Score:
    """How many pages a profile splits and how many it merges, if equal `label`s are one page.

    It takes what `report` takes, and `profile` may be a list. A null label says nothing, nor does
    a stock label, such as one on more than `max_paths` paths or hosts.
    `progress` is given the share of the work that is done.

    >>> crawl = pl.DataFrame({"url": ["example.com/a", "www.example.com/a"], "title": ["A", "A"]})
    >>> scored = score(crawl, label="title", profile=["standard", "web"])
    >>> scored.summary.select("profile", "split_pages", "recall").rows()
    [('standard', 1, 0.0), ('web', 0, 1.0)]
    """
    check_top(top)
    given = [profile] if isinstance(profile, str) or not isinstance(profile, Sequence) else profile
    profiles = tuple(map(Profile.load, given))
    if not profiles:
        raise ValueError("give at least one profile")
    urls = UrlColumn(source, column, read, Base(base, base_column), label)
    labelled = Labelled(urls, max_paths, top, stretch(progress, 0, 0.5))

    found = []
    for done, (each, name) in enumerate(zip(profiles, _names(profiles), strict=True), 1):
        agreement = Agreement(labelled, each, top)
        found.append((agreement.summary(name), agreement.splits(name), agreement.merges(name)))
        stretch(progress, 0.5, 1)(done / len(profiles))
    summary, splits, merges = map(pl.concat, zip(*found, strict=True))
    return Score(profiles, summary, splits, merges, labelled.counts, labelled.stock, urls.notes)


def _names(profiles: Sequence[Profile]) -> list[str]:
    """Profiles that share a name are told apart by their fingerprints."""
    uses = Counter(profile.name for profile in profiles)
    return [p.name if uses[p.name] == 1 else f"{p.name} {p.fingerprint}" for p in profiles]


class Agreement:
    """One profile's keys beside the pages. `urls` has `url`, `label` and `page`, and is reread."""

    def __init__(self, urls: Iterable[pl.DataFrame], profile: Profile, top: int = 1) -> None:
        self._urls, self._profile = urls, profile
        rows = pl.concat(part.select("page", key=key_hashes(part, profile)) for part in urls)
        # A cell is the URLs that one page has under one key. `row` is the first of them.
        self._cells = pl.concat(
            grouped(part, ["page", "key"], pl.col("row").min(), urls=pl.len())
            for part in in_parts(rows.with_row_index("row"), "page")
        )
        del rows

        self._keys, self._merges = 0, Leaders(top, ["size", "urls"], ["row"])
        self._false_merges, merged = 0, []
        for keys in self._groups("key"):
            self._keys += keys.height
            keys = keys.filter(pl.col("size") > 1)
            self._false_merges += int(keys["size"].sum()) - keys.height
            self._merges.add(keys)
            merged.append(keys["key"])
        in_merged = among(self._cells["key"], pl.concat(merged, rechunk=True).sort())
        self._wronged = self._cells["page"].filter(in_merged).n_unique()
        self._joined = self._cells["page"].filter(in_merged | (self._cells["urls"] > 1)).n_unique()

        self._pages, self._splits = 0, Leaders(top, ["size", "urls"], ["row"])
        # How many pages have each number of URLs and keys, so that floats add up in one order.
        self._shapes = Counter[tuple[int, int]]()
        for pages in self._groups("page"):
            self._pages += pages.height
            self._splits.add(pages.filter(pl.col("size") > 1))
            shapes = pages.filter(pl.col("urls") > 1).group_by("urls", "size").len()
            self._shapes.update({(urls, keys): number for urls, keys, number in shapes.rows()})

    def _groups(self, by: str) -> Iterable[pl.DataFrame]:
        for cells in in_parts(self._cells, by):
            yield grouped(cells, by, pl.col("urls").sum(), pl.col("row").min(), size=pl.len())

    def summary(self, name: str) -> pl.DataFrame:
        shapes = sorted(self._shapes.items())
        found = sum(pages * (urls - keys) / (urls - 1) for (urls, keys), pages in shapes)
        recall = found / self._shapes.total() if shapes else None
        precision = 1 - self._wronged / self._joined if self._joined else None
        counts = self._pages, self._splits.seen, self._keys, self._merges.seen, self._false_merges
        return pl.DataFrame([(name, *counts, precision, recall)], _SUMMARY, orient="row")

    def splits(self, name: str) -> pl.DataFrame:
        rows = [
            (name, shown["label"][0], size, urls, *_hosts_and_urls(shown))
            for size, urls, shown in self._members(self._splits.frame, "page")
        ]
        return pl.DataFrame(rows, _SPLITS, orient="row")

    def merges(self, name: str) -> pl.DataFrame:
        rows = []
        for size, urls, shown in self._members(self._merges.frame, "key"):
            hosts, examples = _hosts_and_urls(shown)
            labels = shown["label"].to_list()
            rows.append((name, shown["n1url"][0], size, urls, hosts, labels, examples))
        return pl.DataFrame(rows, _MERGES, orient="row")

    def _members(self, groups: pl.DataFrame, by: str) -> list[tuple[int, int, pl.DataFrame]]:
        """Each group's size, its number of URLs, and a URL from each of its first cells."""
        if groups.is_empty():
            return []
        cells = self._cells.filter(pl.col(by).is_in(groups[by].implode()))
        cells = cells.sort("row").group_by(by, maintain_order=True).head(SHOWN_URLS)
        found, start = [], 0
        for part in self._urls:
            rows = part.select("url", "label").with_row_index("row", start)
            found.append(compact(rows.join(cells, on="row")))
            start += part.height
        shown = pl.concat(found).sort("row")
        shown = with_keys(shown, "url", keys=["n1url", "url_host"], profile=self._profile)
        members = shown.partition_by(by, as_dict=True)
        sizes = groups.select(by, "size", "urls").rows()
        return [(size, urls, members[group,]) for group, size, urls in sizes]


def _hosts_and_urls(shown: pl.DataFrame) -> tuple[list[str], list[str]]:
    hosts = shown["url_host"].drop_nulls().unique(maintain_order=True)
    return hosts.to_list(), list(map(as_text, shown["url"]))
