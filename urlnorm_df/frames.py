"""with_keys: add key columns to any kind of frame."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import DEFAULT_KEYS, Options, as_chunks, key_columns
from urlnorm_df.errors import suggest
from urlnorm_df.polars import key_struct, require_text
from urlnorm_df.rules import ProfileLike

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame, pa.Table)


def with_keys(
    frame: Frame,
    column: str,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = "standard",
    strict: bool = False,
    threads: int | None = None,
) -> Frame:
    """A frame of the same kind, with the keys of `column` added from one pass over it.

    The new columns are named `prefix` + key. ValueError if the frame already has one of them.

    >>> frame = pl.DataFrame({"referrer": ["https://m.youtube.com/watch?v=1", None]})
    >>> with_keys(frame, "referrer", keys="n2url", prefix="ref_")["ref_n2url"].to_list()
    ['http://www.youtube.com', None]
    """
    options = Options.check(keys, profile, strict, threads)
    names = tuple(prefix + key for key in options.keys)

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        struct = _polars_struct(frame.collect_schema(), column, options, names)
        return frame.with_columns(struct).unnest(struct.meta.output_name())

    if isinstance(frame, pa.Table):
        _check_names(frame.column_names, column, names)
        for name, added in zip(names, key_columns(as_chunks(frame[column]), options), strict=True):
            frame = frame.append_column(name, added)
        return frame

    kind = f"{type(frame).__module__}.{type(frame).__name__}"
    raise TypeError(f"expected a Polars DataFrame or LazyFrame, or a pyarrow Table, not {kind}")


def _polars_struct(
    schema: pl.Schema, column: str, options: Options, names: tuple[str, ...]
) -> pl.Expr:
    _check_names(schema.names(), column, names)
    require_text(column, schema[column])
    # By position, because Polars would read a name such as `^url$` or `*` as a pattern.
    struct = key_struct(pl.nth(schema.names().index(column)), options, names)
    return struct.alias("_" * max(map(len, [*schema, *names])) + "keys")


def _check_names(existing: Sequence[str], column: str, added: Sequence[str]) -> None:
    if not isinstance(column, str):
        raise TypeError(f"expected the name of a column, not {type(column).__name__}")
    if column not in existing:
        raise ValueError(f"there is no column {column!r}; {suggest(column, existing)}")
    if existing.count(column) > 1:
        raise ValueError(f"more than one column is named {column!r}")
    for name in added:
        if name in existing:
            raise ValueError(f"there is already a column {name!r}; drop it, or give a prefix")
