"""Helpers that tests of several folders share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import urlnorm_df as un
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.arrow.inputs import as_bytes, as_chunks
from urlnorm_df.definition import COLUMNS
from urlnorm_df.kernel.tasks import keys_task
from urlnorm_df.rules import rules_of

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
# Published cases and real URLs that the project may test against but does not ship.
SHARED = Path(os.environ.get("URLNORM_REFERENCE_DATA", ROOT.parent / "shared"))

needs_reference_data = pytest.mark.skipif(
    not (SHARED / "cases").is_dir(), reason="no reference data; see URLNORM_REFERENCE_DATA"
)


def agreed_keys(values, profile="standard"):
    """Every column of each value, once the kernel and the definition have agreed on it."""
    profile = un.Profile.load(profile)
    table = un.normalize(values, keys=COLUMNS, profile=profile)
    table.validate(full=True)
    rows = table.to_pylist()
    task = keys_task(list(COLUMNS), rules_of(profile))
    for value, row in zip(values, rows, strict=True):
        assert row == dict(zip(COLUMNS, task.define(as_bytes(value))[0], strict=True)), value
    return rows


def run_python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )


def agreed_task(values, task):
    """The same for any task: a tuple of its columns for each value."""
    columns = run_task(as_chunks(values), task, 1)
    for column in columns:
        column.validate(full=True)
    rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
    for value, row in zip(values, rows, strict=True):
        assert row == tuple(task.define(as_bytes(value))[0]), value
    return rows


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)
