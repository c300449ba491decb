"""Site lists: match a column of URLs against block or allow lists as typed or published."""

import os
import pickle
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.definition.matching import ENTRY_SHIFT, HAS_SEGMENTS, HOST_ALONE
from urlnorm_df.errors import masked, redact
from urlnorm_df.kernel.tasks import Task, match_task
from urlnorm_df.polars import task_column
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike, RuleSet, rules_of
from urlnorm_df.sites.entries import matching_rules, read_entries
from urlnorm_df.sites.files import as_lines, read_list
from urlnorm_df.sites.shorteners import SHORTENERS
from urlnorm_df.syntax import hosts

MATCH_COLUMN = "site_match"
_SHOWN_REJECTIONS = 3


class SiteList:
    """A list of hosts, paths, URLs and apps, from a column or from a file.

    Entries that cannot be used are listed in `rejected`, with one warning; with `strict` they
    raise ValueError instead. `column` picks the entries out of a file that is a table.
    Lines of Adblock lists and hosts files are entries too.

    With `aliases`, an entry also stands for the host that the profile gives it. With `wrappers`,
    a URL whose page has no entry is matched by the wrappers that it came in.

    >>> blocked = SiteList(["youtube.com", "medium.com/@someone"])
    >>> urls = ["https://m.youtube.com/watch?v=1", "medium.com/@someone/1", "medium.com/@other"]
    >>> pl.DataFrame({"url": urls}).select(blocked.match("url"))["site_match"].to_list()
    ['youtube.com', 'medium.com/@someone', None]
    """

    profile: Profile
    # Each unusable entry: its `position` among the entries from 1, the `entry` and `reason`.
    rejected: pl.DataFrame
    _file: str | os.PathLike[str] | None = None

    def __init__(
        self,
        entries: object,
        *,
        profile: ProfileLike = DEFAULT_PROFILE,
        column: str | None = None,
        strict: bool = False,
        aliases: bool = False,
        wrappers: bool = False,
    ) -> None:
        if isinstance(entries, str | os.PathLike):
            self._file = entries
            lines = read_list(entries, column)
        elif column is not None:
            raise ValueError("column picks from a file; with a column of entries, leave it out")
        else:
            values = sorted(entries, key=str) if isinstance(entries, set | frozenset) else entries
            lines = as_lines(values)
        self._load(lines, Profile.load(profile), aliases, wrappers)
        if len(self.rejected):
            if strict:
                raise ValueError(self._rejections())
            warnings.warn(f"{self._rejections()}; see .rejected", stacklevel=2)

    @classmethod
    def shorteners(
        cls, *, profile: ProfileLike = DEFAULT_PROFILE, wrappers: bool = False
    ) -> "SiteList":
        """The built-in list of link shorteners.

        >>> SiteList.shorteners().match_arrow(["https://bit.ly/3x", "example.com"]).to_pylist()
        ['bit.ly', None]
        """
        return cls(SHORTENERS, profile=profile, wrappers=wrappers)

    def _load(
        self, lines: pa.Array, profile: Profile, aliases: bool = False, wrappers: bool = False
    ) -> None:
        self.profile, self._aliases, self._wrappers = profile, bool(aliases), bool(wrappers)
        self._rules = matching_rules(rules_of(profile))
        self._lines = lines
        self._index, self.rejected = read_entries(self._lines, self._rules, self._aliases)

    def match(self, column: str | pl.Expr, *, threads: int | None = None) -> pl.Expr:
        """The most specific entry as it was typed, or null: a String column named `site_match`."""
        return task_column(column, partial(SiteList._task, self), MATCH_COLUMN, threads)

    def match_arrow(self, values: object, *, threads: int | None = None) -> pa.ChunkedArray:
        """`match` for what `normalize` takes."""
        return run_task(as_chunks(values), self._task(), checked_threads(threads))[0]

    @cached_property
    def fingerprint(self) -> str:
        """16 hex digits that change when the entries in use, the options or the profile do."""
        import hashlib

        # Stored receipts hold fingerprints, so a list with none of these keeps its own.
        extras = (self._aliases, self._wrappers, sorted(self._nodes_that_texts_do_not_tell()))
        text = repr((self.profile.fingerprint, self._in_use, *extras * any(extras)))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def _in_use(self) -> list[str]:
        numbers = sorted(value >> ENTRY_SHIFT for value in self._index.nodes.values())
        return [self._index.texts[number - 1] for number in numbers if number]

    def _nodes_that_texts_do_not_tell(self) -> Iterator[tuple[str, int]]:
        """Hosts that stand alone, keep their `www.`, or have paths that match in another form."""
        for node, value in self._index.nodes.items():
            if "/" not in node and (
                value & HOST_ALONE
                or (node[:4] == "www." and hosts.without_www(node) != node)
                or (value & HAS_SEGMENTS and _respells_paths(node, self._rules))
            ):
                yield node, value & HOST_ALONE

    def _task(self) -> Task:
        return match_task(self._index, self._rules, self._wrappers)

    def _rejections(self) -> str:
        shown = self.rejected.head(_SHOWN_REJECTIONS).iter_rows()
        examples = "; ".join(
            f"entry {at}, '{redact(text or '')}': {masked(why)}" for at, text, why in shown
        )
        return f"{len(self.rejected):,} of the site list's entries cannot be used ({examples})"

    def __len__(self) -> int:
        """How many entries are in use. Those that mean the same count once."""
        return len(set(self._in_use))

    def __repr__(self) -> str:
        return f"<SiteList of {len(self):,} entries, {len(self.rejected):,} rejected>"

    def __reduce__(self) -> tuple[Any, ...]:
        state = (self._lines, self.profile, self.rejected, self._aliases, self._wrappers)
        return _unpickle, (pickle.dumps(state),)


def file_of(sites: SiteList) -> str | os.PathLike[str] | None:
    """The file that a list was read from, if it was."""
    return sites._file


def under_profile(sites: SiteList, profile: Profile) -> SiteList:
    """The same entries and options, read by other rules."""
    other = object.__new__(SiteList)
    other._load(sites._lines, profile, sites._aliases, sites._wrappers)
    return other


def _respells_paths(host: str, rules: RuleSet) -> bool:
    """Whether it has accounts in any case, or a rewrite to another of its own paths."""
    *_, desktop = host, *(renamed for _, renamed in rules.alias_steps(host))
    rewrites = (found.rule for found in rules.find(rules.rewrites, host, desktop))
    return any(found.rule.lowercase for found in rules.find_sites(desktop)) or any(
        not rule.to_host and (rule.to_path or rule.drop_segments) for rule in rewrites
    )


@lru_cache(2)
def _unpickle(packed: bytes) -> SiteList:
    """Cached, so that a worker that is sent a list with every task builds it once."""
    lines, profile, rejected, *options = pickle.loads(packed)
    sites = object.__new__(SiteList)
    sites._load(as_lines(lines), profile, *options)
    sites.rejected = rejected
    return sites
