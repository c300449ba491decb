"""udfs/clickhouse, as ClickHouse's own engine runs it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.engines.cases import RULES, TELLTALE
from tests.support import ROOT
from tests.udfs.support import URLS, keys_of, shown

pytestmark = pytest.mark.slow

VALUES = [
    b"https://example.com/\xff",
    b"\xc3",
    b"https://example.com/" + b"a" * 3_000_000,
    *(None if url is None else url.encode() for url in URLS),
]
KEYS = ["n1url", "n2url", "n1hash", "n2hash"]
CONFIG = """
<clickhouse>
    <user_scripts_path>{0}/</user_scripts_path>
    <user_defined_executable_functions_config>{0}/*_function.xml</user_defined_executable_functions_config>
</clickhouse>
"""
# A line in for each statement, and a line out with its rows or its error.
SESSION = """
import chdb, json, sys

with chdb.connect("data?config-file=config.xml") as connection:
    for line in sys.stdin:
        try:
            rows = connection.query(json.loads(line), "JSONCompactEachRow").bytes().splitlines()
            print(json.dumps([json.loads(row) for row in rows]), flush=True)
        except RuntimeError as error:
            print(json.dumps(str(error)), flush=True)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clickhouse")
    shutil.copytree(ROOT / "udfs/clickhouse", folder, dirs_exist_ok=True)
    (folder / "config.xml").write_text(CONFIG.format(folder))
    (folder / "ours.toml").write_text(RULES)
    shipped = (folder / "urlnorm_function.xml").read_text()
    for prefix, old, new in [
        ("ours", "standard-2", str(folder / "ours.toml")),
        ("old", "standard-2", "momentum"),
        ("typo", "standard-2", "web3"),
        ("why", ".py n1url", ".py url_error"),
    ]:
        edited = shipped.replace("<name>", f"<name>{prefix}_").replace(old, new)
        (folder / f"{prefix}_function.xml").write_text(edited)
    log = pa.table({"id": range(len(VALUES)), "url": pa.array(VALUES, pa.binary())})
    pq.write_table(log, folder / "log.parquet")
    return folder


@pytest.fixture(scope="module")
def query(folder, warehouses):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        [sys.executable, "-c", SESSION],
        cwd=folder,
        env=warehouses | {"PATH": path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as session:

        def run(sql):
            print(json.dumps(sql), file=session.stdin, flush=True)
            if isinstance(answer := json.loads(session.stdout.readline()), str):
                raise RuntimeError(answer)
            return answer

        run("SET max_threads = 2, output_format_json_quote_64bit_integers = 0")
        run("CREATE TABLE log (id Int64, url Nullable(String)) ENGINE = MergeTree ORDER BY id")
        run("INSERT INTO log SELECT id, url FROM file('log.parquet')")
        yield run


def column(query, expression, settings=""):
    return [value for (value,) in query(f"SELECT {expression} FROM log ORDER BY id {settings}")]


@pytest.mark.parametrize("key", KEYS)
def test_keys_are_those_of_normalize(query, key):
    assert column(query, f"{key}(url)") == keys_of(VALUES, key)


def test_a_process_answers_block_after_block(query):
    expected = keys_of(VALUES, "n1url")
    assert column(query, "n1url(url)", "SETTINGS max_block_size = 37") == expected


@pytest.mark.parametrize("size", [65_536, 1_000_000])
def test_large_blocks_keep_their_order(query, size):
    assert query(f"""
        SELECT countIf(n1url(concat('a.jp/', number)) = concat('http://a.jp/', number, '/'))
        FROM numbers_mt(1000000) SETTINGS max_block_size = {size}
    """) == [[1_000_000]]


def test_a_query_that_is_cut_short_leaves_no_rows_for_the_next(query):
    slow = "SELECT max(n1url(concat('a.jp/', number))) FROM numbers_mt(50000000)"
    with pytest.raises(RuntimeError, match="TIMEOUT_EXCEEDED"):
        query(f"{slow} SETTINGS max_execution_time = 0.5")
    assert column(query, "n1url(url)") == keys_of(VALUES, "n1url")


def test_other_column_types(query):
    assert column(query, "n1url(toLowCardinality(url))") == keys_of(VALUES, "n1url")
    filled = keys_of([value or b"" for value in VALUES], "n1url")
    assert column(query, "n1url(ifNull(url, ''))") == filled
    assert column(query, "n1url(toLowCardinality(ifNull(url, '')))") == filled


def test_constants_arrays_and_no_rows(query):
    assert query("SELECT n2url('a.jp/b'), n2url(NULL), n2url('')") == [["http://a.jp", None, None]]
    assert query("SELECT arrayMap(x -> n2url(x), ['-', 'a.jp'])") == [[[None, "http://a.jp"]]]
    assert query("SELECT n1url(url) FROM log WHERE id < 0") == []


def test_a_hash_is_clickhouses_own_hash_of_the_key(query):
    assert column(query, "toInt64(xxHash64(n1url(url)))") == column(query, "n1hash(url)")


def test_the_command_chooses_the_profile_and_the_key(query, folder):
    ours = folder / "ours.toml"
    assert keys_of([TELLTALE], "n1url", ours) != keys_of([TELLTALE], "n1url")
    assert column(query, "ours_n1url(url)") == keys_of(VALUES, "n1url", ours)
    assert column(query, "old_n1url(url)") == keys_of(VALUES, "n1url", "momentum")
    reasons = column(query, "why_n1url(url)")
    assert reasons == keys_of(VALUES, "url_error")
    assert reasons[:3] == ["invalid_utf8", "invalid_utf8", "too_long"]


@pytest.mark.parametrize("rows", ["id = 3", "true"], ids=["one row", "more than a pipe holds"])
def test_an_unknown_profile_fails_the_query_and_says_so(query, rows):
    with pytest.raises(RuntimeError, match="'web3' is neither a built-in profile") as error:
        query(f"SELECT typo_n1url(url) FROM log WHERE {rows}")
    assert "example.com" not in str(error.value)


def test_the_guide(query):
    *_, last = map(query, shown("ClickHouse", "sql").split(";")[:-1])
    assert last == [["http://example.com/a/", 2]]
