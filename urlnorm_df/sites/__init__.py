"""Site lists: match a column of URLs against block or allow lists as typed or published."""

import hashlib
import pickle
import warnings
from collections import defaultdict
from functools import cached_property, lru_cache, partial
from statistics import mode
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow import as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.errors import FormatError, masked, redact
from urlnorm_df.kernel.tasks import Task, match_task
from urlnorm_df.polars import text_column
from urlnorm_df.rules import BUILT_IN, Profile, ProfileLike, rules_of
from urlnorm_df.sites.entries import Rejected, matching_rules, read_entries
from urlnorm_df.sites.files import File, files_among, read_files, read_values
from urlnorm_df.sites.shorteners import SHORTENERS

# A list stores no keys, so it can use the profile that knows most.
LIST_PROFILE = "web-3"
MATCH_COLUMN, LABEL_COLUMN = "site_match", "site_label"
_SHOWN_REJECTIONS = 3


class SiteList:
    """A list of hosts, paths, URLs, address ranges and apps: from a column, a frame or files.

    Lines of Adblock lists and hosts files are entries too. Those that cannot be used are listed in
    `rejected`, with one warning; with `strict` they raise ValueError instead. In a table, `column`
    holds the entries and `label` their labels. A file without labels is labelled by its name.

    With `aliases`, an entry also stands for the host that the profile gives it. With `wrappers`,
    a URL is also matched by the wrappers that it came in.

    >>> blocked = SiteList(["youtube.com", "twitter.com/ann"])
    >>> urls = ["https://youtu.be/dQw4w9WgXcQ", "x.com/Ann/status/1", "x.com/kim"]
    >>> pl.DataFrame({"url": urls}).select(blocked.match("url"))["site_match"].to_list()
    ['youtube.com', 'twitter.com/ann', None]
    """

    profile: Profile
    # Each unusable entry: its `position` among the entries from 1, the `entry` and `reason`.
    # With several files, also its `list`.
    rejected: pl.DataFrame

    def __init__(
        self,
        entries: object,
        *,
        profile: ProfileLike = LIST_PROFILE,
        column: str | None = None,
        label: str | None = None,
        strict: bool = False,
        aliases: bool = True,
        wrappers: bool = True,
    ) -> None:
        self.profile = Profile.load(profile)
        self._aliases, self._wrappers = bool(aliases), bool(wrappers)
        self._files = files_among(entries) or []
        self._has_labels = bool(self._files or label)
        if self._files:
            lines = read_files(self._files, column, label)
        else:
            lines = read_values(entries, column, label)
        rules = matching_rules(rules_of(self.profile))
        self._index, numbered, rejected, usable_rows = read_entries(
            lines["line"], rules, self._aliases
        )
        for name in "label", "list":
            numbered = numbered.append_column(name, lines[name].take(numbered["row"]))
        self._entries = numbered.drop_columns("row").combine_chunks()
        self.rejected = _described(rejected, lines)
        self._unusable = _without_usable_entries(rejected, usable_rows, lines)
        if len(self.rejected):
            if strict:
                raise ValueError(self._rejections())
            warnings.warn(f"{self._rejections()}; see .rejected", stacklevel=2)

    @classmethod
    def shorteners(
        cls, *, profile: ProfileLike = LIST_PROFILE, wrappers: bool = True
    ) -> "SiteList":
        """The built-in list of link shorteners.

        >>> SiteList.shorteners().match_arrow(["https://bit.ly/3x", "example.com"]).to_pylist()
        ['bit.ly', None]
        """
        return cls(SHORTENERS, profile=profile, wrappers=wrappers)

    def match(self, column: str | pl.Expr, *, threads: int | None = None) -> pl.Expr:
        """The most specific entry as it was typed, or null: a String column named `site_match`."""
        return text_column(column, partial(SiteList.match_arrow, self), MATCH_COLUMN, threads)

    def label(self, column: str | pl.Expr, *, threads: int | None = None) -> pl.Expr:
        """The label of that entry, or null: a String column named `site_label`.

        >>> table = pl.DataFrame({"domain": ["example.com"], "category": ["news"]})
        >>> pl.select(SiteList(table, label="category").label(pl.lit("m.example.com/a"))).item()
        'news'
        """
        require_labels(self)
        return text_column(column, partial(SiteList.label_arrow, self), LABEL_COLUMN, threads)

    def match_arrow(self, values: object, *, threads: int | None = None) -> pa.ChunkedArray:
        """`match` for what `normalize` takes."""
        return matched(self, values, ["entry"], threads)[0]

    def label_arrow(self, values: object, *, threads: int | None = None) -> pa.ChunkedArray:
        """`label` for what `normalize` takes."""
        require_labels(self)
        return matched(self, values, ["label"], threads)[0]

    @cached_property
    def fingerprint(self) -> str:
        """16 hex digits that change when the entries in use, the options or the profile do."""
        return _digest(self.profile.fingerprint, self._aliases, self._wrappers, self._in("entry"))

    def _in(self, column: str) -> list[str | None]:
        return list(self._entries[column][1:].to_pylist())

    def _task(self) -> Task:
        return match_task(self._index, matching_rules(rules_of(self.profile)), self._wrappers)

    def _rejections(self) -> str:
        shown = self.rejected.head(_SHOWN_REJECTIONS).iter_rows()
        examples = "; ".join(
            f"{' of '.join([f'entry {at}', *file])}, '{redact(text or '')}': {masked(why)}"
            for at, text, why, *file in shown
        )
        return f"{len(self.rejected):,} of the site list's entries cannot be used ({examples})"

    def __len__(self) -> int:
        """How many entries are in use. Those that mean the same count once."""
        return len(self._entries["entry"][1:].unique())

    def __repr__(self) -> str:
        return f"<SiteList of {len(self):,} entries, {len(self.rejected):,} rejected>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (pickle.dumps(vars(self)),)


