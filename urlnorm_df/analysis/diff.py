"""What a change of profile does to the keys of a column."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from urlnorm_df.analysis.causes import Key, cause
from urlnorm_df.analysis.display import Result, Section, as_text, records
from urlnorm_df.analysis.ranking import HashedLeaders, Leaders, compact
from urlnorm_df.analysis.sampling import typical_urls
from urlnorm_df.analysis.source import FrameOrPath, UrlColumn, check_top
from urlnorm_df.analysis.tally import Spool, Tally, among, count, grouped
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions, WriteOptions, write_batches
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike
from urlnorm_df.storage.places import PlaceLike

KEY_COLUMNS = ("old_n1url", "new_n1url", "old_n2url", "new_n2url")
# Of each kind of change, this many of the commonest are explained, to find unlike examples.
EXPLAINED = 100
# A merge or a split shows this many of its keys.
SHOWN_MEMBERS = 3

_LEVELS: dict[str, Key] = {"page": "n1url", "site": "n2url"}
_SIDES = "old", "new"
_OLD, _NEW = pl.col("old"), pl.col("new")
_PAIR = pl.struct(_OLD, _NEW).hash()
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
    """The frames of `diff`; the manual lists their columns. Print it to read them all."""

    old: Profile
    new: Profile
    summary: pl.DataFrame
    examples: pl.DataFrame
    merges: pl.DataFrame
    splits: pl.DataFrame
    notes: tuple[str, ...]
    _urls: Spool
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
        """From the URLs again: the table is grouped by the keys' text, and not by hashes."""
        # `momentum` puts a few odd spellings of one page on different sites.
        moves = Tally(*KEY_COLUMNS[:2], then=KEY_COLUMNS[2:], least=["page", "site"])
        has_keys = pl.col("old_n1url").is_not_null() | pl.col("new_n1url").is_not_null()
        for urls in self._urls:
            keys = ["n1url", "n2url", "n1hash", "n2hash"]
            urls = with_keys(urls.select("url"), "url", keys=keys, prefix="old_", profile=self.old)
            urls = with_keys(urls, "url", prefix="new_", profile=self.new).filter(has_keys)
            moves.add(
                urls.select(*KEY_COLUMNS, rows=count(1), page="old_n1hash", site="old_n2hash")
            )
        for part in moves:
            part = part.sort(KEY_COLUMNS[:2])
            on_two_sites = part["page"].is_duplicated() & part["page"].is_not_null()
            yield part.drop("page", "site").with_columns(
                page_forks=among(part["page"], self._forks[0]) | on_two_sites,
                site_forks=among(part["site"], self._forks[1]),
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
    source: FrameOrPath,
    column: str | None = None,
    *,
    profile: ProfileLike = DEFAULT_PROFILE,
    against: ProfileLike,
    top: int = 10,
    read: ReadOptions | None = None,
    base: str | None = None,
    base_column: str | None = None,
) -> Diff:
    """What changes when the keys of `profile` (old) give way to those of `against` (new).

    `source` is any frame that `with_keys` takes, or a file, glob or folder.
    It is read once. `column` is by default `url`, or a file's only column of URLs. Each ranking
    holds `top` pages and `top` sites at most; the summary and the key table count everything.
    Paths and links are resolved against the URL `base`, or against `base_column`.

    >>> log = pl.DataFrame({"url": ["http://example.com/a#one", "http://example.com/a#two"]})
    >>> moved = diff(log, profile="momentum", against="standard")
    >>> moved.merges.select("level", "new", "keys").rows()
    [('page', 'http://example.com/a/', 2)]
    """
    check_top(top)
    old, new = Profile.load(profile), Profile.load(against)
    pages, sites = (Tally("old", then=["new"], least=["url"]) for _ in _LEVELS)
    urls, kept = UrlColumn(source, column, read, Base(base, base_column)), Spool()
    for batch in urls:
        for prefix, rules in ("old_", old), ("new_", new):
            batch = with_keys(batch, "url", keys=["n1hash", "n2hash"], prefix=prefix, profile=rules)
        kept.add(batch.drop("rows"))
        pages.add(batch.select("rows", "url", old="old_n1hash", new="new_n1hash"))
        sites.add(batch.select("rows", "url", old="old_n2hash", new="new_n2hash"))

    levels = [
        _Level("page", old, new, top, Spool(pages), kept).compare(),
        _Level("site", old, new, top, Spool(sites), kept).compare(),
    ]
    *frames, forks = zip(*levels, strict=True)
    summary, examples, merges, splits = map(pl.concat, frames)
    return Diff(old, new, summary, examples, merges, splits, urls.notes, kept, forks)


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
    # Each pair of hashes once, with its `rows` and its first `url`. An old key is in one frame.
    pairs: Spool
    # Every row's `url`, with the hashes of its keys.
    urls: Spool

    def compare(self) -> _Findings:
        totals = Counter(dict.fromkeys(("rows", *_CHANGES), 0))
        changes = {
            change: Leaders(max(EXPLAINED, self.top), ["rows"], ["shuffled"]) for change in _CHANGES
        }
        splits, merges = (HashedLeaders(self.top, ["keys", "rows"], side) for side in _SIDES)
        new_keys, forks = Tally("new"), []
        for part in self.pairs:
            totals["rows"] += int(part["rows"].sum())
            for change, test in _CHANGES.items():
                changed = part.filter(test)
                totals[change] += int(changed["rows"].sum())
                # Ties by name would take every example from one host.
                changes[change].add(changed.with_columns(shuffled=pl.col("url").hash()))
            old_keys = grouped(_outcomes(part, "old", "new"), "old", pl.all().sum())
            totals["old_keys"] += old_keys.height
            splits.add(old_keys.filter(pl.col("keys") > 1))
            forks.append(old_keys.filter(pl.col("pairs") > 1)["old"])
            new_keys.add(_outcomes(part, "new", "old").drop("pairs"))
        for part in new_keys:
            totals["new_keys"] += part.height
            merges.add(part.filter(pl.col("keys") > 1))

        summary = {
            "level": self.name,
            "rows": totals["rows"],
            **{f"rows_{change}": totals[change] for change in _CHANGES},
            "old_keys": totals["old_keys"],
            "new_keys": totals["new_keys"],
            "merges": merges.seen,
            "splits": splits.seen,
        }
        return _Findings(
            pl.DataFrame([summary]),
            self._examples(changes),
            self._with_members(merges, "new", "old"),
            self._with_members(splits, "old", "new"),
            pl.concat(forks, rechunk=True).sort(),
        )

    def _spelled(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """With the text of the keys, as `old_key` and `new_key`."""
        key = _LEVELS[self.name]
        for side, profile in zip(_SIDES, (self.old, self.new), strict=True):
            pairs = with_keys(pairs, "url", keys=key, profile=profile).rename({key: f"{side}_key"})
        return pairs

    def _cause(self, url: bytes) -> str:
        return cause(url, _LEVELS[self.name], self.old, self.new)

    def _commonest_causes(self, group: pl.Expr, wanted: pl.Series) -> dict[int, tuple[bytes, str]]:
        """For each wanted value of `group`, the rule that moved most rows, and a URL of theirs."""
        hashes = {side: f"{side}_{_LEVELS[self.name].replace('url', 'hash')}" for side in _SIDES}
        rows = (part.select("url", **hashes).filter(_OLD.ne_missing(_NEW)) for part in self.urls)
        rows = (part.select("url", group=group) for part in rows)
        members = Spool(part.filter(pl.col("group").is_in(wanted.implode())) for part in rows)
        found = {}
        for value, urls in typical_urls(members).items():
            rules, votes = {url: self._cause(url) for url in urls}, Counter[str]()
            for url, weight in urls.items():
                votes[rules[url]] += weight
            [(rule, _)] = votes.most_common(1)
            found[value] = next(url for url in urls if rules[url] == rule), rule
        return found

    def _examples(self, changes: dict[str, Leaders]) -> pl.DataFrame:
        """The commonest change that each rule makes, then the next of each, and so on."""
        pairs = pl.concat(
            leaders.frame.with_columns(change=pl.lit(change)) for change, leaders in changes.items()
        )
        rules = pl.Series(map(self._cause, pairs["url"]), dtype=pl.String)
        turn = pl.int_range(pl.len()).over("rule")
        pairs = pairs.with_columns(rule=rules, pair=_PAIR)
        pairs = pairs.sort(turn, "rows", "url", descending=[False, True, False]).head(self.top)
        causes = self._commonest_causes(_PAIR, pairs["pair"])
        shown = self._spelled(pairs).select("change", "rows", "pair", "old_key", "new_key").rows()
        rows = [
            (self.name, change, rows, as_text(causes[pair][0]), old, new, causes[pair][1])
            for change, rows, pair, old, new in shown
        ]
        return pl.DataFrame(rows, schema=_EXAMPLES, orient="row")

    def _with_members(self, groups: HashedLeaders, side: str, other: str) -> pl.DataFrame:
        """Each group with its commonest keys on the other side, and its commonest change."""
        schema: dict[str, Any] = {
            **dict.fromkeys(("level", side), pl.String),
            **dict.fromkeys(("keys", "rows"), pl.Int64),
            other: pl.List(pl.String),
            **dict.fromkeys(("url", "rule"), pl.String),
        }
        if not groups.seen:
            return pl.DataFrame(schema=schema)
        leaders = groups.named(self.pairs, f"{side}_key", self._spelled)
        members, causes = (
            self._members(leaders[side], other),
            self._commonest_causes(pl.col(side), leaders[side]),
        )
        rows = []
        for hashed, key, keys, total in leaders.select(side, f"{side}_key", "keys", "rows").rows():
            others = members[hashed,][f"{other}_key"].to_list()
            url, rule = causes[hashed]
            rows.append((self.name, key, keys, total, others, as_text(url), rule))
        return pl.DataFrame(rows, schema=schema, orient="row")

    def _members(self, keys: pl.Series, other: str) -> dict[tuple[Any, ...], pl.DataFrame]:
        """The commonest pairs that each of these keys is in."""

        def commonest(members: pl.DataFrame) -> pl.DataFrame:
            ranked = members.sort("rows", f"{other}_key", descending=[True, False])
            return compact(ranked.group_by(keys.name, maintain_order=True).head(SHOWN_MEMBERS))

        is_member = pl.col(keys.name).is_in(keys.implode()) & pl.col(other).is_not_null()
        found = pl.concat(commonest(self._spelled(part.filter(is_member))) for part in self.pairs)
        return commonest(found).partition_by(keys.name, as_dict=True)


def _outcomes(pairs: pl.DataFrame, side: str, other: str) -> pl.DataFrame:
    """What each pair adds to the counts of its key on one side."""
    has_key = pl.col(other).is_not_null()
    counts = {"pairs": count(1), "keys": has_key.cast(pl.Int64), "rows": pl.col("rows") * has_key}
    return pairs.select(side, **counts).drop_nulls(side)
