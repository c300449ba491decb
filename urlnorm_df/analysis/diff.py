"""What a change of profile does to the keys of a column."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from urlnorm_df.analysis.causes import Key, cause
from urlnorm_df.analysis.display import Result, Section, as_text, records
from urlnorm_df.analysis.source import Source, UrlColumn, check_top
from urlnorm_df.analysis.tally import Leaders, Tally, among, compact, count
from urlnorm_df.formats import PlaceLike, ReadOptions, WriteOptions, write_batches
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile, ProfileLike

KEY_COLUMNS = ("old_n1url", "new_n1url", "old_n2url", "new_n2url")
# Of each kind of change, this many of the commonest are explained, to find unlike examples.
EXPLAINED = 100
# A merge or a split shows this many of its keys.
SHOWN_MEMBERS = 3

_LEVELS: dict[str, Key] = {"page": "n1url", "site": "n2url"}
_OLD, _NEW = pl.col("old"), pl.col("new")
_CHANGES = {
    "changed": _OLD != _NEW,
    "gained": _OLD.is_null() & _NEW.is_not_null(),
    "lost": _OLD.is_not_null() & _NEW.is_null(),
}
_EXAMPLES = {
    **dict.fromkeys(("level", "change"), pl.String),
    "rows": pl.Int64,
    **dict.fromkeys(("url", "old", "new", "rule"), pl.String),
}


@dataclass(frozen=True, repr=False, eq=False)
class Diff(Result):
    """The frames of `diff`; docs/analysis.md lists their columns. Print it to read them all."""

    old: Profile
    new: Profile
    summary: pl.DataFrame
    examples: pl.DataFrame
    merges: pl.DataFrame
    splits: pl.DataFrame
    notes: tuple[str, ...]
    _moves: Tally
    # For each level, the sorted hashes of the old keys that have more than one outcome.
    _forks: tuple[pl.Series, ...]

    @cached_property
    def key_table(self) -> pl.DataFrame:
        """Each old key beside each new key that its rows get, changed or not, all in memory."""
        return pl.concat(self._key_table_parts()).sort(KEY_COLUMNS, nulls_last=True)

    def write_key_table(
        self,
        destination: PlaceLike,
        *,
        format: str | None = None,
        excel: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Write `key_table` a part at a time, unsorted. The format follows the name by default."""
        tables = (part.to_arrow() for part in self._key_table_parts())
        first = next(tables)
        batches = (batch for table in chain([first], tables) for batch in table.to_batches())
        options = WriteOptions(format=format, excel=excel, overwrite=overwrite)
        footer = {
            "urlnorm.old_fingerprint": self.old.fingerprint,
            "urlnorm.new_fingerprint": self.new.fingerprint,
        }
        write_batches(destination, first.schema, batches, options, footer=footer.copy)

    def _key_table_parts(self) -> Iterator[pl.DataFrame]:
        has_keys = pl.col("old_n1url").is_not_null() | pl.col("new_n1url").is_not_null()
        for moves in self._moves:
            part = moves.filter(has_keys).select(*KEY_COLUMNS, "rows").sort(KEY_COLUMNS[:2])
            pages, sites = part["old_n1url"], part["old_n2url"]
            on_two_sites = pages.is_duplicated() & pages.is_not_null()
            yield part.with_columns(
                page_forks=among(pages.hash(), self._forks[0]) | on_two_sites,
                site_forks=among(sites.hash(), self._forks[1]),
            )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON, without the key table."""
        tables = ("summary", "examples", "merges", "splits")
        return {
            "old": {"profile": self.old.name, "fingerprint": self.old.fingerprint},
            "new": {"profile": self.new.name, "fingerprint": self.new.fingerprint},
            **{name: records(getattr(self, name)) for name in tables},
        }

    def _sections(self) -> list[Section]:
        return [
            Section(f"From {self.old.name} (old) to {self.new.name} (new)", self.summary),
            Section("Examples of keys that change", self.examples),
            Section("Merges: several old keys get one new key", self.merges),
            Section("Splits: one old key becomes several", self.splits),
        ]


def diff(
    source: Source,
    column: str | None = None,
    *,
    profile: ProfileLike = "standard",
    against: ProfileLike,
    top: int = 10,
    read: ReadOptions | None = None,
) -> Diff:
    """What changes when the keys of `profile` (old) give way to those of `against` (new).

    `source` is a Polars DataFrame or LazyFrame, a pyarrow Table, or a file, glob or folder.
    It is read once. `column` is by default `url`, or a file's only column of URLs. Each ranking
    holds `top` pages and `top` sites at most; the summary and the key table count everything.

    >>> log = pl.DataFrame({"url": ["http://example.com/a#one", "http://example.com/a#two"]})
    >>> moved = diff(log, profile="momentum", against="standard")
    >>> moved.merges.select("level", "new", "keys").rows()
    [('page', 'http://example.com/a/', 2)]
    """
    check_top(top)
    old, new = Profile.load(profile), Profile.load(against)
    # `momentum` puts a few odd spellings of one page on different sites.
    moves = Tally(*KEY_COLUMNS[:2], then=KEY_COLUMNS[2:], least=["url"])
    urls = UrlColumn(source, column, read)
    for batch in urls:
        batch = with_keys(batch, "url", prefix="old_", profile=old)
        moves.add(with_keys(batch, "url", prefix="new_", profile=new))

    # A pair of pages is in one part of `moves`, but a pair of sites may be in all of them.
    pages, sites = _Pairs(moves, "n1url"), Tally("old", "new", least=["url"])
    for part in _Pairs(moves, "n2url"):
        sites.add(part)
    levels = [
        _Level("page", old, new, top).compare(pages),
        _Level("site", old, new, top).compare(sites),
    ]
    *frames, forks = zip(*levels, strict=True)
    summary, examples, merges, splits = map(pl.concat, frames)
    return Diff(old, new, summary, examples, merges, splits, urls.notes, moves, forks)


@dataclass
class _Pairs:
    """One key's columns of the moves, as `old` and `new`. It can be read more than once."""

    moves: Tally
    key: Key

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for part in self.moves:
            pairs = part.select("rows", "url", old=f"old_{self.key}", new=f"new_{self.key}")
            if pairs.select("old", "new").hash_rows().n_unique() < pairs.height:
                merged = pairs.group_by("old", "new").agg(pl.col("rows").sum(), pl.col("url").min())
                pairs = merged.select(pairs.columns)
            yield pairs


