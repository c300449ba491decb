"""with_keys: add key columns to any kind of frame."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import DEFAULT_KEYS, Options, as_chunks, key_columns
from urlnorm_df.arrow.columns import in_one_piece
from urlnorm_df.arrow.inputs import holds_texts
from urlnorm_df.errors import InvalidURLError, in_table
from urlnorm_df.frames.kinds import Frame, changed, check_names, column_names, is_pandas
from urlnorm_df.frames.pandas import pandas_keys
from urlnorm_df.polars import key_struct, require_text
from urlnorm_df.polars.mapping import item_dtype
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike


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

    `frame` is of Polars, pandas, pyarrow, DuckDB, Ibis or Narwhals. Any other Arrow stream gives a
    pyarrow Table. A LazyFrame or a RecordBatchReader is read only as the one returned is.

    The new columns are named `prefix` + key. ValueError if the frame already has one of them.

    >>> frame = pl.DataFrame({"referrer": ["https://m.youtube.com/watch?v=1", None]})
    >>> with_keys(frame, "referrer", keys="n2url", prefix="ref_")["ref_n2url"].to_list()
    ['http://www.youtube.com', None]
    """
    options = Options.check(keys, profile, strict, threads, private_domains)
    names = tuple(prefix + key for key in options.keys)
    return changed(frame, partial(_with_keys, column=column, options=options, names=names))


def _with_keys(frame: Any, column: str, options: Options, names: tuple[str, ...]) -> Any:
    check_names(column_names(frame), column, names)
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        struct = _polars_struct(frame.collect_schema(), column, options, names)
        return frame.with_columns(struct).unnest(struct.meta.output_name())
    if is_pandas(frame):
        return frame.assign(**dict(zip(names, pandas_keys(frame[column], options), strict=True)))
    if isinstance(frame, pa.RecordBatchReader):
        # Keying no rows checks the column now, and gives the schema.
        no_rows = pa.Table.from_batches([], frame.schema)
        schema = _append_keys(no_rows, column, options, names).schema
        return pa.RecordBatchReader.from_batches(schema, _stream(frame, column, options, names))
    return _append_keys(frame, column, options, names)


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
    require_text(column, item_dtype(schema[column]))
    unused_name = "_" * max(map(len, [*schema, *names])) + "keys"
    # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
    return key_struct(
        pl.nth(schema.names().index(column)), options, names, unused_name, schema[column]
    )
