import os
import re
import subprocess
from pathlib import Path

import cloudpickle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import urlnorm_df as un
from benchmarks.engines import SPARK_ENVIRONMENT, SPARK_SETTINGS
from tests.duplicates.model import CHOICES, EARLIER, TABLE, expected, found
from tests.engines.cases import TELLTALE
from tests.etl.support import save
from tests.support import ROOT
from urlnorm_df.etl import add_keys

pytestmark = pytest.mark.slow


def test_with_keys_is_one_arrow_pass(in_spark, spark, capsys):
    log = spark.createDataFrame([(b"a.jp/x",), (b"\xff",)], "`page.u``rl` binary")
    keyed = in_spark.with_keys(log, "page.u`rl", keys=["n2url", "url_error"], prefix="ref.")
    keyed.explain()
    plan = capsys.readouterr().out
    assert (plan.count("ArrowEvalPython"), plan.count("url_keys(")) == (1, 1)
    assert keyed.columns == ["page.u`rl", "ref.n2url", "ref.url_error"]
    assert [row[1:] for row in keyed.collect()] == [("http://a.jp", None), (None, "invalid_utf8")]


def test_sql_takes_nulls_a_prefix_and_strings_that_are_not_utf8(in_spark, spark):
    in_spark.register(spark, prefix="why_", keys="url_error")
    # Before 4.1, SQL must hand such a string over as binary.
    kind = "STRING" if spark.version >= "4.1" else "BINARY"
    query = f"SELECT why_n1url(NULL), why_url_keys(CAST(X'FF' AS {kind})).url_error"
    assert tuple(spark.sql(query).first()) == (None, "invalid_utf8")
    log = spark.sql("SELECT CAST(X'FF' AS STRING) AS url")
    assert in_spark.with_keys(log, "url", keys="url_error").drop("url").first()[0] == "invalid_utf8"


def test_mistakes_are_named(in_spark, spark):
    log = spark.createDataFrame([(1, "-", "")], "id long, url string, N1URL string")
    with pytest.raises(ValueError, match="already a column 'N1URL'"):
        in_spark.with_keys(log, "url")
    with pytest.raises(TypeError, match="'id' is bigint"):
        in_spark.with_keys(log, "id", keys="n2url")
    with pytest.raises(Exception, match=r"no keys for '-': .*\(not_a_url\)"):
        log.select(in_spark.n2url("url", strict=True)).collect()


@pytest.mark.filterwarnings("ignore:.*pandas")
def test_a_profile_travels_to_every_executor(in_spark, spark, tmp_path):
    from pyspark.sql import functions

    rules = tmp_path / "gone.toml"
    rules.write_text('extends = "standard"\n[[trackers]]\ndrop = ["clickref", "travels"]')
    url = functions.concat(functions.lit(f"{TELLTALE}&travels="), "id")
    key = in_spark.n1url(url, profile=rules)
    rules.unlink()

    @functions.pandas_udf("string")
    def with_executor(keys):
        return f"{os.getppid()} " + keys

    rows = spark.range(0, 24, numPartitions=24).select(with_executor(key)).collect()
    executors, keys = zip(*(row[0].split() for row in rows), strict=True)
    assert set(keys) == {"http://example.com/a/"}
    assert len(set(executors)) == 2


def test_a_list_is_broadcast_rather_than_sent_with_each_task(in_spark, spark, monkeypatch):
    from pyspark.sql import functions

    sent, register = {}, type(spark.udf).register
    monkeypatch.setattr(
        type(spark.udf), "register", lambda _, n, udf: sent.setdefault(n, register(_, n, udf))
    )
    sites = un.SiteList([f"site{number}.example.com" for number in range(20_000)])
    in_spark.register(spark, site_lists={"listed": sites})
    assert len(cloudpickle.dumps(sent["listed"].func)) < 2000 < len(cloudpickle.dumps(sites))
    spark.sparkContext._pickled_broadcast_vars.clear()  # Pickling it here left a note for Spark.

    entries = functions.expr("listed(concat('https://site7.example.com/', id))")
    log = spark.range(0, 12, numPartitions=12).select(entries)
    assert {row[0] for row in log.collect()} == {"site7.example.com"}


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_dedupe_keeps_the_rows_that_a_frame_keeps(in_spark, spark, choice):
    log = spark.createDataFrame(TABLE.to_pylist(), "id long, url string, score double, part long")
    assert log.rdd.getNumPartitions() > 1
    stored = spark.createDataFrame([(key,) for key in EARLIER], "old string")
    against = {"against": stored, "against_column": "old"} if "by" in choice else {}
    kept = in_spark.dedupe(log, "url", **choice, **against)
    assert kept.columns == log.columns + ["copies"] * ("count" in choice)
    rows = [row.asDict() for row in kept.collect()]
    assert found(rows) == expected(**choice, earlier=EARLIER if against else ())


