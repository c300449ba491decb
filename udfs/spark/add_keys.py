"""Add URL keys to Parquet files: spark-submit udfs/spark/add_keys.py SOURCE TARGET"""

import argparse

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from urlnorm_df.engines.spark import with_keys


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a Parquet file or tree")
    parser.add_argument("target", help="a folder that does not exist yet")
    parser.add_argument("--column", default="url", help="the column of URLs (default: url)")
    parser.add_argument("--keys", type=names, default="n1url,n2url", help="default: n1url,n2url")
    parser.add_argument("--prefix", default="", help="put this before each new column's name")
    parser.add_argument("--profile", default="standard-2", help="a name, or a file on the driver")
    parser.add_argument("--strict", action="store_true", help="fail on a value that has no keys")
    parser.add_argument(
        "--private-domains", action="store_true", help="count suffixes like github.io in url_domain"
    )
    parser.add_argument("--partition-by", type=names, default=[], help="columns, as in day,hour")
    options = vars(parser.parse_args())
    source, target, partitions = map(options.pop, ["source", "target", "partition_by"])

    with SparkSession.builder.appName("urlnorm").getOrCreate() as spark:
        # Else the folder `month=01` would come out as `month=1`.
        spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
        try:
            # Else a column that only some files have could be dropped.
            keyed = with_keys(spark.read.parquet(source, mergeSchema=True), **options)
            keyed.write.parquet(target, mode="errorifexists", partitionBy=partitions)
        except (AnalysisException, TypeError, ValueError) as error:
            parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
