"""Column functions, `with_keys`, `dedupe` and SQL functions for PySpark 3.5 and later.

A profile is read on the driver and travels with the function, so workers need no rule file.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.duplicates.choice import Choice, Keep, Names
from urlnorm_df.engines import _spark_dedupe, _sql
from urlnorm_df.engines._spark_udfs import as_column, as_udf, has_jvm, text_column
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike
from urlnorm_df.sites import SiteList

with needs_extra("spark", "pyspark"):
    from pyspark.sql import Column, DataFrame, SparkSession

__all__ = ["dedupe", "keys", "n1url", "n2url", "register", "with_keys"]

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
    urls = text_column(frame, column, names, or_lists=True)
    holds_lists = frame.schema[column].dataType.typeName() == "array"
    struct = as_column(_sql.struct_function(options), urls, holds_lists)
    added = (struct[key].alias(name) for key, name in zip(options.keys, names, strict=True))
    return frame.select("*", *added)


def dedupe(
    frame: DataFrame,
    column: str,
    *,
    on: str = "n1url",
    keep: Keep = "first",
    by: Names = None,
    within: Names = None,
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
    choice = Choice.check(on, keep, by, within, count, profile, strict, _THREADS, private_domains)
    text_column(frame, column, [])
    if count is not None:
        choice.check_count([count for name in frame.columns if name.lower() == count.lower()])
    if against is None and against_column is not None:
        raise ValueError("against_column needs against")
    return _spark_dedupe.chosen(frame, column, choice, against, against_column)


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

    It also adds the other functions that the manual lists, such as `url_parts(url)` and
    `find_urls(text)`. For each of `site_lists`, `name(url)` gives the matching entry or NULL,
    and `name_label(url)` its label if the list has labels.
    A second call replaces them, unless `prefix` gives its functions other names.
    """
    options = Options.check(keys, profile, strict, _THREADS, private_domains)
    ship: Any = spark.sparkContext.broadcast if has_jvm(spark) else _sql.Shipped
    for function in _sql.functions(options, prefix, site_lists, ship):
        spark.udf.register(function.name, as_udf(function))
