import os
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import urlnorm_df as un
from benchmarks.engines import SPARK_ENVIRONMENT, SPARK_SETTINGS
from tests.engines.cases import TELLTALE
from tests.support import ROOT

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
    query = "SELECT why_n1url(NULL), why_url_keys(CAST(X'FF' AS STRING)).url_error"
    assert tuple(spark.sql(query).first()) == (None, "invalid_utf8")


def test_mistakes_are_named(in_spark, spark):
    log = spark.createDataFrame([(1, "-", "")], "id long, url string, N1URL string")
    with pytest.raises(ValueError, match="already a column 'N1URL'"):
        in_spark.with_keys(log, "url")
    with pytest.raises(TypeError, match="'id' is bigint"):
        in_spark.with_keys(log, "id", keys="n2url")
    with pytest.raises(Exception, match=r"no keys for '-': .*\(not_a_url\)"):
        log.select(in_spark.n2url("url", strict=True)).collect()


def test_a_profile_travels_and_is_compiled_once_a_worker(in_spark, spark, tmp_path):
    from pyspark.sql import functions

    rules = tmp_path / "gone.toml"
    rules.write_text('extends = "standard"\n[[trackers]]\ndrop = ["clickref", "travels"]')
    url = functions.concat(functions.lit(f"{TELLTALE}&travels="), "id")
    key = in_spark.n1url(url, profile=rules)
    rules.unlink()

    @functions.arrow_udf("string")
    def worker_state(keys: pa.Array) -> pa.Array:
        from urlnorm_df.rules.profile import _unpickle

        state = f"{os.getppid()} {os.getpid()} {_unpickle.cache_info().misses} {keys[0]}"
        return pa.repeat(state, len(keys))

    states = spark.range(0, 24, numPartitions=24).select(worker_state(key)).collect()
    executors, workers, compilations, keys = zip(*(row[0].split() for row in states), strict=True)
    assert set(keys) == {"http://example.com/a/"}
    assert len(set(executors)) == 2
    assert len(set(zip(workers, compilations, strict=True))) == len(set(workers)) < len(states)


def test_the_example_in_the_docs(spark):
    page = (ROOT / "docs/engines.md").read_text()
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