def test_dedupe_reads_text_and_earlier_urls_as_a_frame_does(in_spark, spark):
    rows = [("a.jp", 1, "9"), ("a.jp/", 1, "10"), ("a.jp", 2, None), ("a.jp", None, "1")]
    log = spark.createDataFrame(rows, "url string, day long, at string")
    seen = spark.createDataFrame([(" https://A.jp/#top", "2")], "url string, day string")
    kept = in_spark.dedupe(log, "url", keep="max", by=["day", "at"], within="day", against=seen)
    assert list(map(tuple, kept.collect())) == [rows[1], rows[3]]
    with pytest.raises(ValueError, match="neither keys nor URLs"):
        in_spark.dedupe(log, "url", against=seen, against_column="day")
    with pytest.raises(ValueError, match="must be all numbers"):
        in_spark.dedupe(log, "url", keep="max", by="url")


def test_dedupe_checks_the_footers_of_earlier_keys(in_spark, spark, tmp_path):
    old = tmp_path / "last week"
    add_keys(save(tmp_path / "old.csv", ["a.jp/1"]), old / "0.parquet", profile="web")
    log = spark.createDataFrame([("a.jp/1",), ("a.jp/2",), (None,)], "`page.url` string")
    kept = in_spark.dedupe(log, "page.url", against=old, profile="web", count="a.b")
    assert list(map(tuple, kept.collect())) == [("a.jp/2", 1), (None, 1)]
    with pytest.raises(ValueError, match="keys of the profile 'web'"):
        in_spark.dedupe(log, "page.url", against=old)
    with pytest.raises(ValueError, match="already a column"):
        in_spark.dedupe(log, "page.url", count="PAGE.URL")


@pytest.mark.parametrize("function", [un.report, un.SiteList, lambda log: un.dedupe(log, "url")])
def test_a_frame_is_not_brought_to_the_driver(spark, function):
    with pytest.raises(TypeError, match="pyspark"):
        function(spark.sql("SELECT 'a.jp' AS url"))


def test_the_example_in_the_docs(spark):
    page = (ROOT / "docs/reference/engines.md").read_text()
    (example,) = re.findall(r"```python\n(# Needs Java\.\n.*?)```", page, re.DOTALL)
    assert "assert " in example
    exec(example, {})


def test_the_job_rewrites_a_tree(in_spark, rule_file, tmp_path):
    import pyspark

    files = {"month=01": {"link": [TELLTALE, None]}, "month=02": {"link": ["-"], "cost": [5]}}
    for folder, columns in files.items():
        (tmp_path / "in" / folder).mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / "in" / folder / "0.parquet")
    home = Path(pyspark.__file__).parent
    subprocess.run(
        [
            *[home / "bin/spark-submit", "--master", "local[1]"],
            *[f"--conf={name}={value}" for name, value in SPARK_SETTINGS.items()],
            *[ROOT / "udfs/spark/add_keys.py", "in", "out", "--column", "link", "--keys", "n1url"],
            *["--profile", rule_file, "--partition-by", "month"],
        ],
        cwd=tmp_path,
        env=os.environ | SPARK_ENVIRONMENT | {"SPARK_HOME": str(home)},
        check=True,
    )
    key = un.first_normalize_url(TELLTALE, profile=rule_file)
    assert {path.name: pq.read_table(path).to_pydict() for path in tmp_path.glob("out/m*")} == {
        "month=01": {"link": [TELLTALE, None], "cost": [None, None], "n1url": [key, None]},
        "month=02": {"link": ["-"], "cost": [5], "n1url": [None]},
    }
