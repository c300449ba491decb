"""The kinds of frame. Those of Polars, pandas and pyarrow are worked on as they are.

Any other comes in through the Arrow stream interface. A library is recognised without being
imported: whoever holds one of its frames has imported it.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeVar, cast

import polars as pl
import pyarrow as pa

from urlnorm_df.errors import suggest

Frame = TypeVar("Frame")

ARROW_FRAMES = pa.Table | pa.RecordBatch | pa.RecordBatchReader
POLARS_FRAMES = pl.DataFrame | pl.LazyFrame


def is_a(value: object, module: str, *classes: str) -> bool:
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for name in classes))


def is_pandas(frame: object, kind: str = "DataFrame") -> bool:
    return is_a(frame, "pandas", kind)


def is_duckdb(frame: object) -> bool:
    return is_a(frame, "duckdb", "DuckDBPyRelation")


def is_ibis(frame: object) -> bool:
    return is_a(frame, "ibis", "Table")


def refuse_spark(frame: object) -> None:
    """Its Arrow stream would bring the whole table to the driver."""
    if (kind := _kind(frame)).startswith("pyspark."):
        raise TypeError(f"expected a frame, not {kind}; for Spark, see urlnorm_df.engines.spark")


def _kind(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")


def is_frame(value: object) -> bool:
    """Whether it is of a kind that is known by name."""
    known = (is_pandas, is_duckdb, is_ibis, _is_narwhals)
    return isinstance(value, POLARS_FRAMES | ARROW_FRAMES) or any(test(value) for test in known)


def _is_narwhals(frame: object) -> bool:
    return is_a(frame, "narwhals", "DataFrame", "LazyFrame")


def opened(frame: Any) -> Any:
    """Out of Narwhals' wrapping, and as a RecordBatchReader if all that we know is its stream."""
    if _is_narwhals(frame):
        frame = frame.to_native()
    if is_frame(frame):
        return frame
    refuse_spark(frame)
    try:
        return pa.RecordBatchReader.from_stream(frame)
    except (TypeError, pa.ArrowInvalid) as error:
        if not (isinstance(error, TypeError) or "non-struct" in str(error)):
            raise
        raise TypeError(
            "expected a frame of Polars, pandas, pyarrow, DuckDB, Ibis or Narwhals, or an Arrow"
            f" stream of rows, not {_kind(frame)}"
        ) from None


def column_names(frame: Any) -> list[str]:
    """Of a frame that has been `opened`."""
    if isinstance(frame, POLARS_FRAMES):
        return frame.collect_schema().names()
    return list(frame.schema.names if isinstance(frame, ARROW_FRAMES) else frame.columns)


def changed(frame: Frame, change: Callable[[Any], Any]) -> Frame:
    """`change(frame)`, as the kind that `frame` is, or else as a pyarrow Table.

    `change` is given only frames of Polars, pandas and pyarrow. It may drop rows and add columns.
    """
    given: Any = frame
    if _is_narwhals(given):
        # Each of Narwhals' stable interfaces has classes of its own.
        narwhals = import_module(type(given).__module__.removesuffix(".dataframe"))
        result = narwhals.from_native(changed(given.to_native(), change))
        result = result.lazy() if is_a(given, "narwhals", "LazyFrame") else result
    elif is_duckdb(given):
        result = import_module("urlnorm_df.frames.duckdb").changed(given, change)
    elif is_ibis(given):
        ibis, rows = sys.modules["ibis"], change(given.to_pyarrow())
        schema = {**ibis.Schema.from_pyarrow(rows.schema), **given.schema()}
        result = ibis.memtable(rows, schema=schema)
    else:
        result = change(given if is_frame(given) else opened(given).read_all())
    return cast(Frame, result)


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
