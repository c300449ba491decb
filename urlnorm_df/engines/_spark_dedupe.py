"""Choose one row of each key in Spark, as `urlnorm_df.dedupe` would."""

import os
import warnings
from typing import Any

import polars as pl

from urlnorm_df.duplicates.choice import Choice
from urlnorm_df.duplicates.earlier import check_origin, check_stored_column
from urlnorm_df.duplicates.ranking import ranks
from urlnorm_df.engines import _sql
from urlnorm_df.engines._spark_udfs import as_column, has_jvm, named, text_column
from urlnorm_df.errors import MaskedError, OptionError
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.frames.kinds import check_names

with needs_extra("spark", "pyspark"):
    from pyspark.sql import Column, DataFrame, SparkSession, Window, functions, types

# A column of text is ordered on the driver, since how it is read depends on all of its values.
MOST_TEXTS = 1_000_000


def chosen(
    frame: DataFrame, column: str, choice: Choice, against: object, against_column: str | None
) -> DataFrame:
    unused = "_" * max(map(len, [*frame.columns, choice.count or ""]))
    key, row, place = (unused + name for name in ("key", "row", "place"))
    keys = _identities(frame, _keys(frame, column, choice), choice)
    rows = frame.select("*", keys.alias(key), functions.monotonically_increasing_id().alias(row))
    if against is not None:
        earlier = _earlier_keys(frame.sparkSession, against, against_column, column, choice)
        rows = rows.join(earlier.toDF(place), functions.col(key) == functions.col(place), "anti")
    order = []
    for number, name in enumerate(choice.by):
        rows, values = _comparable(rows, name, f"{unused}by{number}")
        order.append(values.desc_nulls_last() if choice.keep == "max" else values.asc_nulls_last())
    order.append(functions.desc(row) if choice.keep == "last" else functions.asc(row))
    # Each row without a key is a group of its own, which also spreads them over the cluster.
    copies = Window.partitionBy(key, functions.when(functions.isnull(key), functions.col(row)))
    added = {place: functions.row_number().over(copies.orderBy(*order))}
    if choice.count is not None:
        added[choice.count] = functions.count("*").over(copies)
    rows = rows.select("*", *(values.alias(name) for name, values in added.items()))
    helpers = [name for name in rows.columns if name not in (*frame.columns, choice.count)]
    return rows.where(functions.col(place) == 1).orderBy(row).drop(*helpers)


def _keys(frame: DataFrame, column: str, choice: Choice) -> Column:
    return as_column(_sql.key_function(choice.options), text_column(frame, column, []))


def _identities(frame: DataFrame, keys: Column, choice: Choice) -> Column:
    for name in choice.within:
        check_names(frame.columns, name, [])
        is_bytes = isinstance(frame.schema[name].dataType, types.BinaryType)
        text = functions.hex(named(name)) if is_bytes else named(name).cast("string")
        text = functions.coalesce(text, functions.lit(""))
        length = functions.length(text).cast("string")
        keys = functions.concat(keys, functions.lit(" "), length, functions.lit(":"), text)
    return keys


def _comparable(rows: DataFrame, name: str, unused: str) -> tuple[DataFrame, Column]:
    check_names(rows.columns, name, [])
    values, kind = named(name), rows.schema[name].dataType
    if isinstance(kind, types.FloatType | types.DoubleType):
        return rows, functions.when(~functions.isnan(values), values)  # Or NaN would be largest.
    if not isinstance(kind, types.StringType | types.VarcharType | types.CharType):
        return rows, values
    texts = [text for (text,) in rows.select(values).distinct().limit(MOST_TEXTS + 1).collect()]
    if len(texts) > MOST_TEXTS:
        raise OptionError(f"{name!r} has over {MOST_TEXTS:,} texts; cast it to numbers or times")
    ranked = zip(texts, ranks(pl.Series(texts, dtype=pl.String), name), strict=True)
    table = rows.sparkSession.createDataFrame(list(ranked), f"{unused}text string, {unused} long")
    joined = rows.join(functions.broadcast(table), values == named(f"{unused}text"), "left")
    return joined, named(unused)


def _earlier_keys(
    spark: SparkSession, stored: object, column: str | None, urls: str, choice: Choice
) -> DataFrame:
    """Each value may be a key or a URL."""
    check_stored_column(column or "", choice)
    path = os.fspath(stored) if isinstance(stored, str | os.PathLike) else None
    stored = stored if path is None else spark.read.parquet(path, mergeSchema=True)
    if not isinstance(stored, DataFrame):
        raise TypeError(f"against is a Spark DataFrame or a path, not {type(stored).__name__}")
    has_only_urls = urls in stored.columns and choice.on not in stored.columns
    column = column or (urls if has_only_urls else choice.on)
    if path is not None and column != urls:
        _check_footers(spark, stored, column, choice)
    keys, text = _keys(stored, column, choice.lenient), functions.trim(named(column).cast("string"))
    if stored.where(keys.isNotNull()).isEmpty() and not stored.where(~text.isin("", "-")).isEmpty():
        raise OptionError(f"the earlier {column!r} holds neither keys nor URLs")
    both = functions.array(*(_identities(stored, each, choice) for each in (keys, text)))
    return stored.select(functions.explode(both))


def _check_footers(spark: SparkSession, stored: DataFrame, column: str, choice: Choice) -> None:
    """Through Spark's own Java, which can reach whatever store the files are on."""
    if not has_jvm(spark):
        warnings.warn("Spark Connect cannot check the earlier keys' fingerprint", stacklevel=5)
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
