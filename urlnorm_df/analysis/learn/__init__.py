"""Rules learned from a column of URLs.

A rule stays if it joins enough pages, and hardly ever two that differ. `witnesses` says which
keys are one page, `edits` finds what differs between them, `proposals` makes rules of that,
`trials` tells what a rule would do, and `search` decides. No site is known by name.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from urlnorm_df.analysis.display import Result, Section, ranking, records
from urlnorm_df.analysis.labels import MAX_PATHS, Labelled, Progress, stretch
from urlnorm_df.analysis.learn import rule_file
from urlnorm_df.analysis.learn.corpus import Corpus
from urlnorm_df.analysis.learn.rule import LearnedRule, extended
from urlnorm_df.analysis.learn.search import MAX_FALSE_SHARE, MIN_SUPPORT, Bounds, Search, infer
from urlnorm_df.analysis.learn.trials import Outcome, Trials
from urlnorm_df.analysis.learn.witnesses import Labels
from urlnorm_df.analysis.score import Agreement
from urlnorm_df.analysis.source import FrameOrPath, UrlColumn, check_top
from urlnorm_df.analysis.tally import Spool, among
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions
from urlnorm_df.rules import BUILT_IN, DEFAULT_PROFILE, Profile, ProfileLike
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.places import PlaceLike, locate
from urlnorm_df.storage.publishing import publish

MIN_HOSTS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Learned(Result):
    """What `learn` found; the manual lists the frames' columns. Print it to read them all."""

    old: Profile
    profile: Profile
    # Whether there were no labels. `score`, `labels` and `stock_labels` are then empty.
    inferred: bool
    rules: pl.DataFrame
    summary: pl.DataFrame
    score: pl.DataFrame
    labels: pl.DataFrame
    stock_labels: pl.DataFrame
    notes: tuple[str, ...]
    _outcomes: Mapping[LearnedRule, Outcome]
    # A built-in name or a file. None for a profile that is neither.
    _extends: str | Path | None
    _top: int

    @property
    def toml(self) -> str:
        """A whole rule file, which loads to `profile`."""
        return self._toml(folder=None)

    def write(self, destination: PlaceLike, *, overwrite: bool = False) -> None:
        """Write the rule file. It names a file that it extends by the path from its own folder."""
        place = locate(destination)
        refuse_overwriting([place], profiles=[self._extends])
        is_file = place.is_local and not place.is_device
        text = self._toml(Path(place.path).resolve().parent if is_file else None)
        with publish(place, overwrite=overwrite) as file:
            file.write(text.encode())

    def _toml(self, folder: Path | None) -> str:
        if self._extends is None:
            return rule_file.standing_alone(self.profile, self._outcomes, inferred=self.inferred)
        extends = str(self._extends)
        if folder and isinstance(self._extends, Path):
            with suppress(ValueError):  # No path leads to another drive.
                extends = Path(os.path.relpath(extends, folder)).as_posix()
                extends = "./" * (Path(extends).suffix != ".toml") + extends
        return rule_file.extending(extends, self._outcomes, inferred=self.inferred)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "old": {"profile": self.old.name, "fingerprint": self.old.fingerprint},
            "fingerprint": self.profile.fingerprint,
            "inferred": self.inferred,
            "summary": self.summary.row(0, named=True),
            "labels": None if self.inferred else self.labels.row(0, named=True),
            **{name: records(getattr(self, name)) for name in ("score", "rules", "stock_labels")},
            "toml": self.toml,
        }

    def _sections(self) -> list[Section]:
        shown = self.rules.select("pages", "hosts", "false_merges", "kind", "host", "what")
        if self.inferred:
            shown = shown.drop("hosts").rename({"false_merges": "doubtful"})
        return [
            Section(
                ranking(f"Rules to add to {self.old.name}", self._top, shown.height),
                shown.head(self._top) if len(shown) else rule_file.NO_RULES,
            ),
            Section("Pages", self.summary),
            Section("No labels, so no score", rule_file.INFERRED * self.inferred),
            Section("Score on pages that were held out", self.score),
            Section("Labels", self.labels),
            Section("Stock labels, which were set aside", self.stock_labels),
        ]


def learn(
    source: FrameOrPath,
    column: str | None = None,
    *,
    label: str | None = None,
    profile: ProfileLike = DEFAULT_PROFILE,
    min_support: int = MIN_SUPPORT,
    max_false_share: float = MAX_FALSE_SHARE,
    min_hosts: int = MIN_HOSTS,
    top: int = 10,
    max_paths: int = MAX_PATHS,
    read: ReadOptions | None = None,
    base: str | None = None,
    base_column: str | None = None,
    progress: Progress | None = None,
) -> Learned:
    """Find the rules that `profile` lacks. Rows with equal `label`s are one page.

    With no `label`, the rules are inferred from the URLs alone, each for its own host. A rule must
    join `min_support` pages, with at most `max_false_share` false merges for each. With labels it
    is for every host if hosts of `min_hosts` domains support it. The other arguments are as for
    `score`; `top` limits what is printed, and not the rules.

    >>> urls = [f"example.com/{page}{ending}" for page in "abc" for ending in ("", ".html")]
    >>> learn(pl.DataFrame({"url": urls})).rules.select("kind", "what", "host", "pages").rows()
    [('ending', '.html', 'example.com', 3)]
    """
    check_top(top)
    bounds, old = Bounds(min_support, max_false_share, min_hosts), Profile.load(profile)
    urls, corpus = UrlColumn(source, column, read, Base(base, base_column), label), Corpus(old)
    if label is None:
        for batch in urls:
            corpus.add(batch)
            stretch(progress, 0, 0.3)(urls.share_read)
        outcomes = infer(corpus, replace(bounds, min_hosts=None), stretch(progress, 0.3, 1))
        score = counts = stock = pl.DataFrame()
    else:
        labelled = Labelled(urls, max_paths, top, stretch(progress, 0, 0.2))
        for batch in labelled.pairs():
            corpus.add(batch)
        score = _rehearse(corpus, labelled, bounds, stretch(progress, 0.2, 0.6))
        outcomes = Search(Trials(corpus, Labels()), old, bounds).run(stretch(progress, 0.6, 1))
        counts, stock = labelled.counts, labelled.stock

    new = extended(old, outcomes)
    pages = {"pages_before": corpus.rows["key"].n_unique(), "pages_after": corpus.count_pages(new)}
    frames = rule_file.frame(outcomes), pl.DataFrame([pages]), score, counts, stock
    return Learned(old, new, label is None, *frames, urls.notes, outcomes, _source_of(profile), top)


def _rehearse(
    corpus: Corpus, labelled: Labelled, bounds: Bounds, progress: Progress
) -> pl.DataFrame:
    """The score, on some pages, of the rules that the others teach."""
    unseen, old = corpus.held_out(), corpus.base
    rules = Search(Trials(corpus, Labels(), unseen), old, bounds).run(progress)
    held_out = Spool(part.filter(among(part["page"], unseen)) for part in labelled)
    sides = {"before": old, "after": extended(old, rules)}
    return pl.concat(Agreement(held_out, each).summary(name) for name, each in sides.items())


def _source_of(profile: ProfileLike) -> str | Path | None:
    if isinstance(profile, Profile):
        is_built_in = profile.name in BUILT_IN and profile == Profile.load(profile.name)
        return profile.name if is_built_in else None
    name = os.fspath(profile)
    return name if name in BUILT_IN else Path(name).expanduser().resolve()
