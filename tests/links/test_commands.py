import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from urlnorm_df.cli import main
from urlnorm_df.etl import add_keys
from urlnorm_df.links import LinkTable, decode_id, files, store

A, B = "https://example.com/a?utm_source=mail", "https://例え.jp/頁"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("urls.csv").write_text(f"id,url\n01,{A}\n02,-\n03,{B}\n", encoding="utf-8")


@pytest.fixture
def table():
    table = LinkTable("links.db", start=10, base="https://go.example/")
    table.shorten([A, B])
    return table


def run(line, stdin=None, status=0):
    result = CliRunner().invoke(main, ["links", *line.split()], stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_shorten_adds_codes_and_short_urls():
    result = run("shorten links.db urls.csv --start 62 --base https://go.example")
    assert result.stdout.splitlines() == [
        "id,url,code,short_url",
        f"01,{A},01,https://go.example/01",
        "02,-,,",
        f"03,{B},11,https://go.example/11",
    ]
    assert "3 rows, 1 without a code" in result.stderr
    assert run("shorten links.db urls.csv").stdout == result.stdout


def test_shorten_a_list_on_stdin_by_digest_and_by_page():
    urls = "https://example.com/\nhttp://example.com/?gclid=1\n"
    run("shorten links.db - --scheme digest --per-page --prefix x_ -o out.parquet", urls)
    assert pq.read_table("out.parquet")["x_code"].to_pylist() == ["1wtzcm", "1wtzcm"]
    assert run("shorten links.db -", urls).stdout.count("1wtzcm") == 2


def test_expand_in_place_or_into_a_new_column(table):
    log = f"url,n\nhttps://go.example/a,1\nb,2\nhttps://go.example/c,3\n{B},4\n"
    result = run("expand links.db -", log)
    assert result.stdout == f"url,n\n{A},1\n{B},2\nhttps://go.example/c,3\n{B},4\n"
    assert "4 rows, 2 expanded" in result.stderr
    lines = run("expand links.db - --into target --no-bare-codes", log).stdout.splitlines()
    assert lines[:3] == ["url,n,target", f"https://go.example/a,1,{A}", "b,2,b"]


def test_the_first_of_a_list_of_codes_is_not_lost_as_a_header():
    start = decode_id(["link"])[0].as_py()
    assert LinkTable("links.db", start=start).shorten([A, B]).to_pylist() == ["link", "mink"]
    assert "--no-header" in run("expand links.db -", "link\nmink\n", status=2).stderr
    assert run("expand links.db - --no-header", "link\nmink\n").stdout == f"url\n{A}\n{B}\n"
    assert run("expand links.db - --header", "link\nmink\n").stdout == f"link\n{B}\n"
    assert run("expand links.db -", "mink\nlink\n").stdout == f"url\n{B}\n{A}\n"
    assert run("expand links.db -", "code\nmink\n").stdout == f"code\n{B}\n"


@pytest.mark.parametrize("kind", [pa.string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())])
def test_parquet_keeps_its_rows_and_other_columns(table, kind, monkeypatch):
    monkeypatch.setattr(files, "BATCH_ROWS", 2)
    urls = pa.array(["a", None, "x", "go.example/b", "a"], kind)
    log = pa.table({"url": urls, "n": pa.array(range(5), pa.int8())})
    Path("logs").mkdir()
    for start in range(5):
        pq.write_table(log.slice(start, 1), f"logs/{start}.parquet")
    run("expand links.db logs -o out.parquet")
    expected = pa.array([A, None, "x", B, A], getattr(kind, "value_type", kind))
    assert pq.read_table("out.parquet") == log.set_column(0, "url", expected)


def test_a_field_of_json_lines(table):
    log = '{"page": {"url": "go.example/a"}}\n'
    assert "--into" in run("expand links.db - --column page.url", log, status=2).stderr
    assert A in run("expand links.db - --column page.url --into target", log).stdout


def test_json_lines_keep_their_other_fields_as_written(table):
    log = '{"n": 1.10, "url": "b"}\n{"url": "x", "n": "one", "more": {}}\n'
    log += '{}\n{"url": 5}\n{"url": "\\/\\ud800"}\n'
    assert run("expand links.db -", log).stdout == log.replace('"b"', f'"{B}"')
    assert run("expand links.db -", '{"to": "b"}').stdout == f'{{"to": "{B}"}}\n'
    first, second, *_ = run("shorten links.db -", log).stdout.splitlines()
    assert first == '{"n": 1.10, "url": "b","code":null,"short_url":null}'
    assert second.startswith('{"url": "x", "n": "one", "more": {},')


def test_joined_partitions_are_columns(table):
    Path("lake/day=1").mkdir(parents=True)
    Path("urls.csv").rename("lake/day=1/urls.csv")
    assert run("shorten links.db lake").stdout.splitlines()[0].endswith(",day,code,short_url")


def test_a_copy_does_not_pass_for_the_keys_jobs_own(table):
    add_keys("urls.csv", "keyed.parquet")
    run("shorten links.db keyed.parquet -o short.parquet")
    with pytest.raises(FileExistsError, match="not known to be from this job"):
        add_keys("urls.csv", "short.parquet", resume=True)


def test_a_file_without_rows(table):
    assert run("shorten links.db -", "id,url\n").stdout == "id,url,code,short_url\n"


def test_clicks(table):
    with store.connect(table.path) as db:
        store.add_clicks(db, {"b": 3})
    assert run("clicks links.db").stdout == f"code,url,clicks\nb,{B},3\na,{A},0\n"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("expand typo.db urls.csv", 1, "there is no link table"),
        ("clicks typo.db", 1, "there is no link table"),
        ("serve typo.db", 1, "there is no link table"),
        ("shorten new.db typo.csv", 1, "does not exist"),
        ("shorten urls.csv links.db", 1, "not a link table"),
        ("shorten links.db urls.csv --scheme digest", 1, "cannot change"),
        ("shorten links.db urls.csv --strict -o out.csv", 1, "not_a_url"),
        ("shorten links.db urls.csv --column uri", 2, "did you mean 'url'"),
        ("shorten links.db urls.csv -o urls.csv --overwrite", 2, "is the input"),
        ("shorten links.db urls.csv -o links.db --to csv --overwrite", 2, "is the link table"),
        ("clicks links.db -o links.db --to csv --overwrite", 2, "is the link table"),
        ("shorten links.db urls.csv --start -1", 2, "--start"),
        ("expand links.db", 2, "Missing argument 'INPUT'"),
        ("clicks links.db -o urls.csv", 1, "already exists"),
        ("expand links.db urls.csv --into id", 2, "already has a column 'id'"),
    ],
)
def test_mistakes_change_no_file(table, line, status, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (said,) = run(line, status=status).stderr.splitlines()
    assert message in said
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.slow
def test_serve_without_the_extra(table):
    code = "import sys; sys.modules['uvicorn'] = None; from urlnorm_df.cli import main; main()"
    command = [sys.executable, "-c", code, "links", "serve", "links.db"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert 'pip install ".[serve]"' in result.stderr
    assert "Traceback" not in result.stderr
