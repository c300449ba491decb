"""dedupe: one row of each key, in any kind of frame. Polars finds the rows for all of them."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks, key_columns
from urlnorm_df.duplicates.choice import Choice, Keep
from urlnorm_df.duplicates.earlier import earlier_keys
from urlnorm_df.duplicates.rows import as_polars, comparable, filtered
from urlnorm_df.frames import Frame, check_names, from_pandas, is_pandas, not_a_frame
from urlnorm_df.polars import one_key, require_text
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike


def dedupe(
    frame: Frame,
    column: str,
    *,
    on: str = "n1url",
    keep: Keep = "first",
    by: str | None = None,
    count: str | None = None,
    against: object = None,
    against_column: str | None = None,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
) -> Frame:
    """A frame of the same kind with one row of each key, in order. Rows without a key all stay.

    `keep` is "first" or "last", or "max" or "min" of the column `by`, where a missing value loses
    and the first of equals wins. `count` names a new column for each key's number of rows.

    `against` also drops the rows whose key it holds. It is a column of keys, or a path or a frame
    with them in `against_column`, by default `on`. ValueError if it tells of other rules.

    >>> frame = pl.DataFrame({"url": ["a.jp/x", "-", "https://a.jp/x?utm_source=y", "-"]})
    >>> dedupe(frame, "url", count="copies").rows()
    [('a.jp/x', 2), ('-', 1), ('-', 1)]
    """
    choice = Choice.check(on, keep, by, count, profile, strict, threads, private_domains)
    names = _column_names(frame)
    for name in [column] if by is None else [column, by]:
        check_names(names, name, [])
    choice.check_count(names)
    if against is None and against_column is not None:
        raise ValueError("against_column needs against")
    earlier = None if against is None else earlier_keys(against, against_column, choice)

    if isinstance(frame, pl.LazyFrame):
        return _in_polars(frame, column, choice, earlier)
    if isinstance(frame, pl.DataFrame):
        return _in_polars(frame.lazy(), column, choice, earlier).collect()
    if isinstance(frame, pa.RecordBatchReader):
        return _in_arrow(frame.read_all(), column, choice, earlier).to_reader()
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return _in_arrow(frame, column, choice, earlier)
    return _in_pandas(frame, column, choice, earlier)


def _column_names(frame: Any) -> list[str]:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.collect_schema().names()
    if isinstance(frame, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return list(frame.schema.names)
    if is_pandas(frame):
        return list(frame.columns)
    raise not_a_frame(frame)


def _in_polars(
    frame: pl.LazyFrame, column: str, choice: Choice, earlier: pl.LazyFrame | None
) -> pl.LazyFrame:
    schema = frame.collect_schema()
    require_text(column, schema[column])
    # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
    places = {name: pl.nth(place) for place, name in enumerate(schema)}
    by = None if choice.by is None else comparable(places[choice.by], choice.by, schema[choice.by])
    return _chosen(frame, one_key(places[column], choice.options), by, choice, earlier)


def _chosen(
    frame: pl.LazyFrame,
    keys: pl.Expr,
    by: pl.Expr | None,
    choice: Choice,
    earlier: pl.LazyFrame | None,
) -> pl.LazyFrame:
    """The frame is read once: a plan need not give its rows in the same order twice."""
    unused = "_" * max(map(len, [*frame.collect_schema(), choice.count or ""]))
    key, stays = pl.col(f"{unused}key"), pl.col(f"{unused}stays")
    rows = frame.with_columns(keys.alias(f"{unused}key"))
    if earlier is not None:
        rows = rows.join(earlier, left_on=key, right_on="key", how="anti", maintain_order="left")

    if by is None:
        is_best = key.is_first_distinct() if choice.keep == "first" else key.is_last_distinct()
    else:
        is_best = by.rank("ordinal", descending=choice.keep == "max").over(key) == 1
        is_best = is_best.fill_null(by.is_null().all().over(key) & key.is_first_distinct())
    added = [(key.is_null() | is_best).alias(f"{unused}stays")]
    if choice.count is not None:
        copies = pl.when(key.is_null()).then(1).otherwise(pl.len().over(key))
        added.append(copies.cast(pl.Int64).alias(choice.count))
    return rows.with_columns(added).filter(stays).drop(f"{unused}key", f"{unused}stays")


def _kept_rows(urls: object, by: Any, choice: Choice, earlier: pl.LazyFrame | None) -> Any:
    """The `row` number of each row that stays, and its `copies` if they are counted."""
    (keys,) = key_columns(as_chunks(urls), choice.options)
    rows, values = pl.DataFrame({"key": pl.Series(keys)}).with_row_index("row"), None
    if choice.by is not None:
        rows = rows.with_columns(by=as_polars(by, repr(choice.by)))
        values = comparable(pl.col("by"), choice.by, rows.schema["by"])
    choice = replace(choice, count=None if choice.count is None else "copies")
    return _chosen(rows.lazy(), pl.col("key"), values, choice, earlier).drop("key").collect()


def _in_arrow(rows: Any, column: str, choice: Choice, earlier: pl.LazyFrame | None) -> Any:
    """`rows` is a pyarrow Table or RecordBatch."""
    by = None if choice.by is None else pa.table(rows)[choice.by]
    if by is not None and getattr(by.type, "ordered", False):
        codes = [chunk.indices for chunk in by.unify_dictionaries().chunks]
        by = pa.chunked_array(codes, by.type.index_type)
    kept = _kept_rows(rows[column], by, choice, earlier)
    stays = pl.repeat(False, len(rows), eager=True).scatter(kept["row"], True).to_arrow()
    if isinstance(rows, pa.RecordBatch):
        rows = filtered(rows, stays)
    else:
        batches = rows.to_batches()
        ends = accumulate(map(len, batches))
        pieces = (filtered(b, stays[e - len(b) : e]) for b, e in zip(batches, ends, strict=True))
        rows = pa.Table.from_batches(pieces, rows.schema)
    if choice.count is None:
        return rows
    return rows.append_column(choice.count, kept["copies"].to_arrow())


def _in_pandas(frame: Any, column: str, choice: Choice, earlier: pl.LazyFrame | None) -> Any:
    by = None
    if choice.by is not None:
        values = frame[choice.by]
        if values.dtype.name == "category" and not values.cat.ordered:
            values = values.cat.reorder_categories(values.cat.categories.sort_values())
        # Codes in pandas' own order, which an ordered category has and Arrow would not keep.
        codes, _ = values.factorize(sort=True)
        by = pa.array(codes, mask=(codes < 0) | values.ne(values).to_numpy(bool, na_value=True))
    kept = _kept_rows(from_pandas(frame[column]), by, choice, earlier)
    rows = frame.take(kept["row"].to_numpy())
    if choice.count is not None:
        rows[choice.count] = kept["copies"].to_numpy()
    return rows