def entry_numbers(sites: SiteList, values: object, threads: int | None) -> list[pa.ChunkedArray]:
    """Of each row's page, and then of its wrappers if they count. 0 is none, and null no URL."""
    return run_task(as_chunks(values), sites._task(), checked_threads(threads))


def of_entries(sites: SiteList, column: str, numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each one's `entry`, `label`, `list` or `specificity`."""
    return sites._entries[column].take(numbers)


def matched(
    sites: SiteList, values: object, columns: list[str], threads: int | None
) -> list[pa.ChunkedArray]:
    """Those columns for the entry of each row's page, or else of its wrappers."""
    numbers, *of_wrappers = entry_numbers(sites, values, threads)
    if of_wrappers:
        numbers = pc.if_else(numbers.cast(pa.bool_()), numbers, *of_wrappers)
    return [of_entries(sites, column, numbers) for column in columns]


def digest_of(sites: SiteList, column: str) -> str:
    """It changes when the entries' `label` or `list` does, which the fingerprint leaves out."""
    return _digest(*sites._in(column))


def files_of(sites: SiteList) -> list[File]:
    return sites._files


def has_labels(sites: SiteList) -> bool:
    return sites._has_labels


def require_labels(sites: SiteList) -> None:
    if not has_labels(sites):
        raise ValueError("this list has no labels: give files, or a table and its label= column")


def require_usable_entries(sites: SiteList) -> None:
    """A file of which nothing can be used is the wrong file, and would let every row past."""
    for name, reason in sites._unusable.items():
        raise FormatError(f"{name or 'a list'}: none of its entries can be used: {reason}")


def profile_for_lists(keys: Profile) -> ProfileLike:
    """Beside keys of this profile. Rules of one's own may know wrappers that no others do."""
    is_built_in = keys.name in BUILT_IN and keys.fingerprint == Profile.load(keys.name).fingerprint
    return LIST_PROFILE if is_built_in else keys


def _described(rejected: list[Rejected], lines: pa.Table) -> pl.DataFrame:
    places = lines.take(pa.array([each.row for each in rejected], pa.int64()))
    columns = {
        "position": places["position"],
        "entry": pa.array([each.text for each in rejected], TEXT),
        "reason": pa.array([each.reason for each in rejected], TEXT),
    }
    if len(lines["list"].unique()) > 1:
        columns["list"] = places["list"]
    return pl.DataFrame({name: pl.Series(column) for name, column in columns.items()})


def _without_usable_entries(
    rejected: list[Rejected], usable_rows: list[int], lines: pa.Table
) -> dict[str | None, str]:
    """Each such file, with its commonest reason."""
    usable = set(lines["list"].take(pa.array(usable_rows, pa.int64())).unique().to_pylist())
    names = lines["list"].take(pa.array([each.row for each in rejected], pa.int64())).to_pylist()
    reasons = defaultdict(list)
    for name, each in zip(names, rejected, strict=True):
        reasons[name].append(each.reason)
    return {name: mode(own) for name, own in reasons.items() if name not in usable}


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@lru_cache(2)
def _unpickle(packed: bytes) -> SiteList:
    """Cached, so that a worker that is sent a list with every task compiles it once."""
    sites = object.__new__(SiteList)
    vars(sites).update(pickle.loads(packed))
    return sites
