"""with_keys: add key columns to any kind of frame."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import DEFAULT_KEYS, Options, as_chunks, key_columns
from urlnorm_df.arrow.columns import in_one_piece
from urlnorm_df.arrow.inputs import holds_texts
from urlnorm_df.arrow.lists import is_list
from urlnorm_df.errors import InvalidURLError, in_table, suggest
from urlnorm_df.polars import key_struct, require_text
from urlnorm_df.polars.mapping import item_dtype
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike

if TYPE_CHECKING:
    import pandas as pd

Frame = TypeVar(
    "Frame",
    pl.DataFrame,
    pl.LazyFrame,
    pa.Table,
    pa.RecordBatch,
    pa.RecordBatchReader,
    "pd.DataFrame",
)


def with_keys(
    frame: Frame,
    column: str,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
) -> Frame:
    """A frame of the same kind, with the keys of `column` added from one pass over it.

    `frame` is a Polars DataFrame or LazyFrame, a pandas DataFrame, or a pyarrow Table,
    RecordBatch or RecordBatchReader. A reader is read only as the one returned is.

    The new columns are named `prefix` + key. ValueError if the frame already has one of them.

    >>> frame = pl.DataFrame({"referrer": ["https://m.youtube.com/watch?v=1", None]})
    >>> with_keys(frame, "referrer", keys="n2url", prefix="ref_")["ref_n2url"].to_list()
    ['http://www.youtube.com', None]
    """
    options = Options.check(keys, profile, strict, threads, private_domains)
    names = tuple(prefix + key for key in options.keys)

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        struct = _polars_struct(frame.collect_schema(), column, options, names)
        return frame.with_columns(struct).unnest(struct.meta.output_name())

    if isinstance(frame, pa.Table | pa.RecordBatch):
        check_names(frame.column_names, column, names)
        return _append_keys(frame, column, options, names)

    if isinstance(frame, pa.RecordBatchReader):
        # Keying no rows checks the column now, and gives the schema.
        check_names(frame.schema.names, column, names)
        no_rows = pa.Table.from_batches([], frame.schema)
        schema = _append_keys(no_rows, column, options, names).schema
        return pa.RecordBatchReader.from_batches(schema, _stream(frame, column, options, names))

    if is_pandas(frame):
        check_names(list(frame.columns), column, names)
        added = pandas_keys(frame[column], options)
        return frame.assign(**dict(zip(names, added, strict=True)))

    raise not_a_frame(frame)


def column_names(frame: Any) -> list[str]:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.collect_schema().names()
    if isinstance(frame, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return list(frame.schema.names)
    if is_pandas(frame):
        return list(frame.columns)
    raise not_a_frame(frame)


def not_a_frame(frame: object) -> TypeError:
    return TypeError(
        "expected a Polars DataFrame or LazyFrame, a pandas DataFrame, or a pyarrow Table,"
        f" RecordBatch or RecordBatchReader, not {type(frame).__module__}.{type(frame).__name__}"
    )


def is_pandas(frame: object, kind: str = "DataFrame") -> TypeGuard["pd.DataFrame"]:
    # Whoever holds a pandas frame has imported pandas, so there is no need to.
    return isinstance(frame, getattr(sys.modules.get("pandas"), kind, ()))


def pandas_keys(urls: "pd.Series", options: Options) -> list["pd.Series"]:
    """A Series for each key, with the index of `urls` and pandas' default type for text."""
    columns = key_columns(as_chunks(from_pandas(urls), also=holds_texts), options)
    return [as_series(c, key, urls) for key, c in zip(options.keys, columns, strict=True)]


def as_series(column: pa.ChunkedArray, name: str, like: "pd.Series") -> "pd.Series":
    """With the index of `like`."""
    import pandas as pd

    if is_list(column.type):
        return pd.Series(column.to_pylist(), like.index, object, name)
    # Numbers with a gap would otherwise become floats, and lose their last digits.
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    # By way of a table, text keeps its type even if every value is missing.
    values = pa.table({"values": column}).to_pandas(types_mapper=nullable.get)["values"]
    return values.set_axis(like.index).rename(name)


def from_pandas(urls: "pd.Series") -> Any:
    """The values as something that `as_chunks` takes, with every kind of missing value null."""
    if urls.dtype.name == "category":
        (categories,) = as_chunks(from_pandas(urls.cat.categories.to_series().astype(object)))
        codes = urls.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if urls.dtype.kind not in "OUS" and urls.isna().all():
        return pa.nulls(len(urls))  # pandas reads an empty column as floats.
    try:
        return pa.array(urls, pa.large_binary() if urls.dtype == object else None)
    except (UnicodeEncodeError, pa.ArrowException):
        # Row by row, a lone surrogate spoils only its own row, and a non-string is named.
        return [None if gap else url for url, gap in zip(urls, urls.isna(), strict=True)]


def _append_keys(rows: Any, column: str, options: Options, names: tuple[str, ...]) -> Any:
    """`rows` is a pyarrow Table or RecordBatch."""
    chunks = as_chunks(rows[column], also=holds_texts)
    for name, added in zip(names, key_columns(chunks, options), strict=True):
        if isinstance(rows, pa.RecordBatch):
            added = in_one_piece(added)
        rows = rows.append_column(name, added)
    return rows


def _stream(
    reader: pa.RecordBatchReader, column: str, options: Options, names: tuple[str, ...]
) -> Iterator[pa.RecordBatch]:
    rows_before = 0
    for batch in reader:
        try:
            keyed = _append_keys(batch, column, options, names)
        except InvalidURLError as error:
            raise in_table(error, rows_before) from None
        yield keyed
        rows_before += len(batch)


def _polars_struct(
    schema: pl.Schema, column: str, options: Options, names: tuple[str, ...]
) -> pl.Expr:
    check_names(schema.names(), column, names)
    require_text(column, item_dtype(schema[column]))
    unused_name = "_" * max(map(len, [*schema, *names])) + "keys"
    # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
    return key_struct(
        pl.nth(schema.names().index(column)), options, names, unused_name, schema[column]
    )


def check_names(existing: Sequence[str], column: str, added: Sequence[str]) -> None:
    """Raise unless `column` names just one of `existing`, and `added` would overwrite none."""
    if not isinstance(column, str):
        raise TypeError(f"expected the name of a column, not {type(column).__name__}")
    if column not in existing:
        raise ValueError(f"there is no column {column!r}; {suggest(column, map(str, existing))}")
    if existing.count(column) > 1:
        raise ValueError(f"more than one column is named {column!r}")
    for name in added:
        if name in existing:
            raise ValueError(f"there is already a column {name!r}; drop it, or give a prefix")
