"""Column functions, `with_keys` and SQL functions for PySpark, as Arrow UDFs.

A profile is read on the driver and travels with the function, so workers need no rule file.
"""

from collections.abc import Callable, Iterable

import pyarrow as pa

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.engines import _shared
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.frames import check_names
from urlnorm_df.rules import ProfileLike

with needs_extra("spark", "pyspark"):
    from pyspark.sql import Column, DataFrame, SparkSession, functions, types

__all__ = ["keys", "n1url", "n2url", "register", "with_keys"]

_TEXT_TYPES = (
    types.StringType,
    types.VarcharType,
    types.CharType,
    types.BinaryType,
    types.NullType,
)
_TYPES = {pa.large_string(): types.StringType(), pa.int64(): types.LongType()}
# Spark runs a task on each core already.
_THREADS = 1


def n1url(
    column: str | Column, *, profile: ProfileLike = "standard", strict: bool = False
) -> Column:
    """The page key, as a string column named `n1url`."""
    return _key_udf(Options.check("n1url", profile, strict, _THREADS))(column).alias("n1url")


def n2url(
    column: str | Column, *, profile: ProfileLike = "standard", strict: bool = False
) -> Column:
    """The site key, as a string column named `n2url`."""
    return _key_udf(Options.check("n2url", profile, strict, _THREADS))(column).alias("n2url")


def keys(
    column: str | Column,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = "standard",
    strict: bool = False,
    private_domains: bool = False,
) -> Column:
    """Several keys from one pass, as a struct column named `url_keys`."""
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    return _struct_udf(options)(column).alias(_shared.STRUCT_NAME)


def with_keys(
    frame: DataFrame,
    column: str,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = "standard",
    strict: bool = False,
    private_domains: bool = False,
) -> DataFrame:
    """The frame with the keys of `column` added from one pass over it.

    The new columns are named `prefix` + key. ValueError if the frame already has one of them.
    """
    if not isinstance(frame, DataFrame):
        raise TypeError(f"expected a Spark DataFrame, not {type(frame).__name__}")
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    names = [prefix + key for key in options.keys]
    # To Spark, names that differ only in case are the same name.
    folded = {name.lower() for name in names}
    check_names(frame.columns, column, [name for name in frame.columns if name.lower() in folded])
    kind = frame.schema[column].dataType
    if not isinstance(kind, _TEXT_TYPES):
        raise TypeError(f"expected a column of strings, but {column!r} is {kind.simpleString()}")

    # Quoted, because Spark would read `page.url` as a field of a struct.
    struct = _struct_udf(options)(functions.col(f"`{column.replace('`', '``')}`"))
    added = (struct[key].alias(name) for key, name in zip(options.keys, names, strict=True))
    return frame.select("*", *added)


def register(
    spark: SparkSession,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = "standard",
    strict: bool = False,
    private_domains: bool = False,
) -> None:
    """Add `n1url(x)`, `n2url(x)` and `url_keys(x)`, a struct of `keys`, to a session's SQL.

    A second call replaces them, unless `prefix` gives its functions other names.
    """
    _shared.check_prefix(prefix)
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    for key in DEFAULT_KEYS:
        spark.udf.register(prefix + key, _key_udf(_shared.only(key, options)))
    spark.udf.register(prefix + _shared.STRUCT_NAME, _struct_udf(options))


def _key_udf(options: Options) -> Callable[[str | Column], Column]:
    return _udf(options.keys[0], _shared.key_array, options, types.StringType())


def _struct_udf(options: Options) -> Callable[[str | Column], Column]:
    fields = [types.StructField(key, _TYPES[kind]) for key, kind in options.types.items()]
    return _udf(_shared.STRUCT_NAME, _shared.key_struct, options, types.StructType(fields))


def _udf(
    name: str,
    make: Callable[[pa.Array, Options], pa.Array],
    options: Options,
    result: types.DataType,
) -> Callable[[str | Column], Column]:
    # Spark tells the kind of UDF from these type hints.
    def call(urls: pa.Array) -> pa.Array:
        return make(urls, options)

    call.__name__ = name  # As plans and errors show it.
    udf: Callable[[str | Column], Column] = functions.arrow_udf(call, result)  # type: ignore[attr-defined]
    return udf
