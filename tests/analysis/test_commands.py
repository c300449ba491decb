import gzip
import json

import polars as pl
import pytest
from click.testing import CliRunner

from benchmarks import adlog
from urlnorm_df.analysis.diff import diff
from urlnorm_df.analysis.report import report
from urlnorm_df.cli import main

LOG = adlog.frame(400)
PROFILES = ("--profile", "momentum", "--against", "standard")


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.write_parquet("log.parquet")


def urlnorm(*arguments, **options):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def test_report_prints_what_the_library_finds():
    assert urlnorm("report", "log.parquet", "--top", "2").stdout == f"{report(LOG, top=2)}\n"


@pytest.mark.parametrize("source", ["tree", "tree/*/*.csv.gz"])
def test_trees_and_globs(source, tmp_path):
    for day, part in enumerate(LOG.iter_slices(250)):
        (folder := tmp_path / "tree" / f"day={day}").mkdir(parents=True)
        text = part.rename({"url": "ページ"}).write_csv()
        (folder / "log.csv.gz").write_bytes(gzip.compress(text.encode("cp932")))
    run = urlnorm("report", source, "--encoding", "cp932", "--json")
    assert json.loads(run.stdout)["top_pages"] == report(LOG).to_dict()["top_pages"]
    assert "ページ" in run.stderr


def test_the_files_of_a_tree_need_not_have_the_same_columns(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    pl.DataFrame({"url": ["a.jp"], "clicks": [1]}).write_parquet(tree / "1.parquet")
    pl.DataFrame({"clicks": ["-"], "url": ["b.jp"], "new": [1]}).write_parquet(tree / "2.parquet")
    assert report(tree).top_sites["n2url"].to_list() == ["http://a.jp", "http://b.jp"]


@pytest.mark.parametrize("command", ["score", "learn"])
@pytest.mark.parametrize("label", ["canonical", "url"])
def test_the_label_is_not_taken_for_the_urls(command, label):
    def run(column, cell, *options):
        text = f"{label},{column}\nhttp://a.jp/tea,{cell}\n"
        return urlnorm(command, "-", "--label", label, *options, input=text).stderr

    assert "URLs in the column 'link'" in run("link", "http://a.jp/tea?z=1")
    assert "give their host with --base" in run("path", "/tea?z=1")
    assert "URLs in the column 'path'" in run("path", "tea?z=1", "--base", "http://a.jp")


def test_stdin():
    run = urlnorm("report", "-", "--json", input="http://a.jp/\nhttps://a.jp/\n")
    assert json.loads(run.stdout)["top_pages"] == [{"n1url": "http://a.jp/", "rows": 2, "urls": 2}]


@pytest.mark.parametrize(
    ("name", "read"), [("keys.parquet", pl.read_parquet), ("keys.csv", pl.read_csv)]
)
def test_diff_writes_the_key_table(name, read, spill):
    expected = diff(LOG, profile="momentum", against="standard")
    spill()
    assert urlnorm("diff", "log.parquet", *PROFILES, "-o", name).stdout == f"{expected}\n"
    assert read(name).sort("old_n1url", "new_n1url", nulls_last=True).equals(expected.key_table)


def test_the_key_table_alone_goes_to_stdout():
    run = urlnorm("diff", "-", *PROFILES, "-o", "-", input="url\nhttp://a.jp:80/\n")
    assert run.stdout.splitlines() == [
        "old_n1url,new_n1url,old_n2url,new_n2url,rows,page_forks,site_forks",
        "http://a.jp:80/,http://a.jp/,http://a.jp:80,http://a.jp,1,false,false",
    ]
    assert "From momentum (old) to standard (new)" in run.stderr


def test_a_file_of_no_rows_gives_a_key_table_of_none():
    LOG.clear().write_parquet("none.parquet")
    assert urlnorm("diff", "none.parquet", *PROFILES, "-o", "keys.parquet").exit_code == 0
    assert pl.read_parquet("keys.parquet").shape == (0, 7)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["report", "missing.csv"], 1, "does not exist"),
        (["report", "log.parquet", "--column", "urll"], 2, "did you mean 'url'"),
        (["report", "log.parquet", "--column", "impression"], 2, "not text"),
        (["diff", "log.parquet", "--against", "wbe"], 2, "did you mean 'web'"),
        (["diff", "log.parquet", *PROFILES, "-o", "log.parquet", "--overwrite"], 2, "is the input"),
        (["diff", "log.parquet", *PROFILES, "-o", "taken.csv"], 1, "already exists"),
        (["diff", "log.parquet", *PROFILES, "-o", "keys.doc"], 2, "cannot tell the format"),
        (["diff", "log.parquet", *PROFILES, "--to", "csv"], 2, "give -o"),
    ],
)
def test_mistakes(arguments, code, message, tmp_path):
    (tmp_path / "taken.csv").write_text("mine")
    run = urlnorm(*arguments)
    assert (run.exit_code, run.stdout) == (code, "")
    assert message in run.stderr
    assert (tmp_path / "taken.csv").read_text() == "mine"
    assert pl.read_parquet("log.parquet").equals(LOG)
