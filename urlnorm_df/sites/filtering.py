"""Block and allow lists, and the verdict that they give on each row of any kind of frame."""

import os
from functools import partial
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.apps import with_apps
from urlnorm_df.arrow.columns import in_one_piece
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.errors import OptionError
from urlnorm_df.formats.columns import filtered
from urlnorm_df.frames.kinds import Frame, changed, check_names, column_names
from urlnorm_df.frames.pandas import from_pandas
from urlnorm_df.polars import require_text, threads_for
from urlnorm_df.polars.mapping import map_rows
from urlnorm_df.rules import ProfileLike
from urlnorm_df.sites import (
    LIST_PROFILE,
    MATCH_COLUMN,
    SiteList,
    entry_numbers,
    of_entries,
    require_usable_entries,
)

WHY_DROPPED = pa.schema({MATCH_COLUMN: TEXT, "site_list": TEXT, "drop_reason": TEXT})
_NO_ENTRY = -1
# A blocked wrapper is no part of the page in it, so no entry for that page can outrank it.
_WRAPPER = 1 << 62


class _Found(NamedTuple):
    """What one list has for each row."""

    sites: SiteList
    numbers: pa.ChunkedArray
    specificity: pa.ChunkedArray


class Lists(NamedTuple):
    block: tuple[SiteList, ...]
    allow: tuple[SiteList, ...]

    @classmethod
    def load(cls, block: object, allow: object, **options: Any) -> "Lists":
        """`options` are those of SiteList, for all that is not one yet."""
        if block is None and allow is None:
            raise OptionError("give a list to block, a list to allow, or both")
        if isinstance(allow, list | tuple) and not allow:
            raise OptionError("allow is empty: give None for no list, or SiteList([]) for no rows")
        return cls(_loaded(block, options), _loaded(allow, options))

    def stays(self, urls: object, threads: int | None) -> pa.BooleanArray:
        blocked = _highest([_blocking(sites, urls, threads) for sites in self.block])
        if not self.allow:
            return in_one_piece(pc.equal(blocked, _NO_ENTRY))
        allowed = _highest([_allowing(sites, urls, threads) for sites in self.allow])
        return in_one_piece(pc.greater(allowed, blocked))

    def why_dropped(self, urls: pa.Array, threads: int | None) -> list[pa.Array]:
        """The columns of WHY_DROPPED, for rows that do not stay."""
        found = [_blocking(sites, urls, threads) for sites in self.block]
        highest = _highest(found)
        entry = name = pa.chunked_array([pa.nulls(len(urls), TEXT)])
        for sites, numbers, specificity in reversed(found):
            wins = pc.equal(specificity, highest)
            entry = pc.if_else(wins, of_entries(sites, "entry", numbers), entry)
            name = pc.if_else(wins, of_entries(sites, "list", numbers), name)
        is_url = entry_numbers([*self.block, *self.allow][0], urls, threads)[0].is_valid()
        reason = pc.if_else(is_url, "not_allowed", "not_a_url")
        reason = pc.if_else(entry.is_valid(), "blocked", reason).cast(TEXT)
        return list(map(in_one_piece, (entry, name, reason)))


def _loaded(given: object, options: dict[str, Any]) -> tuple[SiteList, ...]:
    def is_list(each: object) -> bool:
        return not isinstance(each, str | bytes | int | float | os.PathLike | None)

    if given is None or isinstance(given, SiteList):
        return () if given is None else (given,)
    if isinstance(given, list | tuple) and any(map(is_list, given)):
        return tuple(sites for each in given for sites in _loaded(each, options))
    sites = SiteList(given, **options)
    require_usable_entries(sites)
    return (sites,)


def _allowing(sites: SiteList, urls: object, threads: int | None) -> _Found:
    return _on_page(sites, entry_numbers(sites, urls, threads)[0])


