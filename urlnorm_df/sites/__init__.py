"""Site lists: match a column of URLs against block or allow lists as people type them."""

import os
import pickle
import warnings
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.definition.matching import build_index
from urlnorm_df.errors import redact
from urlnorm_df.kernel.tasks import Task, match_task
from urlnorm_df.polars import task_column
from urlnorm_df.rules import Profile, ProfileLike, rules_of
from urlnorm_df.sites.entries import matching_rules, read_entries
from urlnorm_df.sites.files import read_list
from urlnorm_df.sites.shorteners import SHORTENERS

MATCH_COLUMN = "site_match"
_SHOWN_REJECTIONS = 3


class SiteList:
    """A list of hosts, paths, URLs and apps, from a column or from a file.

    Entries that cannot be used are listed in `rejected`, with one warning; with `strict` they
    raise ValueError instead. `column` picks the entries out of a file that is a table.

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
        profile: ProfileLike = "standard",
        column: str | None = None,
        strict: bool = False,
    ) -> None:
        typed: Sequence[str | bytes | None]
        if isinstance(entries, str | os.PathLike):
            self._file = entries
            typed = read_list(entries, column)
        elif column is not None:
            raise ValueError("column picks from a file; with a column of entries, leave it out")
        else:
            values = sorted(entries, key=str) if isinstance(entries, set | frozenset) else entries
            typed = _as_list(values)
        self._load(typed, Profile.load(profile))
        if len(self.rejected):
            if strict:
                raise ValueError(self._rejections())
            warnings.warn(f"{self._rejections()}; see .rejected", stacklevel=2)

    @classmethod
    def shorteners(cls, *, profile: ProfileLike = "standard") -> "SiteList":
        """The built-in list of link shorteners.

        >>> SiteList.shorteners().match_arrow(["https://bit.ly/3x", "example.com"]).to_pylist()
        ['bit.ly', None]
        """
        return cls(SHORTENERS, profile=profile)

    def _load(self, typed: Sequence[str | bytes | None], profile: Profile) -> None:
        self.profile = profile
        self._rules = matching_rules(rules_of(profile))
        usable, self.rejected = read_entries(typed, self._rules)
        self._index = build_index(usable)

    def match(self, column: str | pl.Expr, *, threads: int | None = None) -> pl.Expr:
        """The most specific entry as it was typed, or null: a String column named `site_match`."""
        return task_column(column, partial(SiteList._task, self), MATCH_COLUMN, threads)

    def match_arrow(self, values: object, *, threads: int | None = None) -> pa.ChunkedArray:
        """`match` for what `normalize` takes."""
        return run_task(as_chunks(values), self._task(), checked_threads(threads))[0]

    @cached_property
    def fingerprint(self) -> str:
        """16 hex digits that change when the entries in use, or the profile, do."""
        import hashlib

        text = repr((self.profile.fingerprint, self._index.texts))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _task(self) -> Task:
        return match_task(self._index, self._rules)

    def _rejections(self) -> str:
        shown = self.rejected.head(_SHOWN_REJECTIONS).iter_rows()
        examples = "; ".join(
            f"entry {at}, '{redact(text or '')}': {why}" for at, text, why in shown
        )
        return f"{len(self.rejected):,} of the site list's entries cannot be used ({examples})"

    def __len__(self) -> int:
        """How many entries are in use. Those that mean the same count once."""
        return len(self._index.texts)

    def __repr__(self) -> str:
        return f"<SiteList of {len(self):,} entries, {len(self.rejected):,} rejected>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (pickle.dumps((self._index.texts, self.profile, self.rejected)),)


def file_of(sites: SiteList) -> str | os.PathLike[str] | None:
    """The file that a list was read from, if it was."""
    return sites._file


def _as_list(values: object) -> Sequence[str | bytes | None]:
    if isinstance(values, list | tuple) and set(map(type, values)) == {str}:
        return values
    return [text for chunk in as_chunks(values) for text in chunk.to_pylist()]


@lru_cache(2)
def _unpickle(packed: bytes) -> SiteList:
    """Cached, so that a worker that is sent a list with every task builds it once."""
    texts, profile, rejected = pickle.loads(packed)
    sites = object.__new__(SiteList)
    sites._load(texts, profile)
    sites.rejected = rejected
    return sites
