"""Every column and every function, through each engine, against the Arrow functions."""

import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.engines.cases import URLS
from urlnorm_df import arrow
from urlnorm_df.definition import COLUMNS

VALUES = [*URLS[:5000], "https://kim.github.io/a", "/a?b=1", "../c", "ftp://u:p@a.jp:8/?q=%FF&q=2"]


def cycle(*values):
    return [values[row % len(values)] for row in range(len(VALUES))]


LOG = pa.table(
    {
        "id": range(len(VALUES)),
        "url": VALUES,
        "name": cycle("q", "utm_source", None, "clickref", ""),
        "bundle": cycle("com.example.app", "123", None),
        "os": cycle("Fire OS", "iOS 17", "Roku", None),
        "base": cycle(
            "example.com", "https://例え.jp/a/b/", "a.jp", None, "https://b.jp/x/", "-", "c.jp"
        ),
    }
)
KEYS = {"keys": list(COLUMNS), "private_domains": True}
SITES = pa.table({"site": ["example.com/a", "例え.jp"], "kind": ["ads", "news"]})
LISTS = {"blocked": un.SiteList(SITES, label="kind"), "Empty": un.SiteList([])}
CALLS = {
    "keys": "url_keys(url)",
    "parts": "url_parts(url)",
    "blocked": "blocked(url)",
    "label": "blocked_label(url)",
    "app": "app_key(bundle, os)",
    "links": "find_urls(url)",
    "shown": "url_readable(url)",
    "pairs": "url_query_pairs(url)",
    "unlisted": "EMPTY(url)",
    "q": "url_query_param(url, 'q')",
    "named": "url_query_param(url, name)",
    "on_one_base": "url_resolve(url, 'example.com')",
    "on_bases": "url_resolve(url, base)",
    "nulls": "coalesce(url_resolve(NULL, NULL), url_query_param(url, NULL), blocked(NULL))",
}
QUERY = f"SELECT {', '.join(f'{c} AS {name}' for name, c in CALLS.items())} FROM log ORDER BY id"


@pytest.fixture(scope="module")
def expected():
    names = LOG["name"].to_pylist()
    params = {name: arrow.query_param(VALUES, name).to_pylist() for name in set(names) - {None}}
    columns = {
        "keys": un.normalize(VALUES, **KEYS).to_pylist(),
        "parts": arrow.parts(VALUES).to_pylist(),
        "blocked": LISTS["blocked"].match_arrow(VALUES).to_pylist(),
        "label": LISTS["blocked"].label_arrow(VALUES).to_pylist(),
        "app": arrow.app_key(LOG["bundle"], os=LOG["os"]).to_pylist(),
        "links": arrow.find_urls(VALUES).to_pylist(),
        "shown": arrow.readable(VALUES).to_pylist(),
        "pairs": arrow.query_pairs(VALUES).to_pylist(),
        "q": params["q"],
        "named": [None if name is None else params[name][row] for row, name in enumerate(names)],
        "on_one_base": arrow.resolve(VALUES, base="example.com").to_pylist(),
        "on_bases": arrow.resolve(VALUES, base=LOG["base"]).to_pylist(),
    }
    assert all(len(set(map(str, column))) > 2 for column in columns.values())
    assert columns["keys"][-4]["url_domain"] == "kim.github.io"
    return columns | dict.fromkeys(["unlisted", "nulls"], cycle(None))


@pytest.mark.parametrize("views", [False, True])
def test_duckdb(in_duckdb, connection, expected, views):
    if views:
        connection.execute("SET GLOBAL arrow_output_version = '1.4'")
        connection.execute("SET GLOBAL produce_arrow_string_view = true")
    # The cursor finds the names taken, and so gets macros.
    for each in (connection, connection.cursor()):
        in_duckdb.register(each, **KEYS, site_lists=LISTS)
        each.register("log", LOG)
        assert pa.table(each.sql(QUERY)).to_pydict() == expected


@pytest.mark.slow
def test_spark(in_spark, spark, expected):
    in_spark.register(spark, **KEYS, site_lists=LISTS)
    schema = ", ".join(
        f"{name} {'long' if name == 'id' else 'string'}" for name in LOG.schema.names
    )
    log = spark.createDataFrame(LOG.to_pylist(), schema)
    log.createOrReplaceTempView("log")
    rows = [row.asDict(recursive=True) for row in spark.sql(QUERY).collect()]
    assert {name: [row[name] for row in rows] for name in CALLS} == expected
    keyed = in_spark.with_keys(log, "url", **KEYS).select(*COLUMNS)
    assert [row.asDict() for row in keyed.collect()] == expected["keys"]
    lists = spark.createDataFrame([(["a.jp", None],), (None,)], "urls array<string>")
    rows = in_spark.with_keys(lists, "urls", keys=["n2url", "n2hash"]).collect()
    assert rows[0]["n2hash"] == un.normalize(["a.jp", None], keys="n2hash")[0].to_pylist()
    assert [row["n2url"] for row in rows] == [["http://a.jp", None], None]


def test_pandas(pd, expected):
    log = LOG.to_pandas().set_axis(cycle(7, 3))
    urls = log["url"].urlnorm
    results = {
        "keys": urls.keys(**KEYS),
        "parts": urls.parts(),
        "blocked": urls.match(LISTS["blocked"]),
        "label": urls.label(LISTS["blocked"]),
        "app": log["bundle"].urlnorm.app_key(os=log["os"]),
        "links": urls.find_urls(),
        "shown": urls.readable(),
        "pairs": urls.query_pairs(),
        "q": urls.query_param("q"),
        "on_one_base": urls.resolve("example.com"),
        "on_bases": urls.resolve(log["base"]),
    }
    for name, result in [*results.items(), ("q", urls.query_params(["a", "q"])["q"])]:
        assert result.index.equals(log.index)
        is_frame = isinstance(result, pd.DataFrame)
        values = (
            pa.Table.from_pandas(result, preserve_index=False) if is_frame else pa.array(result)
        )
        assert values.to_pylist() == expected[name]
    assert results["parts"]["port"].dtype == "Int32"


def test_pandas_aligns_bases_by_index(pd):
    paths, hosts = pd.Series({1: "/a", 2: "/b"}), pd.Series({2: "b.jp", 1: "a.jp"})
    assert paths.urlnorm.resolve(hosts).to_dict() == {1: "http://a.jp/a", 2: "http://b.jp/b"}


def test_pyarrow(expected):
    keyed = un.with_keys(LOG.to_reader(1000), "url", **KEYS).read_all()
    assert keyed.select(list(COLUMNS)).to_pylist() == expected["keys"]
