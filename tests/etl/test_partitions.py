"""A plain tree whose folders are named as Hive names them."""

import polars as pl
import pytest

import urlnorm_df as un
from tests.etl.support import files_in, save
from urlnorm_df.etl import add_keys, dedupe_files


@pytest.fixture(params=["csv", "parquet"])
def tree(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for folder in (
        "host=a.jp/day=09",
        "host=a.jp/day=10",
        "host=b.jp/day=__HIVE_DEFAULT_PARTITION__",
    ):
        save(tmp_path / f"in/{folder}/log.{request.param}", ["/x"])
    return "in/**/log.*"


def test_a_joined_output_keeps_the_partitions(tree):
    add_keys(tree, "all.parquet", base_column="host")
    assert pl.read_parquet("all.parquet").select("day", "n2url").rows() == [
        ("09", "http://a.jp"),
        ("10", "http://a.jp"),
        (None, "http://b.jp"),
    ]
    assert un.report("in", base_column="host").summary["sites"].item() == 2


def test_dedupe_may_name_a_partition_and_a_mirror_leaves_it_in_the_path(tmp_path, tree):
    run = dedupe_files("in", "out", base_column="host", keep="max", by="day", to="csv")
    assert [file.rows_kept for file in run.files] == [0, 1, 1]
    assert pl.read_csv("out/host=a.jp/day=10/log.csv").columns[-1] == "url"
    assert dedupe_files(tree, "all.csv", base="c.jp", within="host").rows_kept == 2
    assert dedupe_files("in", "new", base_column="host", within="day", against="out").rows_kept == 1
    assert len(files_in(tmp_path / "new")) == 3


def test_json_lines_gain_their_partition_only_when_joined(tmp_path):
    save(tmp_path / "in/day=1/a.jsonl").write_text('{"url": "a.jp", "n": 1.10}\n')
    add_keys(tmp_path / "in", tmp_path / "out", keys="n2url")
    add_keys(tmp_path / "in/*/*", tmp_path / "all.jsonl", keys="n2url")
    line = '{"url": "a.jp", "n": 1.10,%s"n2url":"http://a.jp"}\n'
    assert (tmp_path / "out/day=1/a.jsonl").read_text() == line % ""
    assert (tmp_path / "all.jsonl").read_text() == line % '"day":"1",'


def test_numbers_in_names_are_in_their_own_order(tmp_path):
    names = ["d=2/part-9.csv", "d=2/part-10.csv", "d=10/a.csv", "part-1-b.csv", "part-1.csv"]
    for name in names:
        save(tmp_path / "in" / name)
    run = add_keys(tmp_path / "in", tmp_path / "out")
    assert [file.input for file in run.files] == [f"{tmp_path}/in/{name}" for name in names]
