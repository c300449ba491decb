import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from click.testing import CliRunner

from tests.etl.support import COMMAND, N1URL, N2URL, URL, files_in, save
from urlnorm_df.cli import main

LOG = pl.DataFrame({"id": ["007", "8"], "url": ["https://m.youtube.com/a?cb=1", "-"]})


def urlnorm(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_keys(tmp_path, kind):
    getattr(LOG, f"write_{kind}")(tmp_path / f"in.{kind}")
    result = urlnorm("keys", tmp_path / f"in.{kind}", "-o", tmp_path / "out.parquet")
    assert "2 rows, 1 without keys (not_a_url 1)" in result.stderr
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [
        ("007", LOG["url"][0], "http://www.youtube.com/a/", "http://www.youtube.com"),
        ("8", "-", None, None),
    ]


def test_strict_leaves_no_output(tmp_path):
    LOG.write_csv(tmp_path / "in.csv")
    result = urlnorm("keys", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--strict")
    assert (result.exit_code, "not_a_url" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_version_tells_of_the_kernel():
    assert "compiled kernel: in use" in urlnorm("--version").stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in.csv")
    return tmp_path


def test_stdin_to_stdout_says_what_it_detected():
    result = urlnorm("keys", "-", stdin=f"一覧\r\n価格;リンク\r\n1,5;{URL}\r\n".encode("utf-16"))
    assert result.stdout == f'価格,リンク,n1url,n2url\n"1,5",{URL},{N1URL},{N2URL}\n'
    assert result.stderr.splitlines()[0] == (
        "stdin: cells split by semicolons; skipped 1 row above the table; "
        "URLs in the column 'リンク'"
    )


def test_parquet_through_pipes(folder):
    piped = urlnorm("keys", "in.csv", "--to", "parquet", "--keys", "n2url").stdout_bytes
    result = urlnorm(
        "keys", "-", "--column", "URL=a_", "--keys", "n2url", "--to", "tsv", stdin=piped
    )
    assert result.stdout.splitlines()[:2] == [
        "n\turl\tn2url\ta_n2url",
        f"0\t{URL}\t{N2URL}\t{N2URL}",
    ]


def test_json_lines_stay_as_they_were_written():
    lines = f'{{"n": 1.10, "url": "{URL}"}}\n{{}}\n{{"n": "x", "url": "\\ud800"}}\n'
    assert urlnorm("keys", "-", "--keys", "n2url,url_error", stdin=lines).stdout.splitlines() == [
        f'{{"n": 1.10, "url": "{URL}","n2url":"{N2URL}","url_error":null}}',
        '{"n2url":null,"url_error":null}',
        '{"n": "x", "url": "\\ud800","n2url":null,"url_error":"invalid_utf8"}',
    ]


def test_replacing_keys_in_json_lines_changes_nothing_else():
    line = f'{{"n": 1.10, "in": {{"n2url": "}}"}}, "n2url" : [1], "url": "{URL}"}}'
    before = line + '\n{"n": "x"}\n'
    assert urlnorm("keys", "-", "--replace-keys", stdin=before).stdout.splitlines() == [
        line.replace("[1]", f'"{N2URL}"')[:-1] + f',"n1url":"{N1URL}"}}',
        '{"n": "x","n1url":null}',
    ]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("gone.csv", 1, "gone.csv does not exist"),
        ("*.parquet", 1, "matches no data files"),
        ("in.csv -o in.csv/out.csv", 1, "in.csv/out.csv"),
        ("in.csv --strict", 1, "in.csv: no keys for '-' at index 1"),
        ("in.csv -o in.csv --overwrite", 2, "is the input"),
        ("in.csv --summary in.csv", 2, "is the input"),
        ("in.csv -o out.csv --summary out.csv", 2, "is the output"),
        ("in.csv -o out", 2, "give --to"),
        ("in.csv -o out.xlsx", 2, "--excel"),
        ("in.csv -o out.parquet --excel", 2, "writes CSV"),
        ("in.csv --column link", 2, "no column 'link'"),
        ("in.csv --keys n1", 2, "unknown key 'n1'"),
        ("in.csv --profile standart", 2, "standart"),
        ("in.csv --encoding klingon", 2, "unknown encoding"),
        ("in.csv --delimiter ab", 2, "one ASCII character"),
        ("in.csv --to xml", 2, "--to"),
        ("in.csv --resume", 2, "needs files"),
        ("in.csv --max-invalid 1", 2, "such as 1%"),
        ("in.csv --max-invalid 49%", 3, "1 of 2 rows (50%)"),
    ],
)
def test_a_mistake_gets_one_line_and_its_code(folder, arguments, code, cause):
    result = urlnorm("keys", *arguments.split())
    assert (result.exit_code, result.stdout, files_in(folder)) == (code, "", ["in.csv"])
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_the_summary_tells_of_success_and_failure(folder):
    assert urlnorm("keys", "in.csv", "-o", "a.csv", "--summary", "run.json", "-q").stderr == ""
    run = json.loads((folder / "run.json").read_text())
    assert (run["status"], run["rows"], run["rows_without_keys"]) == ("ok", 2, {"not_a_url": 1})
    urlnorm("keys", "in.csv", "-o", "b.csv", "--summary", "run.json", "--max-invalid", "1%")
    run = json.loads((folder / "run.json").read_text())
    assert (run["status"], run["exit_code"]) == ("failed", 3)
    assert run["files"][0]["invalid"] == {"url": {"not_a_url": 1}}


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly(folder):
    save(folder / "in.csv", [URL] * 50_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "in.csv"], **pipes) as job:
        assert job.stdout.readline() == b"n,url,n1url,n2url\n"
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 141)


