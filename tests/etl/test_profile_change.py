"""`--resume` says when it redoes an output under another profile."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.etl.support import save, statuses
from urlnorm_df.cli import main
from urlnorm_df.etl import add_keys
from urlnorm_df.formats import WRITE_FORMATS


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("in/a.csv"))
    save(Path("in/b.csv"))


@pytest.mark.parametrize("command", ["keys", "dedupe"])
@pytest.mark.parametrize("kind", WRITE_FORMATS)
def test_stderr_and_the_summary_say_from_what_to_what(command, kind):
    Path("mine.toml").write_text('extends = "standard"\nstrip_www = true')
    job = f"{command} in -o out --to {kind} --resume --summary run.json --profile"
    assert "redone" not in CliRunner().invoke(main, f"{job} mine.toml").stderr
    said = CliRunner().invoke(main, f"{job} web").stderr
    first, second = json.loads(Path("run.json").read_text())["files"]
    note = first["notes"][0]
    assert "changed from 'mine' (" in note
    assert ") to 'web' (" in note
    assert second["notes"][0] == note
    assert f"in/a.csv and 1 other file: {note}" in said


def test_another_change_is_not_blamed_on_the_profile():
    add_keys("in", "out", profile="web")
    run = add_keys("in", "out", profile="web", keys="n2url", resume=True)
    assert statuses(run) == ["written", "written"]
    assert "profile" not in str([file.notes for file in run.files])


def test_the_way_back_follows_the_fingerprint_and_not_the_name():
    Path("standard.toml").write_text('extends = "web"')
    add_keys("in", "out", profile="standard.toml")
    run = add_keys("in", "out", profile="momentum", resume=True)
    assert "give --profile web " in run.files[0].notes[0]
