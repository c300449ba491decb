import csv
import io
import json
import os
import resource
import subprocess
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from tests.duplicates.model import CHOICES, EARLIER, TABLE, expected, found
from tests.etl.support import COMMAND, files_in, save, statuses
from tests.support import ROOT
from urlnorm_df import dedupe
from urlnorm_df.cli import main
from urlnorm_df.etl import FormatError, OptionError, add_keys, dedupe_files
from urlnorm_df.storage import spill


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    """Few shares are quicker, and make different keys meet. No run may leave a temporary file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(spill, "SHARES", 3)
    monkeypatch.setattr("urlnorm_df.duplicates.ledger._HELD_BYTES", 2000)
    (scratch := tmp_path / "scratch[1]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert list(scratch.iterdir()) == []


def urlnorm(*arguments, stdin=None):
    return CliRunner().invoke(main, ["dedupe", *arguments], input=stdin, catch_exceptions=False)


def rows_in(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    lines = path.read_text().splitlines()
    return list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))


@pytest.mark.parametrize("earlier", [(), EARLIER], ids=["alone", "against"])
@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_a_tree_of_several_formats_is_one_table(tmp_path, choice, earlier):
    (tmp_path / "in/day=01").mkdir(parents=True)
    rows = pl.DataFrame(TABLE)
    rows[:100].write_csv("in/a.csv")
    rows[100:200].write_ndjson("in/b.jsonl")
    pq.write_table(TABLE.slice(0, 0), "in/c.parquet")
    pq.write_table(TABLE.slice(200), "in/day=01/d.parquet", row_group_size=70)
    pq.write_table(pa.table({"n1url": EARLIER, "n2url": EARLIER}), "old.parquet")

    run = dedupe_files("in", "out", against="old.parquet" if earlier else None, **choice)
    names = files_in(tmp_path / "in")
    kept = found(row for name in names for row in rows_in(tmp_path / "out" / name))
    assert kept == expected(**choice, earlier=earlier)
    assert (run.rows, run.rows_kept, run.rows_dropped) == (400, len(kept), 400 - len(kept))


@pytest.mark.parametrize("on", ["n1url", "url_domain"])
def test_several_earlier_crawls(tmp_path, on):
    for day, url in {"mon": "a.jp", "tue": "b.jp"}.items():
        add_keys(save(tmp_path / f"{day}.csv", [url]), f"{day}/keys.parquet", keys=on)
    text = "url\na.jp\nb.jp\nc.jp\n"
    done = urlnorm("-", "--on", on, "--against", "mon", "--against", "tue", stdin=text)
    assert done.stdout == "url\nc.jp\n"
    crawl = pl.read_csv(text.encode())
    for paths in ["mon", "tue"], ["m*/*.parquet", (tmp_path / "tue").as_uri()]:
        assert dedupe(crawl, "url", on=on, against=paths).rows() == [("c.jp",)]
    with pytest.raises(FileNotFoundError, match=r"wed\.parquet does not exist"):
        dedupe(crawl, "url", on=on, against=["mon/keys.parquet", "wed.parquet"])


def test_the_command_reads_a_pipe_and_tells_its_figures(tmp_path):
    text = "n,link\n007,https://a.jp/x\n2,-\n3,http://a.jp/x/#top\n4,-\n"
    done = urlnorm("-", "--count", "copies", "--summary", "run.json", stdin=text)
    assert done.stdout == "n,link,copies\n007,https://a.jp/x,2\n2,-,1\n4,-,1\n"
    assert "4 rows, 3 kept, 1 dropped, 2 without keys (not_a_url 2)" in done.stderr
    told = json.loads((tmp_path / "run.json").read_text())
    for figures in (told, told["files"][0]):
        assert [figures[name] for name in ("rows", "rows_kept", "rows_dropped")] == [4, 3, 1]


def test_paths_are_compared_on_their_base():
    text = "host,path\na.jp,/x\nb.jp,/x\na.jp,/x?utm_source=y\n"
    done = urlnorm("-", "--base-column", "host", "--count", "n", stdin=text)
    assert done.stdout == "host,path,n\na.jp,/x,2\nb.jp,/x,1\n"
    assert urlnorm("-", "--column", "path", "--base", "c.jp", stdin=text).stdout.count("/x") == 1


@pytest.mark.skipif(pa.__version__.startswith("20."), reason="it cannot write views to Parquet")
def test_types_and_footers_are_kept():
    table = pa.table(
        {
            "page": [{"url": url} for url in ["a.jp", "a.jp/", "b.jp"]],
            "view": pa.array(["a", "b", "c"], pa.string_view()),
            "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
            "at": pa.array([1, 2, 3], pa.timestamp("ns", "Asia/Tokyo")),
        },
        metadata={"owner": "crawl"},
    )
    pq.write_table(table, "0.parquet", compression="zstd")
    add_keys("0.parquet", "in.parquet", profile="web")
    dedupe_files("in.parquet", "out.parquet", column="page.url", keep="max", by="at")
    before, after = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert after.equals(before.slice(1))
    footer = pq.read_metadata("out.parquet")
    assert (footer.metadata[b"owner"], footer.metadata[b"urlnorm.profile"]) == (b"crawl", b"web")
    assert footer.row_group(0).column(0).compression == "ZSTD"


def test_json_lines_stay_as_written(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"url": "a.jp", "n1url": 0, "x": 1.10}\n{"url": "a.jp/"}\n')
    assert urlnorm("in.jsonl").stdout == '{"url": "a.jp", "n1url": 0, "x": 1.10}\n'
    done = urlnorm("in.jsonl", "--keys", "n1url", "--replace-keys", "--count", "n")
    assert json.loads(done.stdout) == {"url": "a.jp", "n1url": "http://a.jp/", "x": 1.1, "n": 2}


def test_one_runs_output_is_the_next_ones_earlier_keys(tmp_path):
    save(tmp_path / "monday.csv", ["a.jp/1", "a.jp/1/", "-"])
    save(tmp_path / "tuesday.csv", ["https://a.jp/1", "a.jp/2", "-"])
    urlnorm("monday.csv", "-o", "seen/monday.parquet", "--keys", "n1url")
    assert urlnorm("tuesday.csv", "--against", "seen").stdout == "n,url\n1,a.jp/2\n2,-\n"
    for arguments, message in [
        (["--against", "seen", "--profile", "web", "-o", "new.csv"], "the profile 'standard-2'"),
        (["--against", "monday.csv", "--against-column", "n"], "neither keys nor URLs"),
        (["--against", "seen/monday.parquet", "-o", "seen/monday.parquet"], "is the input"),
        (["--dropped", "tuesday.csv", "--overwrite"], "is the input"),
        (["--dropped", "out/dropped.csv", "-o", "out/"], "is the output or lies inside it"),
        (["--dropped", "-"], "is the output"),
        (["--against", "seen", "--summary", "seen/monday.parquet"], "is the input"),
        (["--against", "seen", "--against-column", "old_n2url"], "not on keys such as"),
        (["--column", "url", "--column", "n"], "give --column once"),
        (["--count", "n"], "already a column 'n'"),
        (["--keep", "max", "--by", "m"], "has no column 'm'"),
    ]:
        done = urlnorm("tuesday.csv", *arguments)
        assert (done.exit_code, done.stdout) == (2, "")
        assert message in done.stderr
    assert files_in(tmp_path) == ["monday.csv", "seen/monday.parquet", "tuesday.csv"]


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ("9", " 10 "),
        ("9", "1e1"),
        ("９", "１０"),
        ("", "-5"),
        ("9007199254740992", "9007199254740993"),
        ("-9007199254740993", "-9007199254740992.0"),
        ("1700000000.123456788", "1700000000.123456789"),
        ("N/A", "-inf"),
        ("950.5", "1.2e3"),
        ("1.200", "2.100"),
        ("0.950", "1.200"),
        ("950", "1.200.000"),
        ("950", '"1,200.5"'),
        ('"9,5"', "1 200"),
        ("false", "TRUE"),
        ("9:59", "10:00:01"),
        ("2024-9", "2024-10"),
        ("2024/9/30 9:00", "2024/10/1"),
        ("31.01.2024", "01.02.2024"),
        ("1/31/2024 11:00 AM", "1/31/2024 1:00 PM"),
        ("30 Sep 2024", '"Oct 1, 2024"'),
        ("30/Sep/2026:12:00:00 +0900", "30/Sep/2026:04:00:00 +0000"),
        ("20240101123456000001", "20240101123456000002"),
        ("2024-01-01T00:00:00.123456788Z", "2024-01-01T00:00:00.123456789Z"),
        ("2024-01-31", "2024-01-31 09:00:00"),
        ("2024-01-31T09:00:00+09:00", "2024-01-31T01:00:00Z"),
    ],
)
def test_text_is_compared_as_numbers_or_times(less, more):
    text = f"url,at\na.jp,{less}\na.jp/,{more}\n"
    assert urlnorm("-", "--keep", "max", "--by", "at", stdin=text).stdout.endswith(f"/,{more}\n")


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["950", "1.200"], "'1.200', which can be read in two ways"),
        (["950", "1,200"], "'1,200', which can be read in two ways"),
        (["01/02/2024", "02/01/2024"], "'01/02/2024', which can be read in two ways"),
        (["5", "many", "6"], "'many': to be compared"),
        (["2024-01-31", "31/01/24"], "'31/01/24': to be compared"),
    ],
)
def test_text_with_no_sure_order_is_refused(tmp_path, cells, named):
    rows = pl.DataFrame({"url": "a.jp", "at": cells})
    rows.write_csv("in.csv")
    with pytest.raises(OptionError, match=named):
        dedupe_files("in.csv", "out.csv", keep="max", by="at")
    with pytest.raises(ValueError, match=named):
        dedupe(rows, "url", keep="max", by="at")


def test_large_integers_stay_exact_beside_other_numbers(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.csv").write_text(f"url,v\na.jp,{2**53}\na.jp,NaN\na.jp,0.5\n")
    pq.write_table(pa.table({"url": ["a.jp"], "v": [2**53 + 1]}), "in/2.parquet")
    pq.write_table(pa.table({"url": ["a.jp"], "v": [2.0**53]}), "in/3.parquet")
    run = dedupe_files("in", "out", keep="max", by="v")
    assert [file.rows_kept for file in run.files] == [0, 1, 0]


def test_within_and_the_dropped_rows(tmp_path):
    pl.DataFrame(TABLE[:150]).write_csv(save(tmp_path / "in/1.csv"))
    pl.DataFrame(TABLE[150:]).write_ndjson("in/2.jsonl")
    command = "in", "-o", "out", "--within", "part", "--count", "copies", "--resume"
    for skipped in False, True:
        done = urlnorm(*command, "--dropped", "dropped.csv")
        assert ("2 skipped" in done.stderr) == skipped
        kept = found(rows_in(tmp_path / "out/1.csv") + rows_in(tmp_path / "out/2.jsonl"))
        assert kept == expected(within="part", count="copies")
        dropped = pl.read_csv("dropped.csv")
        assert dropped.columns == TABLE.column_names
        assert dropped["id"].to_list() == sorted({*range(400)} - {row for row, _ in kept})
        assert f"400 rows, {len(kept)} kept, {len(dropped)} dropped" in done.stderr


def test_a_refused_run_leaves_its_pipe_unread(tmp_path, monkeypatch):
    pipe = io.BytesIO(b"url\na.jp\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(pipe))
    with pytest.raises(FileExistsError):
        dedupe_files("-", save(tmp_path / "out.csv"))
    assert pipe.tell() == 0


def test_the_dropped_rows_of_a_pipe(tmp_path):
    done = urlnorm("-", "--dropped", "dropped.jsonl", stdin="url,n\na.jp,1\na.jp/,2\n")
    assert done.stdout == "url,n\na.jp,1\n"
    assert rows_in(tmp_path / "dropped.jsonl") == [{"url": "a.jp/", "n": "2"}]


@pytest.mark.parametrize("keys", [[], ["--keys", "n1url"]])
@pytest.mark.parametrize("seen", ["seen", "seen/*.parquet"])
def test_each_day_s_output_joins_the_earlier_ones(tmp_path, keys, seen):
    days = {"mon": ["a.jp", "b.jp"], "tue": ["https://b.jp", "c.jp"]}
    for day in "mon", "tue", "tue", "mon":
        save(tmp_path / "in.csv", days[day])
        output = f"seen/{day}.parquet"
        assert (
            urlnorm("in.csv", "-o", output, "--against", seen, "--overwrite", *keys).exit_code == 0
        )
    assert pq.read_table("seen")["url"].to_pylist() == ["a.jp", "b.jp", "c.jp"]
    assert (
        "sean does not exist" in urlnorm("in.csv", "-o", "seen/a.csv", "--against", "sean").stderr
    )


def test_earlier_paths_are_resolved_too(tmp_path):
    (tmp_path / "old.csv").write_text("host,path\na.jp,/x\n")
    options = "--column", "path", "--base-column", "host", "--against", "old.csv"
    done = urlnorm("-", *options, stdin="host,path\na.jp,/x/\nb.jp,/x\n")
    assert done.stdout == "host,path\nb.jp,/x\n"
    done = urlnorm("old.csv", "--column", "path", "--base", "b.jp", "--against", "old.csv")
    assert "'path' holds paths, and does not say on which host" in done.stderr


def test_a_day_of_bad_rows_does_not_stop_the_next(tmp_path):
    for day, url in {"mon": "N/A", "tue": "a.jp"}.items():
        run = dedupe_files(save(tmp_path / "in.csv", [url]), f"seen/{day}.csv", against="seen")
        assert run.rows_kept == 1


def test_the_dropped_rows_of_files_that_differ(tmp_path):
    save(tmp_path / "in/0.csv").write_text("")
    (tmp_path / "in/1.csv").write_text("link,n\na.jp,1\na.jp,007\n")
    (tmp_path / "in/2.jsonl").write_text('{"link": "a.jp", "n": 2, "new": [1]}')
    dedupe_files("in", "out", column="link", dropped="dropped.parquet")
    assert pl.read_parquet("dropped.parquet").rows() == [("a.jp", "007", None), ("a.jp", "2", [1])]


def test_a_rotated_input_is_known_by_any_glob_and_another_glob_s_is_not(tmp_path):
    for name in "a1", "a2", "b1":
        save(tmp_path / f"in/{name}.csv", ["a.jp"])
    assert [dedupe_files(f"in/{glob}*", "out").rows_kept for glob in "ab"] == [1, 1]
    (tmp_path / "in/a1.csv").unlink()
    assert dedupe_files("in/a2*", "out", resume=True).rows_kept == 0


def test_a_rotated_row_with_broken_bytes_had_no_key(tmp_path):
    (first := save(tmp_path / "in/1.csv")).write_bytes(b"url,title\nhttp://a.jp/,\xff\n")
    save(tmp_path / "in/2.csv", ["a.jp"])
    dedupe_files("in", "out", allow_broken_bytes=True)
    first.unlink()
    assert dedupe_files("in", "out", allow_broken_bytes=True, resume=True).rows_kept == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("again", [{"resume": True}, {"overwrite": True}])
def test_a_rotated_input_leaves_no_key_in_two_outputs(tmp_path, suffix, again):
    first = save(tmp_path / f"in/1.{suffix}", ["a.jp", "-"])
    save(tmp_path / f"in/2.{suffix}", ["a.jp/", "b.jp"])
    dedupe_files(save(tmp_path / "theirs/0.csv", ["b.jp"]).parent, "out")
    dedupe_files("in", "out")
    first.unlink()
    save(tmp_path / f"in/3.{suffix}", ["https://a.jp", "c.jp"])
    dedupe_files("in", "out", **again)
    kept = [[row["url"] for row in rows_in(tmp_path / f"out/{n}.{suffix}")] for n in (1, 2, 3)]
    assert kept == [["a.jp", "-"], ["b.jp"], ["c.jp"]]
    # The same rows in another format are no earlier rows.
    assert dedupe_files("in", "out", to="jsonl").rows_kept == 2


def test_a_full_temporary_folder_is_named(tmp_path):
    save(tmp_path / "in.csv", [f"a.jp/{n}" for n in range(9000)])
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (20_000, 20_000))
    done = subprocess.run(
        [*COMMAND[:-1], "dedupe", "in.csv"],
        env=os.environ | {"TMPDIR": tempfile.tempdir, "PYTHONPATH": str(ROOT)},
        preexec_fn=limit,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot write in the temporary folder {tempfile.tempdir}: " in done.stderr


def test_a_killed_run_would_leave_nothing_in_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"url\na.jp\n")))
    seen = []
    dedupe_files("-", "out.csv", progress=lambda _: seen.append(files_in(Path(tempfile.tempdir))))
    assert seen
    assert not any(seen)


def test_files_may_give_the_column_different_types(tmp_path):
    (tmp_path / "in").mkdir()
    nine = pa.array([datetime(2024, 1, 31, 9, tzinfo=UTC)], pa.timestamp("ms", "Asia/Tokyo"))
    pq.write_table(pa.table({"url": ["a.jp"], "at": nine}), "in/1.parquet")
    (tmp_path / "in/2.csv").write_text("url,at\na.jp,\n")
    (tmp_path / "in/empty.csv").touch()
    (tmp_path / "in/3.csv").write_text("url,at\na.jp,2024-01-31T10:00:00Z\n")
    run = dedupe_files("in", "out", keep="max", by="at")
    assert [file.rows_kept for file in run.files] == [0, 0, 1, 0]
    for cells, message in [("5", "'5': to be compared"), ("2024-01-31", "'2024-01-31'")]:
        (tmp_path / "in/4.csv").write_text(f"url,at\na.jp,{cells}\n")
        with pytest.raises(OptionError, match=rf"4\.csv: the column 'at' holds {message}"):
            dedupe_files("in", "other", keep="max", by="at")


def test_a_far_date_beats_a_time_in_nanoseconds(tmp_path):
    (tmp_path / "in").mkdir()
    times = [pa.array([1], pa.timestamp("ns")), pa.array([datetime.max.date()]), pa.nulls(1)]
    for n, at in enumerate(times):
        pq.write_table(pa.table({"url": ["a.jp"], "at": at}), f"in/{n}.parquet")
    run = dedupe_files("in", "out", keep="max", by="at")
    assert [file.rows_kept for file in run.files] == [0, 1, 0]


def test_a_bad_last_file_stops_the_run_before_any_output(tmp_path):
    save(tmp_path / "in/1.csv", ["a.jp"])
    save(tmp_path / "in/2.csv", ["a.jp", "-"])
    done = urlnorm("in", "-o", "out", "--strict")
    assert done.exit_code == 1
    assert "in/2.csv: no keys for '-' at index 1" in done.stderr
    assert not (tmp_path / "out").exists()
    assert urlnorm("in/2.csv", "-o", "out.csv", "--max-invalid", "10%").exit_code == 3
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("urls", [["a.jp"], ["a.jp", "b.jp"], ["a.jp", "b.jp", "c.jp"]])
def test_an_input_that_changes_between_the_readings_is_not_published(tmp_path, urls):
    save(tmp_path / "in.csv", ["a.jp", "a.jp"])

    def change(run):
        if run.share_done == 0.5 and run.files[0].rows_kept:
            save(tmp_path / "in.csv", urls)

    with pytest.raises(FormatError, match="changed"):
        dedupe_files("in.csv", "out.csv", progress=change)
    assert files_in(tmp_path) == ["in.csv"]


def test_resume_redoes_the_outputs_that_another_input_bears_on(tmp_path):
    for name in "bc":
        save(tmp_path / f"in/{name}.parquet", [f"{name}.jp", "same.jp"])
    save(tmp_path / "in/empty.parquet", [])
    shares = []
    dedupe_files("in", "out", progress=lambda run: shares.append(run.share_done))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    with pytest.raises(FileExistsError):
        dedupe_files("in", "out")
    save(tmp_path / "in/a.parquet", ["c.jp"])
    run = dedupe_files("in", "out", resume=True)
    assert statuses(run) == ["written", "skipped", "written", "skipped"]
    assert (run.rows, run.rows_kept, rows_in(tmp_path / "out/c.parquet")) == (5, 3, [])
    assert set(statuses(dedupe_files("in", "out", resume=True, count="n"))) == {"written"}


def test_keys_with_one_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(spill, "SHARES", 1)
    pq.write_table(TABLE, "in.parquet")
    dedupe_files("in.parquet", "out.parquet")
    assert found(pq.read_table("out.parquet").to_pylist()) == expected()
