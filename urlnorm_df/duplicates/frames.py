"""dedupe: one row of each key, in any kind of frame. Polars finds the rows for all of them."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks, key_columns
from urlnorm_df.duplicates.choice import Choice, Keep, Names
from urlnorm_df.duplicates.earlier import earlier_keys
from urlnorm_df.duplicates.ranking import ranks
from urlnorm_df.duplicates.rows import as_polars, identities
from urlnorm_df.formats.columns import filtered
from urlnorm_df.frames.kinds import Frame, changed, check_names, column_names
from urlnorm_df.frames.pandas import as_array, from_pandas
from urlnorm_df.polars import one_key, require_text
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike


def dedupe(
    frame: Frame,
    column: str,
    *,
    on: str = "n1url",
    keep: Keep = "first",
    by: Names = None,
    within: Names = None,
    count: str | None = None,
    against: object = None,
    against_column: str | None = None,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
) -> Frame:
    """A frame of the same kind with one row of each key, in order. Rows without a key all stay.

    `keep` is "first" or "last", or "max" or "min" of the columns `by`, where a missing value loses
    and the first of equals wins. Text there must be numbers or times. Rows are copies only if the
    columns `within` are equal too. `count` names a new column for each row's number of copies.

    `against` also drops the rows whose key it holds. It is a column of keys or URLs, or a path or
    a frame with them in `against_column`. ValueError if it tells of other rules.

    >>> frame = pl.DataFrame({"url": ["a.jp/x", "-", "https://a.jp/x?utm_source=y", "-"]})
    >>> dedupe(frame, "url", count="copies").rows()
    [('a.jp/x', 2), ('-', 1), ('-', 1)]
    """
    choice: Choice = Choice.check(
        on, keep, by, within, count, profile, strict, threads, private_domains
    )
    if against is None and against_column is not None:
        raise ValueError("against_column needs against")
    return changed(frame, lambda rows: _dedupe(rows, column, choice, against, against_column))


def _dedupe(
    frame: Any, column: str, choice: Choice, against: object, against_column: str | None
) -> Any:
    names = column_names(frame)
    for name in column, *choice.by, *choice.within:
        check_names(names, name, [])
    choice.check_count(names)
    earlier = None
    if against is not None:
        earlier = earlier_keys(against, against_column, column, choice).to_frame().lazy()

    if isinstance(frame, pl.LazyFrame):
        return _in_polars(frame, column, choice, earlier)
    if isinstance(frame, pl.DataFrame):
        return _in_polars(frame.lazy(), column, choice, earlier).collect()
    if isinstance(frame, pa.RecordBatchReader):
        return _in_arrow(frame.read_all(), column, choice, earlier).to_reader()
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return _in_arrow(frame, column, choice, earlier)
    return _in_pandas(frame, column, choice, earlier)


def _in_polars(
    frame: pl.LazyFrame, column: str, choice: Choice, earlier: pl.LazyFrame | None
) -> pl.LazyFrame:
    schema = frame.collect_schema()
    require_text(column, schema[column])
    # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
    places = {name: pl.nth(place) for place, name in enumerate(schema)}
    keys = one_key(places[column], choice.options)
    if choice.within:
        within = (places[name].alias(str(n)) for n, name in enumerate(choice.within))
        keys = pl.struct(keys.alias("key"), *within).map_batches(
            _identities, pl.String, is_elementwise=True
        )
    by = [_comparable(places[name], name, schema[name]) for name in choice.by]
    return _chosen(frame, keys, by, choice, earlier)


def _identities(rows: pl.Series) -> pl.Series:
    keys, *within = rows.struct.unnest().get_columns()
    return identities(keys, within)


def _comparable(values: pl.Expr, name: str, dtype: pl.DataType) -> pl.Expr:
    """With NaN as null, so that it loses as every missing value does."""
    if dtype.is_nested() or dtype.is_object():
        raise TypeError(f"cannot compare rows by {name!r}, which is {dtype}")
    if dtype in (pl.String, pl.Categorical, pl.Binary):
        return values.map_batches(lambda text: ranks(text, name), pl.Int64)
    if dtype == pl.Null:
        return values.cast(pl.Int8)
    return values.fill_nan(None) if dtype.is_float() else values


def _chosen(
    frame: pl.LazyFrame,
    keys: pl.Expr,
    by: list[pl.Expr],
    choice: Choice,
    earlier: pl.LazyFrame | None,
) -> pl.LazyFrame:
    """The frame is read once: a plan need not give its rows in the same order twice."""
    unused = "_" * max(map(len, [*frame.collect_schema(), choice.count or ""]))
    key, stays = pl.col(f"{unused}key"), pl.col(f"{unused}stays")
    rows = frame.with_columns(keys.alias(f"{unused}key"))
    if earlier is not None:
        rows = rows.join(earlier, left_on=key, right_on="key", how="anti", maintain_order="left")

    if by:
        named = [values.alias(str(number)) for number, values in enumerate(by)]
        turns = pl.arg_sort_by(
            named, descending=choice.keep == "max", nulls_last=True, maintain_order=True
        )
        rows = rows.with_columns(turns.arg_sort().alias(f"{unused}stays"))
        is_best = stays == stays.min().over(key)
    else:
        is_best = key.is_first_distinct() if choice.keep == "first" else key.is_last_distinct()
    added = [(key.is_null() | is_best).alias(f"{unused}stays")]
    if choice.count is not None:
        copies = pl.when(key.is_null()).then(1).otherwise(pl.len().over(key))
        added.append(copies.cast(pl.Int64).alias(choice.count))
    return rows.with_columns(added).filter(stays).drop(f"{unused}key", f"{unused}stays")


def _kept_rows(
    urls: object, by: list[Any], within: list[Any], choice: Choice, earlier: pl.LazyFrame | None
) -> Any:
    """The `row` number of each row that stays, and its `copies` if they are counted."""
    (keys,) = key_columns(as_chunks(urls), choice.options)
    rows = identities(pl.Series(keys), within).to_frame("key").with_row_index("row")
    values = []
    for number, (name, column) in enumerate(zip(choice.by, by, strict=True)):
        rows = rows.with_columns(as_polars(column, repr(name)).alias(f"by{number}"))
        values.append(_comparable(pl.col(f"by{number}"), name, rows.dtypes[-1]))
    choice = replace(choice, count=None if choice.count is None else "copies")
    return _chosen(rows.lazy(), pl.col("key"), values, choice, earlier).drop("key").collect()


def _in_arrow(rows: Any, column: str, choice: Choice, earlier: pl.LazyFrame | None) -> Any:
    """`rows` is a pyarrow Table or RecordBatch."""
    table = pa.table(rows)
    by = [table[name].combine_chunks() for name in choice.by]
    by = [values.indices if getattr(values.type, "ordered", False) else values for values in by]
    within = [table[name] for name in choice.within]
    kept = _kept_rows(rows[column], by, within, choice, earlier)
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
    by = [_in_pandas_order(frame[name]) for name in choice.by]
    within = [as_array(frame[name]) for name in choice.within]
    kept = _kept_rows(from_pandas(frame[column]), by, within, choice, earlier)
    rows = frame.take(kept["row"].to_numpy())
    if choice.count is not None:
        rows[choice.count] = kept["copies"].to_numpy()
    return rows


def _in_pandas_order(values: Any) -> pa.Array:
    """Text as it is. Else codes in pandas' own order, which Arrow would not keep for a category."""
    from pandas.api.types import infer_dtype

    kind = getattr(values.dtype, "pyarrow_dtype", values.dtype)
    if not getattr(kind, "ordered", True):
        values = values.astype(object)
    if infer_dtype(values) in ("string", "bytes"):
        return pa.array(values, pa.large_binary())
    codes, _ = values.factorize(sort=True)
    return pa.array(codes, mask=(codes < 0) | values.ne(values).to_numpy(bool, na_value=True))
