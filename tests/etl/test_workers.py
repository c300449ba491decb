"""Several files at once give what one after another does."""

import threading

import pytest

from tests.etl.support import URL, files_in, save, statuses
from urlnorm_df import InvalidURLError
from urlnorm_df.etl import FormatError, add_keys, dedupe_files


@pytest.fixture
def tree(tmp_path):
    """The first file is the largest, so that others are done before it."""
    for n in range(30):
        rows = 300_000 if n == 0 else n
        save(tmp_path / f"in/{n}.parquet", [f"{URL}{n}{row % 7}" for row in range(rows)])
    return tmp_path / "in"


@pytest.mark.parametrize("job", [add_keys, dedupe_files])
def test_the_outputs_are_the_same(tree, tmp_path, job):
    told = []

    def progress(run):
        told.append((threading.current_thread(), run.share_done, statuses(run)))

    alone = job(tree, tmp_path / "1", threads=1)
    assert job(tree, tmp_path / "3", threads=3, progress=progress).rows == alone.rows
    for name in files_in(tree):
        assert (tmp_path / "3" / name).read_bytes() == (tmp_path / "1" / name).read_bytes()
    threads, shares, states = zip(*told, strict=True)
    assert (set(threads), shares[-1]) == ({threading.main_thread()}, 1)
    assert list(shares) == sorted(shares)
    assert any(each.count("unfinished") > 1 for each in states)


@pytest.mark.parametrize("fault", ["bad row", "broken file"])
def test_the_first_failure_ends_the_run(tree, tmp_path, fault):
    for n in 5, 7:
        bad = save(tree / f"{n}.parquet", [f"bad {n}"])
        if fault == "broken file":
            bad.write_bytes(bad.read_bytes()[:-9])
    runs = []
    with pytest.raises((InvalidURLError, FormatError), match=r"bad 5|5\.parquet"):
        add_keys(tree, tmp_path / "out", threads=3, strict=True, progress=runs.append)
    assert files_in(tmp_path / "out") == [f"{n}.parquet" for n in range(5)]
    assert statuses(runs[0]) == ["written"] * 5 + ["unfinished"] + ["waiting"] * 24


def test_an_interrupted_run_leaves_only_whole_outputs(tree, tmp_path):
    def interrupt(run):
        if run.files_written == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add_keys(tree, tmp_path / "out", threads=3, progress=interrupt)
    assert files_in(tmp_path / "out") == ["0.parquet", "1.parquet"]
    assert add_keys(tree, tmp_path / "out", threads=3, resume=True).files_skipped == 2
