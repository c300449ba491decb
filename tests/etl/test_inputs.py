"""Which files a run takes for its input, and what it does when they change under it."""

import os
import shutil

import pytest

from tests.etl.support import URL, files_in, save, statuses
from urlnorm_df.etl import FormatError, add_keys
from urlnorm_df.formats import open_source


@pytest.mark.parametrize("target", [".", "..", "../..", "../../.."])
@pytest.mark.parametrize("source", ["in", "in/**", "in/**/*.csv", "i?"])
def test_a_link_back_up_is_not_followed(tmp_path, source, target):
    for name in "in/a.csv", "in/sub/deep/b.csv", "beside/c.csv":
        save(tmp_path / name)
    (tmp_path / "in/sub/deep/up").symlink_to(target)
    assert add_keys(tmp_path / source, os.devnull).rows == 4


def test_other_links_are_followed_unless_they_repeat_an_input(tmp_path):
    for name in "in/monday/a.csv", "elsewhere/b.csv":
        save(tmp_path / name)
    for name, target in {"latest": "monday", "a.csv": "monday/a.csv", "b": "../elsewhere"}.items():
        (tmp_path / "in" / name).symlink_to(target)
    run = add_keys(tmp_path / "in", tmp_path / "out", to="parquet")
    assert files_in(tmp_path / "out") == ["b/b.parquet", "monday/a.parquet"]
    assert run.notes == [f"passed over 2 links to other inputs, such as {tmp_path}/in/a.csv"]
    assert add_keys(tmp_path / "in/l*", os.devnull).rows == 2


def test_a_file_uri_is_decoded_unless_it_exists_as_written(tmp_path):
    source = save(tmp_path / "a b/記事 100%.csv")
    add_keys(source.as_uri(), (tmp_path / "new one/out.parquet").as_uri())
    assert files_in(tmp_path / "new one") == ["out.parquet"]
    save(tmp_path / "at=10%3A00/a.csv", [URL] * 3)
    save(tmp_path / "at=10:00/a.csv", [URL])
    for source in "at=10%3A00/a.csv", "at=10%3A00", "at=*%3A00/*.csv":
        assert add_keys(f"file://{tmp_path}/{source}", os.devnull).rows == 3
    add_keys(f"file://localhost{tmp_path}/a%20b/*.csv", f"file://{tmp_path}/at=10%3A00/b%20c.csv")
    assert (tmp_path / "at=10%3A00/b c.csv").exists()


def cut(path):
    os.truncate(path, path.read_bytes().rindex(b"\n", 0, -1) + 1)


def rewrite(path):
    path.write_bytes(path.read_bytes().replace(b"Example", b"Elpmaxe"))


def rewrite_longer(path):
    path.write_bytes(path.read_bytes().replace(b"Example", b"Another.example"))


def rename_over(path):
    shutil.copy2(path, path.with_name(".new")).replace(path)


@pytest.mark.parametrize("change", [cut, rewrite, rewrite_longer, rename_over, os.unlink])
def test_a_change_while_a_file_is_read_is_an_error(tmp_path, change):
    path = save(tmp_path / "in.csv")

    def read():
        with open_source(path) as source:
            change(path)
            return list(source.batches)

    with pytest.raises(FormatError, match=r"in\.csv changed during the run"):
        read()


@pytest.mark.parametrize("name", ["1.csv", "2.csv", "3.parquet"])
def test_a_change_at_any_time_publishes_nothing(tmp_path, name):
    paths = {name: save(tmp_path / "in" / name) for name in ("1.csv", "2.csv")}
    paths["3.parquet"] = save(tmp_path / "in/3.parquet")
    source = paths[name] if name == "3.parquet" else tmp_path / "in/*.csv"

    def spoil(summary):
        if summary.files[0].rows:
            os.truncate(paths[name], 6)

    with pytest.raises(FormatError, match=f"{name} changed during the run"):
        add_keys(source, tmp_path / "out/all.csv", progress=spoil)
    assert files_in(tmp_path / "out") == []


def test_a_log_may_grow(tmp_path):
    path = save(tmp_path / "in.csv")
    with open_source(path) as source, path.open("a", buffering=1) as log:
        log.write(f"2,{URL}\n")
        assert sum(map(len, source.batches)) >= 2
    assert "it grew while it was read" in source.notes[-1]


@pytest.mark.parametrize("output", ["out.parquet", "out.csv", "out/"])
def test_resume_leaves_the_output_of_another_input_alone(tmp_path, output):
    mine, theirs = save(tmp_path / "mine/log.csv"), save(tmp_path / "theirs/log.csv", [URL] * 3)
    output = f"{tmp_path}/{output}"
    add_keys(theirs, output)
    with pytest.raises(FileExistsError, match="was made from another input; --overwrite"):
        add_keys(mine, output, resume=True)
    assert statuses(add_keys(theirs, output, resume=True)) == ["skipped"]
    assert add_keys(mine, output, resume=True, overwrite=True).rows == 2


def test_one_path_is_one_job_however_it_is_spelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    latest = tmp_path / "latest"
    latest.symlink_to(save(tmp_path / "monday/a.csv").parent)
    add_keys("latest/*.csv", "all.parquet")
    for source in "monday/*.csv", f"file://{latest}/*.csv":
        assert statuses(add_keys(source, "all.parquet", resume=True)) == ["skipped"]
    latest.unlink()
    latest.symlink_to(save(tmp_path / "tuesday/a.csv").parent)
    save(tmp_path / "tuesday/b.csv")
    assert add_keys("latest/*.csv", "all.parquet", resume=True).rows == 4
    with pytest.raises(FileExistsError):
        add_keys("latest/a*.csv", "all.parquet", resume=True)
