import resource
import signal
import subprocess
import time

import polars as pl
import pytest

from tests.etl.support import COMMAND, N1URL, URL, files_in, save, statuses
from urlnorm_df import InvalidURLError
from urlnorm_df.etl import (
    FormatError,
    OptionError,
    TooManyInvalidError,
    add_keys,
    dedupe_files,
    receipts,
)


@pytest.fixture
def lake(tmp_path):
    save(tmp_path / "in/a.parquet")
    save(tmp_path / "in/b/c.csv")
    return tmp_path / "in", tmp_path / "out"


def test_an_existing_output_is_refused_before_anything_is_written(lake):
    theirs = save(lake[1] / "b/c.csv", ["theirs"])
    for options in {}, {"resume": True}:
        with pytest.raises(FileExistsError, match="--overwrite"):
            add_keys(*lake, **options)
    assert (files_in(lake[1]), "theirs" in theirs.read_text()) == (["b/c.csv"], True)
    assert statuses(add_keys(*lake, overwrite=True)) == ["written", "written"]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in", "in"),
        ("in", "in/keyed"),
        ("in", "link/keyed"),
        ("in/a.parquet", "link/a.parquet"),
        ("in/a.parquet", "in"),
        ("in/*.parquet", "in/all.parquet"),
        ("in/**/*.csv", "in/keyed"),
        ("in/b", "in/b/../b/keyed"),
    ],
)
def test_an_output_in_the_input_is_refused(tmp_path, lake, source, output):
    (tmp_path / "link").symlink_to(lake[0])
    with pytest.raises(OptionError, match="input"):
        add_keys(tmp_path / source, tmp_path / output, overwrite=True)
    assert files_in(lake[0]) == ["a.parquet", "b/c.csv"]


def test_two_inputs_never_share_an_output(lake):
    save(lake[0] / "a.csv")
    with pytest.raises(OptionError, match="would both be"):
        add_keys(*lake, to="parquet")


def test_the_keys_of_a_tree_come_from_one_column(tmp_path):
    lake = tmp_path / "in", tmp_path / "out"
    lake[0].mkdir()
    (lake[0] / "1.jsonl").write_text(f'{{"to": {{"page": "{URL}"}}, "from": "-"}}')
    (lake[0] / "2.jsonl").write_text('{"to": {"page": "-"}, "from": "-"}')
    assert list(add_keys(*lake).by_column) == ["to.page"]
    (lake[0] / "3.jsonl").write_text(f'{{"to": {{"page": "-"}}, "from": "{URL}"}}')
    with pytest.raises(OptionError, match=r"3\.jsonl has URLs in 'from'.* 'to\.page'"):
        add_keys(*lake, resume=True)


def test_a_mirror_names_csv_as_csv(tmp_path):
    save(tmp_path / "in/export.xls")
    assert add_keys(tmp_path / "in", tmp_path / "out").rows == 2
    assert pl.read_csv(tmp_path / "out/export.csv")["n1url"][0] == N1URL


def test_resume_redoes_only_what_changed(tmp_path, lake):
    first = add_keys(*lake)
    again = add_keys(*lake, resume=True)
    assert statuses(again) == ["skipped", "skipped"]
    assert (again.rows, again.rows_without_keys) == (first.rows, {"not_a_url": 2})

    def redone(**options):
        return [status == "written" for status in statuses(add_keys(*lake, resume=True, **options))]

    save(lake[0] / "b/c.csv", [URL])
    assert redone() == [False, True]
    (lake[1] / "a.parquet").unlink()
    assert redone() == [True, False]
    for name in "a.parquet", "b/c.csv":
        (lake[1] / name).write_bytes((lake[1] / name).read_bytes()[:-9])
    assert redone() == [True, True]
    assert redone(keys="n2url") == [True, True]
    assert redone(keys="n2url", profile="momentum") == [True, True]
    assert redone(keys="n2url", profile="momentum", threads=1) == [False, False]
    with pytest.raises(TooManyInvalidError):
        redone(keys="n2url", profile="momentum", max_invalid=0.1)