def on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    with subprocess.Popen([*COMMAND, *arguments], stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    return shown.decode()


@pytest.mark.slow
def test_a_terminal_gets_a_bar_but_no_control_characters_from_the_data(folder):
    (folder / "in.csv").write_text(f"n,li\x1b[2Jnk\n\x9b\x07,{URL}\n")
    shown = on_a_terminal("in.csv")
    assert "n,li\\x1b[2Jnk,n1url" in shown
    assert not set(shown) & set("\x1b\x9b\x07")
    assert "\x1b" not in on_a_terminal("in.csv", "-o", "/dev/stdout", "-q")
    assert "100%" in on_a_terminal("in.csv", "-o", "out.csv")
    assert "%" not in urlnorm("keys", "in.csv", "-o", "again.csv").stderr


def test_a_workbook_without_the_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    (tmp_path / "in.xlsx").write_bytes(b"PK\x03\x04")
    result = urlnorm("keys", tmp_path / "in.xlsx")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[xlsx]"' in result.stderr


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "command",
    [
        "keys in.csv -o a.csv --output b.csv",
        "keys in.csv --profile web --profile=web-2",
        "keys in.csv --header --no-header",
        "keys in.csv --base a.jp --base b.jp",
        "dedupe in.csv --keep first --keep last",
        "report in.csv --column url --column n",
        "links shorten links.db in.csv --prefix a --prefix b",
    ],
)
def test_an_option_given_twice_is_refused(command):
    result = urlnorm(*command.split())
    assert (result.exit_code, "is given 2 times" in result.stderr) == (2, True)


@pytest.mark.usefixtures("folder")
def test_click_expands_no_glob_on_windows(monkeypatch, capsys):
    save(Path("in2.csv"))
    monkeypatch.setattr("click.core.os", SimpleNamespace(name="nt", environ={}))
    monkeypatch.setattr(sys, "argv", ["urlnorm", "keys", "in*.csv", "-q", "-q"])
    main(prog_name="urlnorm", standalone_mode=False)
    assert capsys.readouterr().out.count(N1URL) == 2
