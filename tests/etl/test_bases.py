"""`--base` and `--base-column`, in the job and in the analyses."""

import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from urlnorm_df.cli import main
from urlnorm_df.etl import add_keys

LOG = pl.DataFrame(
    [
        ("a.jp", "/x?utm_source=y", "https://r.jp/"),
        ("a.jp", "//favicon.ico", "https://r.jp/"),
        ("b.jp", "/x", "https://r.jp/"),
        ("-", "notes.md", "https://r.jp/"),
        ("a.jp", "-", "-"),
    ],
    schema=["Host", "path", "referrer"],
    orient="row",
)
PAGES = ["http://a.jp/x/", "http://a.jp//favicon.ico/", "http://b.jp/x/", None, None]


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.write_csv("log.csv")


def urlnorm(words):
    return CliRunner().invoke(main, words.split())


def test_keys_finds_the_paths_and_gives_reasons():
    run = urlnorm("keys log.csv -o out.parquet --base-column host --keys n1url,url_error")
    assert run.exit_code == 0
    assert "--base" not in run.stderr
    keyed = pl.read_parquet("out.parquet")
    assert keyed.select(LOG.columns).equals(LOG)
    assert keyed["n1url"].to_list() == PAGES
    assert keyed["url_error"].to_list() == [None] * 3 + ["not_a_url"] * 2


@pytest.mark.parametrize("encode", [lambda a: a, pa.Array.dictionary_encode])
def test_bad_values_keep_their_reasons_and_nulls_stay_null(encode):
    values = pa.array([b"/\xff", b"", None, b"/a", b"http://[", b"/" * 70_000, b"mailto:a"])
    pq.write_table(pa.table({"url": encode(values)}), "in.parquet")
    run = add_keys("in.parquet", "out.parquet", base="a.jp")
    reasons = "invalid_utf8", "empty", "null", "invalid_host", "too_long", "unsupported_scheme"
    assert run.rows_without_keys == dict.fromkeys(reasons, 1)


def test_a_crawl_keys_its_pages_and_links_together():
    pl.DataFrame({"page": ["a.jp/x/y"], "href": ["../z"]}).write_csv("crawl.csv")
    column, sites = {"page": "from_", "href": ""}, un.SiteList(["a.jp/z"])
    add_keys("crawl.csv", "out.csv", column=column, base_column="page", match=sites)
    found = pl.read_csv("out.csv").select("from_n1url", "n1url", "site_match")
    assert found.rows() == [("http://a.jp/x/y/", "http://a.jp/z/", "a.jp/z")]


def test_resume_notices_another_base():
    runs = [add_keys("log.csv", "o.parquet", base=b, resume=True) for b in ("a.jp", "a.jp", "b.jp")]
    assert [run.files_written for run in runs] == [1, 0, 1]


@pytest.mark.parametrize("command", ["keys", "report", "diff --against web"])
def test_a_column_of_paths_gets_a_hint(command):
    hint = "most of 'path' is paths: give their host with --base URL or --base-column NAME"
    assert hint in urlnorm(f"{command} log.csv --column path").stderr
    assert "--base" not in urlnorm(f"{command} log.csv --column referrer").stderr
    LOG.select("path", method=pl.lit("GET")).write_csv("paths.csv")
    assert hint in urlnorm(f"{command} paths.csv").stderr


@pytest.mark.parametrize("command", ["keys", "report", "diff --against web"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--base a.jp --base-column Host", "not both"),
        ("--base /a", "must be a URL or a host"),
        ("--base Host", "looks like a column's name"),
        ("--base-column hots", "no column 'hots'"),
        ("--base-column path --column path", "its own base"),
        ("--base-column path", "choose the paths with --column from 'Host', 'referrer'"),
    ],
)
def test_wrong_options(command, options, message):
    run = urlnorm(f"{command} log.csv {options}")
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr


@pytest.mark.parametrize("source", [LOG, LOG.lazy(), LOG.to_arrow(), "log.csv"], ids=range(4))
def test_report_and_diff(source):
    found = un.report(source, "path", base_column="Host")
    assert set(found.top_pages["n1url"]) == set(PAGES[:3])
    assert found.without_keys.select("reason", "rows").rows() == [("not_a_url", 2)]
    moved = un.diff(source, "path", against="momentum", base="c.jp")
    assert moved.summary["old_keys"].to_list() == [3, 2]  # On a bare host, `notes.md` is a URL.


def test_the_analysis_commands():
    report = json.loads(urlnorm("report log.csv --base-column host --json").stdout)
    assert report["summary"]["sites"] == 2
    assert "http://c.jp/x/" in urlnorm("diff log.csv --against web --base c.jp -o -").stdout
