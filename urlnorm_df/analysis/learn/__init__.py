"""Rules learned from labelled URLs.

`edits` finds what differs within a page, `proposals` makes rules of that, `trials` tells what a
rule would do, and `search` decides. No site and no word of any profile stands here.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from urlnorm_df.analysis.display import Result, Section, records
from urlnorm_df.analysis.labels import MAX_PATHS, Labelled, Progress, stretch
from urlnorm_df.analysis.learn import rule_file
from urlnorm_df.analysis.learn.rule import Rule, extended
from urlnorm_df.analysis.learn.search import Bounds, Search
from urlnorm_df.analysis.learn.trials import Corpus, Outcome, Trials
from urlnorm_df.analysis.score import Agreement
from urlnorm_df.analysis.source import FrameOrPath, UrlColumn, check_top
from urlnorm_df.analysis.tally import Spool, among
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions
from urlnorm_df.rules import BUILT_IN, DEFAULT_PROFILE, Profile, ProfileLike
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.places import PlaceLike, locate
from urlnorm_df.storage.publishing import publish

MIN_SUPPORT = 3
MAX_FALSE_SHARE = 0.02
MIN_HOSTS = 5

_RULES: dict[str, Any] = {
    **dict.fromkeys(("kind", "what", "host"), pl.String),
    **dict.fromkeys(("pages", "hosts", "false_merges"), pl.Int64),
    "example": pl.List(pl.String),
    "toml": pl.String,
}


@dataclass(frozen=True, repr=False, eq=False)
class Learned(Result):
    """What `learn` found; docs/learning.md lists the frames' columns. Print it to read them all."""

    old: Profile
    profile: Profile
    rules: pl.DataFrame
    score: pl.DataFrame
    labels: pl.DataFrame
    stock_labels: pl.DataFrame
    notes: tuple[str, ...]
    _outcomes: Mapping[Rule, Outcome]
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
            return rule_file.standing_alone(self.profile, self._outcomes)
        extends = str(self._extends)
        if folder and isinstance(self._extends, Path):
            with suppress(ValueError):  # No path leads to another drive.
                extends = Path(os.path.relpath(extends, folder)).as_posix()
                extends = "./" * (Path(extends).suffix != ".toml") + extends
        return rule_file.extending(extends, self._outcomes)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "old": {"profile": self.old.name, "fingerprint": self.old.fingerprint},
            "fingerprint": self.profile.fingerprint,
            "labels": self.labels.row(0, named=True),
            **{name: records(getattr(self, name)) for name in ("score", "rules", "stock_labels")},
            "toml": self.toml,
        }

    def _sections(self) -> list[Section]:
        shown = self.rules.drop("example", "toml").head(self._top)
        more = f" (the top {shown.height:,} of {self.rules.height:,})" * (
            self.rules.height > self._top
        )
        return [
            Section(
                f"Rules to add to {self.old.name}{more}",
                shown if len(shown) else rule_file.NO_RULES,
            ),
            Section("Score on pages that were held out", self.score),
            Section("Labels", self.labels),
            Section("Stock labels, which were set aside", self.stock_labels),
        ]


def learn(
    source: FrameOrPath,
    column: str | None = None,
    *,
    label: str,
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
    """Find the rules that `profile` lacks, if rows with equal `label`s are one page.

    A rule must join `min_support` pages, with at most `max_false_share` false merges for each.
    It is for every host only if hosts of `min_hosts` domains support it. The other arguments are
    as for `score`; `top` limits what is printed, and not the rules.

    >>> urls = [f"example.com/{page}{query}" for page in "abc" for query in ("", "?print=1")]
    >>> learned = learn(pl.DataFrame({"url": urls, "title": list("AABBCC")}), label="title")
    >>> learned.rules.select("kind", "what", "host", "pages").rows()
    [('parameter value', 'print=1', 'example.com', 3)]
    """
    check_top(top)
    bounds, old = Bounds(min_support, max_false_share, min_hosts), Profile.load(profile)
    urls = UrlColumn(source, column, read, Base(base, base_column), label)
    labelled = Labelled(urls, max_paths, top, stretch(progress, 0, 0.2))
    corpus = Corpus(labelled, old)

    # The search runs twice: without some pages, to be scored on them, and then with all.
    unseen = corpus.held_out()
    rehearsed = Search(Trials(corpus, unseen), old, bounds).run(stretch(progress, 0.2, 0.6))
    held_out = Spool(part.filter(among(part["page"], unseen)) for part in labelled)
    sides = {"before": old, "after": extended(old, rehearsed)}
    score = pl.concat(Agreement(held_out, each).summary(name) for name, each in sides.items())
    outcomes = Search(Trials(corpus), old, bounds).run(stretch(progress, 0.6, 1))

    return Learned(
        old,
        extended(old, outcomes),
        _frame(outcomes),
        score,
        labelled.counts,
        labelled.stock,
        urls.notes,
        outcomes,
        _source_of(profile),
        top,
    )


def _frame(outcomes: Mapping[Rule, Outcome]) -> pl.DataFrame:
    rows = [
        (
            *(rule.edit.kind.value, str(rule.edit), rule.scope),
            *(outcome.pages, len(outcome.joined), outcome.false_merges.total()),
            *(outcome.example, rule_file.entry(rule)),
        )
        for rule, outcome in outcomes.items()
    ]
    rules = pl.DataFrame(rows, _RULES, orient="row")
    return rules.sort("pages", descending=True, maintain_order=True)


def _source_of(profile: ProfileLike) -> str | Path | None:
    if isinstance(profile, Profile):
        is_built_in = profile.name in BUILT_IN and profile == Profile.load(profile.name)
        return profile.name if is_built_in else None
    name = os.fspath(profile)
    return name if name in BUILT_IN else Path(name).expanduser().resolve()