class _Findings(NamedTuple):
    summary: pl.DataFrame
    examples: pl.DataFrame
    merges: pl.DataFrame
    splits: pl.DataFrame
    forks: pl.Series


@dataclass
class _Level:
    """The comparison of the page keys, or of the site keys."""

    name: str
    old: Profile
    new: Profile
    top: int

    def compare(self, pairs: Iterable[pl.DataFrame]) -> _Findings:
        totals = Counter(dict.fromkeys(("rows", *_CHANGES), 0))
        changes = {
            change: Leaders(max(EXPLAINED, self.top), ["rows"], ["shuffled"]) for change in _CHANGES
        }
        by_side = {"old": Tally("old"), "new": Tally("new")}
        for part in pairs:
            totals["rows"] += int(part["rows"].sum())
            for change, test in _CHANGES.items():
                changed = part.filter(test)
                totals[change] += int(changed["rows"].sum())
                # Ties by name would take every example from one host.
                changes[change].add(changed.with_columns(shuffled=pl.col("url").hash()))
            for side, other in (("old", "new"), ("new", "old")):
                has_key = pl.col(other).is_not_null()
                counts = part.drop_nulls(side).select(
                    side, pairs=count(1), keys=has_key.cast(pl.Int64), rows=pl.col("rows") * has_key
                )
                by_side[side].add(counts)

        old_keys, splits = self._groups(by_side["old"], "old")
        new_keys, merges = self._groups(by_side["new"], "new")
        forks = (part.filter(pl.col("pairs") > 1)["old"].hash() for part in by_side["old"])
        summary = {
            "level": self.name,
            "rows": totals["rows"],
            **{f"rows_{change}": totals[change] for change in _CHANGES},
            "old_keys": old_keys,
            "new_keys": new_keys,
            "merges": merges.seen,
            "splits": splits.seen,
        }
        return _Findings(
            pl.DataFrame([summary]),
            self._examples(changes),
            self._with_members(merges.frame, pairs, "new", "old"),
            self._with_members(splits.frame, pairs, "old", "new"),
            pl.concat(forks).sort(),
        )

    def _cause(self, url: bytes) -> str:
        return cause(url, _LEVELS[self.name], self.old, self.new)

    def _groups(self, keys: Tally, side: str) -> tuple[int, Leaders]:
        """How many keys this side has, and those that stand for several of the other side's."""
        total, groups = 0, Leaders(self.top, ["keys", "rows"], [side])
        for part in keys:
            total += part.height
            groups.add(part.filter(pl.col("keys") > 1))
        return total, groups

    def _examples(self, changes: dict[str, Leaders]) -> pl.DataFrame:
        """The commonest change that each rule makes, then the next of each, and so on."""
        rows = [
            (self.name, change, rows, as_text(url), old, new, self._cause(url))
            for change, leaders in changes.items()
            for rows, url, old, new in leaders.frame.select("rows", "url", "old", "new").rows()
        ]
        examples = pl.DataFrame(rows, schema=_EXAMPLES, orient="row")
        turn = pl.int_range(pl.len()).over("rule")
        return examples.sort(turn, "rows", "url", descending=[False, True, False]).head(self.top)

    def _with_members(
        self, groups: pl.DataFrame, pairs: Iterable[pl.DataFrame], side: str, other: str
    ) -> pl.DataFrame:
        """Each group with its commonest keys on the other side, and a URL whose key changed."""
        members = _members(groups[side], pairs, other)
        rows = []
        for key, keys, total in groups.select(side, "keys", "rows").rows():
            shown = members[key,]
            url = shown.filter(_OLD != _NEW)["url"][0]
            others = shown[other].to_list()
            rows.append((self.name, key, keys, total, others, as_text(url), self._cause(url)))
        schema: dict[str, Any] = {
            **dict.fromkeys(("level", side), pl.String),
            **dict.fromkeys(("keys", "rows"), pl.Int64),
            other: pl.List(pl.String),
            **dict.fromkeys(("url", "rule"), pl.String),
        }
        return pl.DataFrame(rows, schema=schema, orient="row")


def _members(
    keys: pl.Series, pairs: Iterable[pl.DataFrame], other: str
) -> dict[tuple[Any, ...], pl.DataFrame]:
    """The commonest pairs that each of these keys is in."""

    def commonest(members: pl.DataFrame) -> pl.DataFrame:
        ranked = members.sort("rows", other, descending=[True, False])
        return compact(ranked.group_by(keys.name, maintain_order=True).head(SHOWN_MEMBERS))

    if keys.is_empty():
        return {}
    is_member = pl.col(keys.name).is_in(keys.implode()) & pl.col(other).is_not_null()
    found = pl.concat(commonest(part.filter(is_member)) for part in pairs)
    return commonest(found).partition_by(keys.name, as_dict=True)
