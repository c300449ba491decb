"""The same cases through every real engine. Each gives a list of (n1url, n2url) for URLS."""

import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import urlnorm_df as un
from tests.engines.cases import TELLTALE, URLS
from tests.support import run_python
from urlnorm_df.engines import pyarrow as in_pyarrow

TABLE = pa.table({"id": range(len(URLS)), "url": URLS})
QUERIES = {
    "functions": "SELECT n1url(url), n2url(url) FROM log ORDER BY id",
    "struct": "SELECT k.n1url, k.n2url FROM (SELECT id, url_keys(url) AS k FROM log) ORDER BY id",
}


def pairs(table):
    return list(zip(table["n1url"].to_pylist(), table["n2url"].to_pylist(), strict=True))


@pytest.fixture(params=["standard", "momentum", "custom"])
def profile(request, rule_file):
    return rule_file if request.param == "custom" else request.param


@pytest.fixture
def expected(profile):
    return pairs(un.normalize(URLS, profile=profile))


def test_the_cases_tell_the_profiles_apart(rule_file):
    results = [pairs(un.normalize(URLS, profile=p)) for p in ("standard", "momentum", rule_file)]
    assert results[0] != results[1] != results[2] != results[0]
    assert un.first_normalize_url(TELLTALE, profile=rule_file) == "http://example.com/a/"


def test_duckdb(in_duckdb, connection, profile, expected):
    in_duckdb.register(connection, profile=profile)
    connection.register("log", TABLE)
    for query in QUERIES.values():
        assert connection.sql(query).fetchall() == expected


def test_pandas(pd, profile, expected):
    frame = pd.DataFrame({"url": URLS})
    urls = frame["url"].urlnorm
    for keyed in [
        un.with_keys(frame, "url", profile=profile),
        urls.keys(profile=profile),
        pd.concat([urls.n1url(profile=profile), urls.n2url(profile=profile)], axis=1),
    ]:
        assert pairs(pa.Table.from_pandas(keyed)) == expected


def test_pyarrow(profile, expected):
    in_pyarrow.register(profile=profile)
    called = {key: pc.call_function(key, [TABLE["url"]]) for key in ("n1url", "n2url")}
    assert pairs(called) == expected

    columns = {key: getattr(in_pyarrow, key)("url", profile=profile) for key in called}
    assert pairs(ds.dataset(TABLE).to_table(columns=columns)) == expected
    assert pairs(un.with_keys(TABLE.to_reader(1000), "url", profile=profile).read_all()) == expected


@pytest.mark.slow
def test_spark(in_spark, spark, profile, expected):
    log = spark.createDataFrame(list(enumerate(URLS)), "id long, url string")
    log.createOrReplaceTempView("log")
    in_spark.register(spark, profile=profile)
    one_by_one = in_spark.n1url("url", profile=profile), in_spark.n2url(log.url, profile=profile)
    for keyed in [
        *map(spark.sql, QUERIES.values()),
        log.select(*one_by_one),
        log.select(in_spark.keys("url", profile=profile)).select("url_keys.*"),
        in_spark.with_keys(log, "url", profile=profile).select("n1url", "n2url"),
    ]:
        assert list(map(tuple, keyed.collect())) == expected


@pytest.mark.slow
def test_c(c_program, profile, expected):
    """C has an empty string for null, and gives back a URL with a bad escape."""
    reasons = un.normalize(URLS, keys="url_error", profile=profile)[0].to_pylist()
    lines = [
        url if reason == "invalid_escape" else key or ""
        for url, reason, keys in zip(URLS, reasons, expected, strict=True)
        for key in keys
    ]
    ran = c_program(
        "keys", urls="".join(f"{url or ''}\n" for url in URLS).encode(), profile=profile
    )
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert ran.stdout.decode().splitlines() == lines


@pytest.mark.parametrize(
    ("extra", "library"), [("duckdb", "duckdb"), ("pandas", "pandas"), ("spark", "pyspark")]
)
def test_a_missing_engine_gives_the_install_command(extra, library, monkeypatch):
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in (extra, "_spark_udfs"):
        monkeypatch.delitem(sys.modules, f"urlnorm_df.engines.{name}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=rf'pip install "\.\[{extra}\]"'):
        __import__(f"urlnorm_df.engines.{extra}")


@pytest.mark.slow
def test_with_keys_loads_no_engine():
    code = """
import sys, polars, urlnorm_df
urlnorm_df.with_keys(polars.DataFrame({"url": ["a.jp"]}), "url")
try:
    urlnorm_df.with_keys({}, "url")
except TypeError:
    print(*{"duckdb", "pandas", "pyspark"} & set(sys.modules), end="none")
"""
    assert run_python(code).stdout == "none"
