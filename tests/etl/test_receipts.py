"""A run leaves nothing in people's data: no file among the outputs, and no path in a footer."""

import os
import shutil

import duckdb
import polars as pl
import pytest

from tests.etl.support import files_in, save, statuses
from tests.support import TESTDATA
from urlnorm_df.etl import add_keys


@pytest.mark.parametrize("has_attributes", [True, False])
def test_a_glob_finds_only_the_rows(tmp_path, monkeypatch, has_attributes):
    if not has_attributes:
        monkeypatch.delattr(os, "setxattr", raising=False)
    for name in "a.csv", "b.csv":
        save(tmp_path / "in" / name)
    for status in "written", "skipped":
        run = add_keys(tmp_path / "in", tmp_path / "out", to="jsonl", resume=True)
        assert statuses(run) == [status] * 2
    assert pl.read_ndjson(tmp_path / "out/*").shape == (4, 4)
    assert duckdb.read_json(f"{tmp_path}/out/*").shape == (4, 4)


@pytest.mark.parametrize("to", ["parquet", "arrow", "arrows", "csv"])
def test_no_output_holds_the_path_of_an_input(tmp_path, monkeypatch, to):
    monkeypatch.delattr(os, "setxattr", raising=False)
    save(tmp_path / "client-acme/log.parquet")
    # Its own footer holds a path.
    shutil.copy(TESTDATA / "released/0.2.0/out/log.parquet", tmp_path / "client-acme/old.parquet")
    add_keys(tmp_path / "client-acme", tmp_path / "out", to=to, replace_keys=True)
    for name in files_in(tmp_path / "out"):
        data = (tmp_path / "out" / name).read_bytes()
        assert (b"acme" in data, b"in/log" in data) == (False, False)
