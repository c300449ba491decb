import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import urlnorm_df as un
from tests.engines.cases import TELLTALE
from tests.support import ROOT, run_python

KEPT, DROPPED = "http://example.com/a/?clickref=1", "http://example.com/a/"


def value(connection, expression):
    return connection.execute(f"SELECT {expression} FROM (SELECT ? AS u)", [TELLTALE]).fetchone()[0]


def test_a_second_registration_replaces_the_first(in_duckdb, connection, rule_file):
    in_duckdb.register(connection)
    in_duckdb.register(connection, profile=rule_file, keys=["url_error", "n1url"])
    in_duckdb.register(connection, prefix="old_")
    assert value(connection, "[n1url(u), old_n1url(u)]") == [DROPPED, KEPT]
    assert value(connection, "url_keys('-')") == {"url_error": "not_a_url", "n1url": None}
    assert value(connection, "url_keys(NULL)") == {"url_error": None, "n1url": None}


def test_a_cursor_shares_the_functions_until_it_registers_its_own(in_duckdb, connection, rule_file):
    in_duckdb.register(connection)
    cursor = connection.cursor()
    assert value(cursor, "n1url(u)") == KEPT
    in_duckdb.register(cursor, profile="momentum")
    in_duckdb.register(cursor, profile=rule_file)
    assert [value(cursor, "n1url(u)"), value(connection, "n1url(u)")] == [DROPPED, KEPT]


@pytest.mark.slow
def test_the_functions_outlive_the_connection_that_registered_them(in_duckdb, tmp_path):
    code = """
import sys, duckdb
from urlnorm_df.engines.duckdb import register
first, second = duckdb.connect(sys.argv[1]), duckdb.connect(sys.argv[1])
register(first)
first.close()
del first
print(second.sql("SELECT n2url('a.jp/b')").fetchall()[0][0])
"""
    assert run_python(code, tmp_path / "log.duckdb").stdout == "http://a.jp\n"


def test_mistakes_are_named(in_duckdb, connection):
    with pytest.raises(TypeError, match="expected a DuckDB connection, not str"):
        in_duckdb.register("log.duckdb")
    with pytest.raises(ValueError, match="prefix must be"):
        in_duckdb.register(connection, prefix="a; b")
    in_duckdb.register(connection, strict=True)
    with pytest.raises(in_duckdb.duckdb.Error, match=r"no keys for '-': .*\(not_a_url\)"):
        value(connection, "n1url('-')")


def test_the_sql_rewrites_a_tree(in_duckdb, connection, tmp_path):
    files = {"month=01": {"url": ["a.jp/x", None]}, "month=02": {"url": ["-"], "cost": [5]}}
    for folder, columns in files.items():
        (tmp_path / "in" / folder).mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / "in" / folder / "0.parquet")
    sql = (ROOT / "udfs/duckdb/add_keys.sql").read_text()
    folders = {"source": str(tmp_path / "in"), "target": str(tmp_path / "out")}
    in_duckdb.register(connection)
    connection.execute(sql, folders | {"partition_by": "month"})

    written = {path.name: pq.read_table(path).to_pylist() for path in (tmp_path / "out").iterdir()}
    assert written == {
        "month=01": [
            {"url": "a.jp/x", "cost": None, "n1url": "http://a.jp/x/", "n2url": "http://a.jp"},
            {"url": None, "cost": None, "n1url": None, "n2url": None},
        ],
        "month=02": [{"url": "-", "cost": 5, "n1url": None, "n2url": None}],
    }
    with pytest.raises(in_duckdb.duckdb.IOException, match="not empty"):
        connection.execute(sql, folders | {"partition_by": "month"})
    again = {"source": folders["target"], "target": str(tmp_path / "again")}
    with pytest.raises(in_duckdb.duckdb.Error, match="already a column n1url"):
        connection.execute(sql, again | {"partition_by": "month"})


def test_a_list_takes_the_prefix_and_is_replaced(in_duckdb, connection):
    for entry in ("example.com", "example.com/a"):
        in_duckdb.register(connection, prefix="is_", site_lists={"blocked": un.SiteList([entry])})
        assert value(connection, "[is_blocked(u), is_blocked('a.jp')]") == [entry, None]


def test_mistakes_in_lists_are_named_before_anything_is_registered(in_duckdb, connection):
    sites = un.SiteList(["a.jp"])
    for site_lists, error, message in [
        (sites, TypeError, "maps names to lists"),
        ({"blocked": ["a.jp"]}, TypeError, "expected a SiteList for 'blocked'"),
        ({"a(url); b": sites}, ValueError, "letters, digits"),
        ({"N1url": sites}, ValueError, "two functions"),
        ({"a": sites, "A": sites}, ValueError, "two functions"),
    ]:
        with pytest.raises(error, match=message):
            in_duckdb.register(connection, site_lists=site_lists)
    with pytest.raises(in_duckdb.duckdb.CatalogException):
        value(connection, "n1url(u)")