def test_resume_redoes_what_another_ada_url_made(lake, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(receipts, "_ada_url_version", lambda: "3.0.0")
        add_keys(*lake)
    assert statuses(add_keys(*lake, resume=True)) == ["written", "written"]
    assert statuses(add_keys(*lake, resume=True)) == ["skipped", "skipped"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out/"])
@pytest.mark.parametrize(("first", "second"), [(add_keys, dedupe_files), (dedupe_files, add_keys)])
def test_resume_leaves_the_output_of_another_command_alone(tmp_path, name, first, second):
    paths = save(tmp_path / "in.csv"), f"{tmp_path}/{name}"
    first(*paths)
    with pytest.raises(FileExistsError, match=r"was made by `urlnorm \w+`; --overwrite"):
        second(*paths, resume=True)
    assert statuses(first(*paths, resume=True)) == ["skipped"]
    assert statuses(second(*paths, resume=True, overwrite=True)) == ["written"]


def test_resume_of_a_lone_text_file(tmp_path):
    paths = save(tmp_path / "in.csv"), tmp_path / "out.csv.gz"
    add_keys(*paths)
    assert statuses(add_keys(*paths, resume=True)) == ["skipped"]


def test_outputs_whose_input_has_gone_are_kept_and_named(lake):
    add_keys(*lake)
    (lake[0] / "a.parquet").unlink()
    assert "a.parquet" in add_keys(*lake, resume=True).notes[0]


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:-20], lambda data: data[:4] + b"\xff" * 40 + data[44:], lambda _: b""],
)
def test_a_corrupt_file_is_named_and_undoes_nothing(lake, spoil):
    bad = save(lake[0] / "b/bad.parquet")
    bad.write_bytes(spoil(bad.read_bytes()))
    with pytest.raises(FormatError, match=r"bad\.parquet"):
        add_keys(*lake)
    assert files_in(lake[1]) == ["a.parquet"]


def test_bad_rows_stop_a_file_before_it_is_published(tmp_path):
    paths = save(tmp_path / "in.parquet", [URL] * 199_998 + [None, "-"]), tmp_path / "out.parquet"
    with pytest.raises(InvalidURLError, match="at index 199999"):
        add_keys(*paths, strict=True)
    with pytest.raises(TooManyInvalidError, match="1 of 200,000 rows"):
        add_keys(*paths, max_invalid=0.000004)
    assert files_in(tmp_path) == ["in.parquet"]
    assert add_keys(*paths, max_invalid=0.000005).rows == 200_000


def finish(lake, rows):
    run = add_keys(*lake, resume=True)
    assert statuses(run) == ["skipped", "written"]
    assert files_in(lake[1]) == ["a.parquet", "big.parquet"]
    keyed = pl.read_parquet(lake[1] / "big.parquet")
    assert (keyed.height, keyed["n1url"][-1]) == (rows, f"{N1URL}?n={rows - 1}")


def big_lake(tmp_path, rows):
    save(tmp_path / "in/a.parquet")
    urls = pl.format("https://example.com/a?n={}", pl.int_range(rows)).alias("url")
    pl.select(urls).write_parquet(tmp_path / "in/big.parquet")
    return tmp_path / "in", tmp_path / "out"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_resume_after_the_process_is_stopped(tmp_path, stop, code):
    lake = big_lake(tmp_path, 2_000_000)
    with subprocess.Popen(
        [*COMMAND, lake[0], "-o", lake[1]],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as job:
        while not ((lake[1] / "a.parquet").exists() and any(lake[1].glob("*.partial"))):
            assert job.poll() is None
            time.sleep(0.002)
        job.send_signal(stop)
        said = job.communicate()[1]
    assert (job.returncode, said) == (code, b"" if code < 0 else b"Error: interrupted\n")
    assert not (lake[1] / "big.parquet").exists()
    assert any(lake[1].glob("*.partial")) == (stop == signal.SIGKILL)
    finish(lake, 2_000_000)


@pytest.mark.slow
def test_resume_after_the_disk_fills(tmp_path):
    lake = big_lake(tmp_path, 300_000)
    job = subprocess.run(
        [*COMMAND, lake[0], "-o", lake[1]],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16)),
    )
    assert job.stderr == f"Error: cannot write {lake[1]}/big.parquet: File too large\n"
    assert (job.returncode, files_in(lake[1])) == (1, ["a.parquet"])
    finish(lake, 300_000)


@pytest.mark.slow
@pytest.mark.parametrize("waits_on", ["stdin", "stdout"])
def test_ctrl_c_ends_a_wait_on_a_pipe(tmp_path, waits_on):
    source = "-" if waits_on == "stdin" else save(tmp_path / "in.csv", [URL] * 50_000)
    with subprocess.Popen(
        [*COMMAND, source],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        # More than a pipe holds, so each returns only once the job is under way.
        if waits_on == "stdin":
            process.stdin.write(f"{URL}\n".encode() * 50_000)
        else:
            process.stdout.read(1)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(30) == 130
        finally:
            process.kill()
