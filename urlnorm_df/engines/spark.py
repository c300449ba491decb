"""Column functions, `with_keys`, `dedupe` and SQL functions for PySpark 3.5 and later.

A profile is read on the driver and travels with the function, so workers need no rule file.
"""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.duplicates.choice import Choice, Keep
from urlnorm_df.duplicates.earlier import check_origin, stored_column
from urlnorm_df.engines import _sql
from urlnorm_df.engines._spark_udfs import as_column, as_udf
from urlnorm_df.errors import MaskedError
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.frames import check_names
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike
from urlnorm_df.sites import SiteList

with needs_extra("spark", "pyspark"):
    from pyspark.sql import Column, DataFrame, SparkSession, Window, functions, types

__all__ = ["dedupe", "keys", "n1url", "n2url", "register", "with_keys"]

_TEXT_TYPES = (
    types.StringType,
    types.VarcharType,
    types.CharType,
    types.BinaryType,
    types.NullType,
)
# Spark runs a task on each core already.
_THREADS = 1


def n1url(
    column: str | Column, *, profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> Column:
    """The page key, as a string column named `n1url`."""
    return as_column(_sql.key_function(Options.check("n1url", profile, strict, _THREADS)), column)


def n2url(
    column: str | Column, *, profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> Column:
    """The site key, as a string column named `n2url`."""
    return as_column(_sql.key_function(Options.check("n2url", profile, strict, _THREADS)), column)


def keys(
    column: str | Column,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    private_domains: bool = False,
) -> Column:
    """Several keys from one pass, as a struct column named `url_keys`."""
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    return as_column(_sql.struct_function(options), column)


def with_keys(
    frame: DataFrame,
    column: str,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    private_domains: bool = False,
) -> DataFrame:
    """The frame with the keys of `column` added from one pass over it.

    The new columns are named `prefix` + key. ValueError if the frame already has one of them.
    """
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    names = [prefix + key for key in options.keys]
    struct = as_column(_sql.struct_function(options), _text_column(frame, column, names))
    added = (struct[key].alias(name) for key, name in zip(options.keys, names, strict=True))
    return frame.select("*", *added)


def dedupe(
    frame: DataFrame,
    column: str,
    *,
    on: str = "n1url",
    keep: Keep = "first",
    by: str | None = None,
    count: str | None = None,
    against: DataFrame | str | os.PathLike[str] | None = None,
    against_column: str | None = None,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    private_domains: bool = False,
) -> DataFrame:
    """`urlnorm_df.dedupe` for Spark. The rows' order is the one that `frame.collect()` gives.

    `against` is a DataFrame, or the path of Parquet files, whose footers are then checked.
    """
    choice = Choice.check(on, keep, by, count, profile, strict, _THREADS, private_domains)
    keys = as_column(_sql.key_function(choice.options), _text_column(frame, column, []))
    if count is not None:
        choice.check_count([count for name in frame.columns if name.lower() == count.lower()])
    if against is None and against_column is not None:
        raise ValueError("against_column needs against")
    unused = "_" * max(map(len, [*frame.columns, count or ""]))
    key, row, place = (unused + name for name in ("key", "row", "place"))

    rows = frame.select("*", keys.alias(key), functions.monotonically_increasing_id().alias(row))
    if against is not None:
        earlier = _earlier_keys(
            frame.sparkSession, against, stored_column(against_column, choice), choice
        )
        rows = rows.join(earlier.toDF(place), functions.col(key) == functions.col(place), "anti")
    # Each row without a key is a group of its own, which also spreads them over the cluster.
    copies = Window.partitionBy(key, functions.when(functions.isnull(key), functions.col(row)))
    order = [] if by is None else [_best_first(frame, by, keep)]
    order.append(functions.desc(row) if keep == "last" else functions.asc(row))
    added = {place: functions.row_number().over(copies.orderBy(*order))}
    if count is not None:
        added[count] = functions.count("*").over(copies)
    rows = rows.select("*", *(values.alias(name) for name, values in added.items()))
    return rows.where(functions.col(place) == 1).orderBy(row).drop(key, row, place)


def register(
    spark: SparkSession,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    private_domains: bool = False,
    site_lists: Mapping[str, SiteList] | None = None,
) -> None:
    """Add `n1url(x)`, `n2url(x)` and `url_keys(x)`, a struct of `keys`, to a session's SQL.

    It also adds `url_parts(url)`, `url_query_param(url, name)`, `url_resolve(url, base)`, and for
    each of `site_lists` a function of its name that gives the matching entry or NULL.
    A second call replaces them, unless `prefix` gives its functions other names.
    """
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    ship: Any = spark.sparkContext.broadcast if _has_jvm(spark) else _sql.Shipped
    for function in _sql.functions(options, prefix, site_lists, ship):
        spark.udf.register(function.name, as_udf(function))


def _has_jvm(spark: SparkSession) -> bool:
    """A session of Spark Connect has none, and so no broadcasts and no way to a file's footer."""
    return not type(spark).__module__.startswith("pyspark.sql.connect")


def _named(name: str) -> Column:
    # Quoted, because Spark would read `page.url` as a field of a struct.
    return functions.col(f"`{name.replace('`', '``')}`")


def _text_column(frame: DataFrame, column: str, added: list[str]) -> Column:
    if not isinstance(frame, DataFrame):
        raise TypeError(f"expected a Spark DataFrame, not {type(frame).__name__}")
    # To Spark, names that differ only in case are the same name.
    folded = {name.lower() for name in added}
    check_names(frame.columns, column, [name for name in frame.columns if name.lower() in folded])
    kind = frame.schema[column].dataType
    if not isinstance(kind, _TEXT_TYPES):
        raise TypeError(f"expected a column of strings, but {column!r} is {kind.simpleString()}")
    return _named(column)


def _best_first(frame: DataFrame, by: str, keep: Keep) -> Column:
    check_names(frame.columns, by, [])
    values = _named(by)
    if isinstance(frame.schema[by].dataType, types.FloatType | types.DoubleType):
        values = functions.when(~functions.isnan(values), values)  # To Spark, NaN is the largest.
    return values.desc_nulls_last() if keep == "max" else values.asc_nulls_last()


def _earlier_keys(spark: SparkSession, stored: object, column: str, choice: Choice) -> DataFrame:
    if isinstance(stored, str | os.PathLike):
        stored = spark.read.parquet(os.fspath(stored), mergeSchema=True)
        _check_footers(spark, stored, column, choice)
    if not isinstance(stored, DataFrame):
        raise TypeError(f"against is a Spark DataFrame or a path, not {type(stored).__name__}")
    return stored.select(_text_column(stored, column, []).cast("string"))


def _check_footers(spark: SparkSession, stored: DataFrame, column: str, choice: Choice) -> None:
    """Through Spark's own Java, which can reach whatever store the files are on."""
    if not _has_jvm(spark):
        warnings.warn("Spark Connect cannot check the earlier keys' fingerprint", stacklevel=4)
        return
    java: Any = spark._jvm
    settings = spark._jsparkSession.sessionState().newHadoopConf()
    for uri in stored.inputFiles():
        path = java.org.apache.hadoop.fs.Path(java.java.net.URI(uri))
        read = java.org.apache.parquet.hadoop.ParquetFileReader.readFooter(settings, path)
        about = read.getFileMetaData()
        entries = about.getKeyValueMetaData()
        footer = {key.encode(): entries[key].encode() for key in entries if "urlnorm." in key}
        names = [field.getName() for field in about.getSchema().getFields()]
        if column not in names:
            raise MaskedError(f"{uri} has no stored keys in a column {column!r}")
        check_origin(uri, footer, names, column, choice)
