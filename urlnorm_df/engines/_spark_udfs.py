"""Spark's columns, and functions of them: 4.1 has Arrow UDFs, and before it pandas carries."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from urlnorm_df.engines._sql import Function
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.frames.kinds import check_names
from urlnorm_df.frames.pandas import from_pandas

with needs_extra("spark", "pyspark"):
    import pyspark

if tuple(map(int, pyspark.__version__.split(".")[:2])) < (3, 5):
    raise ImportError(f"urlnorm-df needs Spark 3.5 or later, but PySpark is {pyspark.__version__}")

from pyspark.sql import Column, DataFrame, SparkSession, functions, types
from pyspark.sql.pandas.types import to_arrow_type

_HAS_ARROW_UDFS = hasattr(functions, "arrow_udf")
_TEXT_TYPES = (
    types.StringType,
    types.VarcharType,
    types.CharType,
    types.BinaryType,
    types.NullType,
)
_TYPES = {
    pa.large_string(): types.StringType(),
    pa.int32(): types.IntegerType(),
    pa.int64(): types.LongType(),
}


def as_column(function: Function, urls: str | Column, holds_lists: bool = False) -> Column:
    if holds_lists:
        fields = {field.name: pa.large_list(field.type) for field in function.result}
        function = function._replace(
            result=pa.struct(fields), make=partial(_on_lists, function.make)
        )
    if not _HAS_ARROW_UDFS:
        # On its way to pandas, one string that is not UTF-8 would fail the whole task.
        urls = functions.col(urls) if isinstance(urls, str) else urls
        urls = urls.cast("array<binary>" if holds_lists else "binary")
    column: Column = as_udf(function)(urls)
    return column.alias(function.name)


def _on_lists(make: Callable[..., pa.Array], urls: Any, *given: object) -> pa.Array:
    """By way of pandas, a batch of nothing but nulls no longer shows that it holds lists."""
    if getattr(urls, "null_count", None) == len(urls):
        urls = pa.nulls(len(urls), pa.list_(pa.binary()))
    return make(urls, *given)


def as_udf(function: Function) -> Any:
    # Spark tells the kind of UDF from these type hints.
    def with_arrow(*columns: pa.Array) -> pa.Array:
        return function(*columns)

    def with_pandas(*columns):  # type: ignore[no-untyped-def]
        return _to_pandas(function(*map(from_pandas, columns)))

    call: Any = with_arrow if _HAS_ARROW_UDFS else with_pandas
    call.__name__ = function.name  # As plans and errors show it.
    make = getattr(functions, "arrow_udf" if _HAS_ARROW_UDFS else "pandas_udf")
    return make(call, _type(function.result))


def _type(kind: pa.DataType) -> types.DataType:
    if pa.types.is_struct(kind):
        return types.StructType([types.StructField(f.name, _type(f.type)) for f in kind])
    if pa.types.is_large_list(kind):
        return types.ArrayType(_type(kind.value_type))
    return _TYPES[kind]


def _to_pandas(result: pa.Array) -> Any:
    """Still in Arrow's memory, with the type that Spark expects: a hash never becomes a float."""
    import pandas as pd

    if pa.types.is_struct(result.type):
        return pd.DataFrame({f.name: _to_pandas(result.field(f.name)) for f in result.type})
    if pa.types.is_large_list(result.type):  # Spark 3.5 goes through these, and knows no pd.NA.
        return pd.Series(result.to_pylist(), dtype=object)
    return pd.Series(pd.arrays.ArrowExtensionArray(result.cast(to_arrow_type(_type(result.type)))))


def has_jvm(spark: SparkSession) -> bool:
    """A session of Spark Connect has none, and so no broadcasts and no way to a file's footer."""
    return not type(spark).__module__.startswith("pyspark.sql.connect")


def named(name: str) -> Column:
    # Quoted, because Spark would read `page.url` as a field of a struct.
    return functions.col(f"`{name.replace('`', '``')}`")


def text_column(frame: DataFrame, column: str, added: list[str], or_lists: bool = False) -> Column:
    if not isinstance(frame, DataFrame):
        raise TypeError(f"expected a Spark DataFrame, not {type(frame).__name__}")
    # To Spark, names that differ only in case are the same name.
    folded = {name.lower() for name in added}
    check_names(frame.columns, column, [name for name in frame.columns if name.lower() in folded])
    kind = frame.schema[column].dataType
    items = kind.elementType if or_lists and isinstance(kind, types.ArrayType) else kind
    if not isinstance(items, _TEXT_TYPES):
        raise TypeError(f"expected a column of strings, but {column!r} is {kind.simpleString()}")
    return named(column)
