"""Every function that takes a frame takes the same kinds. The rows are made up."""

import duckdb
import ibis
import narwhals as nw
import narwhals.stable.v1 as nw_v1
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un

URLS = ["https://a.jp/x?utm_source=1", "a.jp/x", None, "b.jp/y?sid=1", "b.jp/y?sid=2", "-"]
LOG = pa.table({"id": range(6), "the url": URLS, "title": ["X", "X", None, "Y", "Y", "Z"]})


class Stream:
    """A frame of some other library, which can be read once."""

    def __init__(self, table):
        self.reader = table.to_reader(2)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


def in_duckdb(table):
    return duckdb.from_arrow(table)


def in_ibis(table):
    connection = duckdb.connect()
    connection.from_arrow(table).create("log")
    return ibis.duckdb.from_connection(connection).table("log")


KINDS = {
    "polars": pl.DataFrame,
    "lazy": lambda table: pl.DataFrame(table).lazy(),
    "pandas": pa.Table.to_pandas,
    "table": pa.table,
    "batch": lambda table: pa.record_batch(table.to_pydict(), table.schema),
    "reader": lambda table: table.to_reader(2),
    "duckdb": in_duckdb,
    "ibis": in_ibis,
    "narwhals": lambda table: nw.from_native(table.to_pandas()),
    "narwhals lazy": lambda table: nw.from_native(table).lazy(),
    "narwhals duckdb": lambda table: nw.from_native(in_duckdb(table)),
    "narwhals v1": lambda table: nw_v1.from_native(pl.DataFrame(table)),
    "stream": Stream,
}
CHANGES = {
    "with_keys": un.with_keys,
    "dedupe": lambda frame, column: un.dedupe(frame, column, keep="max", by="id", count="copies"),
    "filter_urls": lambda frame, column: un.filter_urls(frame, column, block=["a.jp"]),
}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ibis")


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


def rows_of(frame):
    frame = nw.to_native(frame, pass_through=True)
    return pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)


@pytest.mark.parametrize("table", [LOG, LOG[:0]], ids=["rows", "empty"])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_frame_comes_back_as_the_kind_that_it_was(kind, change, table):
    frame, expected = kind(table), change(table, "the url")
    result = change(frame, "the url")
    assert type(result) is (pa.Table if kind is Stream else type(frame))
    assert rows_of(result).select(expected.column_names).to_pylist() == expected.to_pylist()


@pytest.mark.parametrize(
    "analysis",
    [
        lambda frame: un.report(frame, "the url", weight="id"),
        lambda frame: un.diff(frame, "the url", against="momentum"),
        lambda frame: un.score(frame, "the url", label="title"),
        lambda frame: un.learn(frame, "the url", label="title"),
    ],
    ids=["report", "diff", "score", "learn"],
)
def test_the_analyses(kind, analysis):
    assert str(analysis(kind(LOG))) == str(analysis(LOG)) != str(analysis(LOG[:2]))


def test_a_site_list(kind):
    sites = un.SiteList(kind(pa.table({"site": ["a.jp", "b.jp"], "topic": [1, 2]})), label="topic")
    assert sites.label_arrow(["b.jp/x", "c.jp"]).to_pylist() == ["2", None]


def test_earlier_rows(kind):
    kept = un.dedupe(LOG, "the url", within="title", against=kind(LOG[:1]))
    assert kept["id"].to_pylist() == [2, 3, 4, 5]


@pytest.mark.parametrize("function", [un.report, *CHANGES.values()], ids=["report", *CHANGES])
def test_a_wrong_column(kind, function):
    with pytest.raises(ValueError, match="there is no column 'the_url'; did you mean 'the url'"):
        function(kind(LOG), "the_url")
    with pytest.raises(TypeError, match="expected a column of strings"):
        function(kind(LOG), "id")


@pytest.mark.parametrize("function", [un.report, *CHANGES.values()], ids=["report", *CHANGES])
@pytest.mark.parametrize("value", [URLS, LOG["the url"], {"url": URLS}, None], ids=type)
def test_what_is_no_frame(function, value):
    with pytest.raises(TypeError, match="expected a frame of Polars, pandas"):
        function(value, "url")