def _blocking(sites: SiteList, urls: object, threads: int | None) -> _Found:
    numbers, *of_wrappers = entry_numbers(sites, urls, threads)
    page = _on_page(sites, numbers)
    if not of_wrappers:
        return page
    is_wrapped = of_wrappers[0].cast(pa.bool_()).fill_null(False)
    numbers = pc.if_else(is_wrapped, of_wrappers[0], numbers)
    return _Found(sites, numbers, pc.if_else(is_wrapped, _WRAPPER, page.specificity))


def _on_page(sites: SiteList, numbers: pa.ChunkedArray) -> _Found:
    return _Found(sites, numbers, of_entries(sites, "specificity", numbers).fill_null(_NO_ENTRY))


def _highest(found: list[_Found]) -> pa.ChunkedArray | pa.Scalar:
    return pc.max_element_wise(_NO_ENTRY, *(each.specificity for each in found))


def filter_urls(
    frame: Frame,
    column: str,
    *,
    block: object = None,
    allow: object = None,
    bundle_column: str | None = None,
    os_column: str | None = None,
    profile: ProfileLike = LIST_PROFILE,
    threads: int | None = None,
) -> Frame:
    """A frame of the same kind, with the rows that the lists let through, in order.

    `block` and `allow` each take a SiteList, what makes one under `profile`, or several of those.
    A row goes if a block list matches it. With allow lists, it stays only if one matches its real
    page. Where both match, the more specific entry wins, and on a tie the block. A row that is not
    a URL stays under block lists alone. A row with no page may name an app in `bundle_column`.

    >>> frame = pl.DataFrame({"url": ["a.jp/news/1", "a.jp/ads", "b.jp", "-"]})
    >>> filter_urls(frame, "url", block=["a.jp/ads"], allow=["a.jp"])["url"].to_list()
    ['a.jp/news/1']
    """
    if os_column is not None and bundle_column is None:
        raise ValueError("os_column needs bundle_column")
    names = [column, *(name for name in (bundle_column, os_column) if name is not None)]
    lists = Lists.load(block, allow, profile=profile)
    return changed(frame, lambda rows: _filtered(rows, names, lists, threads))


def _filtered(frame: Any, names: list[str], lists: Lists, threads: int | None) -> Any:
    for name in names:
        check_names(column_names(frame), name, [])
    stays = partial(_stays, lists, checked_threads(threads))

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        schema = frame.collect_schema()
        require_text(names[0], schema[names[0]])
        # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
        places = (pl.nth(schema.names().index(name)) for name in names)
        rows = pl.struct(place.alias(str(number)) for number, place in enumerate(places))
        return frame.filter(map_rows(rows, partial(_stays_in_polars, lists, threads), pl.Boolean()))

    def kept(batch: pa.RecordBatch) -> pa.RecordBatch:
        return filtered(batch, stays(*map(batch.column, names)))

    if isinstance(frame, pa.RecordBatch):
        return kept(frame)
    if isinstance(frame, pa.Table | pa.RecordBatchReader):
        # Judging no rows checks the columns now.
        stays(*(pa.nulls(0, frame.schema.field(name).type) for name in names))
        batches = frame.to_batches() if isinstance(frame, pa.Table) else frame
        return type(frame).from_batches(batches=map(kept, batches), schema=frame.schema)
    return frame.loc[stays(*(from_pandas(frame[name]) for name in names)).to_numpy(False)]


def _stays(lists: Lists, threads: int | None, urls: Any, *app: Any) -> pa.BooleanArray:
    return lists.stays(with_apps(urls, *app) if app else urls, threads)


def _stays_in_polars(lists: Lists, threads: int | None, rows: pl.Series) -> pl.Series:
    columns = rows.struct.unnest().get_columns()
    texts = (c.cast(pl.String) if c.dtype in (pl.Categorical, pl.Enum) else c for c in columns)
    return pl.Series(_stays(lists, threads_for(len(rows), threads), *texts))
