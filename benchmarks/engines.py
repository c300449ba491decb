"""Time what DuckDB, Spark and the C library add to `normalize`, each beside a peer."""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import best_seconds, read_urls, repeated

ROOT = Path(__file__).resolve().parent.parent
SPARK_ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "PYSPARK_PYTHON": sys.executable,
}
SPARK_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
}
# Prints the seconds that the first call takes, then those of a call for each line of stdin.
C_TIMER = r"""
#include <stdio.h>
#include <string.h>
#include <time.h>
#include "urlnorm.h"
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}
static double time_call(char *url) {
    void *key;
    double started = now();
    first_normalize_url(url, &key);
    free_normalize_url(&key);
    return now() - started;
}
int main(void) {
    char *line = NULL;
    size_t size;
    double first = time_call("example.com"), rest = 0;
    while (getline(&line, &size, stdin) > 0) {
        line[strcspn(line, "\n")] = 0;
        rest += time_call(line);
    }
    printf("%f %f\n", first, rest);
    return urlnorm_start();
}
"""


@contextmanager
def local_spark(master: str) -> Iterator[Any]:
    """A session that listens on loopback only, and leaves no Java process behind."""
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    with patch.dict(os.environ, SPARK_ENVIRONMENT), tempfile.TemporaryDirectory() as warehouse:
        settings = SPARK_SETTINGS | {"spark.sql.warehouse.dir": warehouse}
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        try:
            yield session
        finally:
            session.stop()
            gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
            gateway.shutdown()
            gateway.proc.communicate()  # Java ends when its stdin closes.


def show(seconds: dict[str, float], rows: int) -> None:
    for name, taken in seconds.items():
        print(f"  {name:44}{taken / rows * 1e9:10,.0f} ns a row")


def time_duckdb(log: pa.Table, rounds: int) -> None:
    import duckdb

    from urlnorm_df.engines.duckdb import register

    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(log).create("log")
    register(connection)
    keys = ["n1url", "n2url"]
    for name, function, result in [
        ("same", lambda urls: urls, "VARCHAR"),
        (
            "same_twice",
            lambda urls: pa.StructArray.from_arrays([urls.chunk(0)] * 2, keys),
            "STRUCT(n1url VARCHAR, n2url VARCHAR)",
        ),
    ]:
        connection.create_function(
            name, function, ["VARCHAR"], result, type="arrow", null_handling="special"
        )

    def query(function: str) -> None:
        connection.sql(f"SELECT count({function}(url)) FROM log").fetchall()

    for function, no_op, asked in [("n1url", "same", keys[:1]), ("url_keys", "same_twice", keys)]:
        jobs = {
            f"{function}(url)": partial(query, function),
            "a no-op Arrow function of that type": partial(query, no_op),
            "normalize": partial(un.normalize, log["url"], keys=asked, threads=1),
        }
        seconds = best_seconds(jobs, rounds)
        show(seconds, len(log))
        ours, idle, bare = seconds.values()
        print(f"  time above the no-op: {(ours - idle) / bare:.2f} x normalize's\n")


def time_spark(log: pa.Table, rounds: int) -> None:
    from pyspark.sql import functions

    from urlnorm_df.engines.spark import n1url

    def same(urls: pa.Array) -> pa.Array:
        return urls

    with local_spark("local[1]") as spark, tempfile.TemporaryDirectory() as folder:
        pq.write_table(log, Path(folder, "log.parquet"))
        frame = spark.read.parquet(folder)

        def query(column: Any) -> None:
            frame.select(functions.count(column)).collect()

        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # About pandas 3.
            row_by_row = functions.udf(lambda url: un.first_normalize_url(url))
            columns = {
                "n1url": n1url("url"),
                "a row-by-row UDF of first_normalize_url": row_by_row("url"),
                "a no-op Arrow UDF": functions.arrow_udf(same, "string")("url"),
            }
        seconds = best_seconds({name: partial(query, c) for name, c in columns.items()}, rounds)
    show(seconds, len(log))
    ours, by_row, _ = seconds.values()
    print(f"  {by_row / ours:.1f} x as fast as row by row\n")


def time_c(log: pa.Table, rounds: int) -> None:
    urls = log["url"].to_pylist()[:200_000]
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
        run([sys.executable, ROOT / "udfs/c/build.py", "."])
        linking = ["-I.", "-L.", "-lurlnorm", f"-Wl,-rpath,{folder}"]
        run(["cc", "-O2", "-xc", "-", *linking, "-o", "timer"], input=C_TIMER)
        runs = [run(["./timer"], input="\n".join(urls)).stdout.split() for _ in range(rounds)]
    first, calls = (min(map(float, times)) for times in zip(*runs, strict=True))
    peer = {"first_normalize_url from Python": lambda: list(map(un.first_normalize_url, urls))}
    show({"first_normalize_url and free, from C": calls} | best_seconds(peer, rounds), len(urls))
    print(f"  the first call, which starts Python: {first:.2f} s\n")


ENGINES = {"duckdb": time_duckdb, "spark": time_spark, "c": time_c}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--engine", action="append", choices=ENGINES, help="default: all")
    parser.add_argument("--rows", type=int, default=1_000_000, help="repeat the URLs to this many")
    parser.add_argument("--rounds", type=int, default=5, help="report the best of this many")
    options = parser.parse_args()
    urls = read_urls(options.files) if options.files else adlog.urls(min(options.rows, 250_000))
    if not urls:
        parser.error("the files hold no URLs")
    log = pa.table({"url": repeated(urls, options.rows)})
    print(f"{len(log):,} rows{'' if options.files else ' of a made-up ad log'}, one thread\n")
    for name in options.engine or ENGINES:
        print(name)
        ENGINES[name](log, options.rounds)


if __name__ == "__main__":
    main()