def test_a_relation_keeps_its_types_its_values_and_its_connection():
    connection = duckdb.connect()
    connection.sql("""
        CREATE TABLE log AS SELECT 'a.jp' AS url, uuid() AS "a ""b"" c", 'a'::ENUM('b', 'a') AS e,
            340282366920938463463374607431768211455::UHUGEINT AS huge, '{"a": 1}'::JSON AS j,
            {'at': '01:02:03+09'::TIMETZ, 'note': ' a, ''b'' '} AS s, '101'::BIT AS bits,
            'infinity'::DATE AS d, MAP {'a': [1]} AS m, INTERVAL 3000000 HOUR AS i, now() AS t
    """)
    log = connection.table("log")
    keyed = un.with_keys(log, "url", keys="n2url")
    assert (keyed.columns, keyed.types[:-1]) == ([*log.columns, "n2url"], log.types)
    as_text = "COLUMNS(*)::VARCHAR"
    assert keyed.select(as_text).fetchall() == [(*log.select(as_text).fetchall()[0], "http://a.jp")]
    assert len(keyed.join(un.dedupe(log, "url"), "url").join(log, "url")) == 1
    assert connection.sql("SELECT n2url FROM keyed").fetchall() == [("http://a.jp",)]
    assert connection.sql("SHOW TABLES").fetchall() == [("log",)]


def test_a_relation_has_no_two_names_that_differ_in_case():
    with pytest.raises(ValueError, match="there is already a column 'n1url'"):
        un.with_keys(duckdb.sql("SELECT 'a.jp' AS url, 1 AS N1URL"), "url")


def test_an_ibis_table_joins_with_those_of_its_backend():
    log = in_ibis(LOG)
    joined = log.join(un.with_keys(log, "the url").select("id", "n2url"), "id")
    assert joined.filter(joined.n2url == "http://b.jp").count().to_pyarrow().as_py() == 2


def test_odd_values_in_pandas_spoil_only_their_own_rows():
    frame = pd.DataFrame(
        {"url": ["a.jp", "a.jp/\ud800", None], "title": [1, "b", 2.5]}, dtype=object
    )
    as_bytes = pa.table({"url": [b"a.jp", b"a.jp/\xed\xa0\x80", None], "title": ["1", "b", "2.5"]})
    assert str(un.report(frame)) == str(un.report(as_bytes))
    assert str(un.score(frame, label="title")) == str(un.score(as_bytes, label="title"))


@pytest.mark.parametrize("right", ["'x' AS note", "'x' AS url"])
def test_a_joined_relation(right):
    connection = duckdb.connect()
    left = connection.sql("SELECT 1 AS k, 'a.jp' AS url").set_alias("l")
    joined = left.join(connection.sql(f"SELECT 1 AS k, 'b.jp' AS ref, {right}").set_alias("r"), "k")
    keyed = un.with_keys(joined, "ref", keys="n2url")
    assert keyed.fetchall() == [(1, "a.jp", "b.jp", "x", "http://b.jp")]
    assert un.filter_urls(joined, "ref", block=["b.jp"]).fetchall() == []
    assert un.report(joined, "ref").top_sites["n2url"].to_list() == ["http://b.jp"]


@pytest.mark.parametrize("setting", ["enable_external_access", "python_enable_replacements"])
def test_a_relation_of_a_locked_connection(setting):
    connection = duckdb.connect()
    connection.execute(f"SET {setting} = false")
    keyed = un.with_keys(connection.sql("SELECT 'a.jp' AS url"), "url", keys="n2url")
    assert keyed.fetchall() == [("a.jp", "http://a.jp")]


def test_an_enum_of_duckdb_keeps_its_order():
    rows = duckdb.sql("SELECT 'a.jp' AS url, unnest(['3', '1', '2'])::ENUM('3', '2', '1') AS rank")
    assert un.dedupe(rows, "url", keep="max", by="rank").fetchall() == [("a.jp", "1")]


def test_mixed_values_in_pandas_are_compared_as_text():
    frame = pd.DataFrame({"url": "a.jp", "part": [1, "b", "1", None, 2**70, "b"]})
    assert un.dedupe(frame, "url", within="part").index.to_list() == [0, 1, 3, 4]
