"""Outputs that a release wrote, by `urlnorm keys in -o out`. Never write them again."""

import os
import shutil

import polars as pl
import pyarrow.parquet as pq
import pytest

from tests.etl.support import statuses
from tests.support import TESTDATA
from urlnorm_df import Profile
from urlnorm_df.etl import add_keys

# The time that the inputs had. Receipts depend on it, and git does not keep it.
INPUT_TIME = 1_700_000_000


@pytest.fixture
def lake(tmp_path):
    folder = shutil.copytree(TESTDATA / "released/0.1.0", tmp_path / "lake")
    for path in (folder / "in").iterdir():
        os.utime(path, (INPUT_TIME, INPUT_TIME))
    return folder / "in", folder / "out"


def test_they_open_and_hold_todays_keys(lake, tmp_path):
    add_keys(lake[0], tmp_path / "new")
    stored = pl.read_parquet(lake[1] / "log.parquet")
    assert stored["n1url"].to_list() == ["http://xn--r8jz45g.jp/a/", None, None]
    assert stored.equals(pl.read_parquet(tmp_path / "new/log.parquet"))
    assert (lake[1] / "log.csv").read_bytes() == (tmp_path / "new/log.csv").read_bytes()
    footer = pq.read_metadata(lake[1] / "log.parquet").metadata
    assert footer[b"urlnorm.fingerprint"].decode() == Profile.load("standard").fingerprint


def test_their_receipts_still_hold(lake):
    run = add_keys(*lake, resume=True, profile="standard")
    assert (statuses(run), run.rows) == (["skipped", "skipped"], 6)
    assert not list(lake[1].glob(".*.urlnorm"))
    assert add_keys(*lake, resume=True, profile="standard").files_skipped == 2
    other_keys = add_keys(*lake, resume=True, profile="standard", keys="n2url")
    assert statuses(other_keys) == ["written", "written"]


def test_a_change_of_profile_is_told(lake):
    notes = [file.notes[0] for file in add_keys(*lake, resume=True).files]
    assert ["changed from 'standard'" in note for note in notes] == [True, True]
