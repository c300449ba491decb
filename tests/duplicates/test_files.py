import csv
import json
import tempfile
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from tests.duplicates.model import CHOICES, EARLIER, TABLE, expected, found
from tests.etl.support import files_in, save, statuses
from urlnorm_df import dedupe
from urlnorm_df.cli import main
from urlnorm_df.duplicates import ledger
from urlnorm_df.etl import FormatError, OptionError, add_keys, dedupe_files


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    """Few shares are quicker, and make different keys meet. No run may leave a temporary file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ledger, "SHARES", 3)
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


def test_a_guess_about_earlier_keys_is_stated(tmp_path):
    (tmp_path / "seen.csv").write_text(
        "title,n1url\n東京の天気のお知らせ,http://a.jp/1/\n", "cp932"
    )
    done = urlnorm("-", "-q", "--against", "seen.csv", stdin="url\na.jp/1\na.jp/2\n")
    assert done.stdout == "url\na.jp/2\n"
    assert done.stderr.startswith("seen.csv: read as Shift_JIS (cp932), which is a guess")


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
        (["--against", "monday.csv"], "`urlnorm keys` adds them"),
        (["--against", "seen", "-o", "seen/monday.parquet", "--overwrite"], "is the input"),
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
        ("", "-5"),
        ("9007199254740992", "9007199254740993"),
        ("20240101123456000001", "20240101123456000002"),
        ("2024-01-01T00:00:00.123456788Z", "2024-01-01T00:00:00.123456789Z"),
        ("2024-01-31", "2024-01-31 09:00:00"),
        ("2024-01-31T09:00:00+09:00", "2024-01-31T01:00:00Z"),
    ],
)
def test_text_is_compared_as_numbers_or_times(less, more):
    text = f"url,at\na.jp,{less}\na.jp/,{more}\n"
    assert urlnorm("-", "--keep", "max", "--by", "at", stdin=text).stdout.endswith(f"/,{more}\n")


def test_files_may_give_the_column_different_types(tmp_path):
    (tmp_path / "in").mkdir()
    nine = pa.array([datetime(2024, 1, 31, 9, tzinfo=UTC)], pa.timestamp("ms", "Asia/Tokyo"))
    pq.write_table(pa.table({"url": ["a.jp"], "at": nine}), "in/1.parquet")
    (tmp_path / "in/2.csv").write_text("url,at\na.jp,\n")
    (tmp_path / "in/empty.csv").touch()
    (tmp_path / "in/3.csv").write_text("url,at\na.jp,2024-01-31T10:00:00Z\n")
    run = dedupe_files("in", "out", keep="max", by="at")
    assert [file.rows_kept for file in run.files] == [0, 0, 1, 0]
    for cells, message in [("5", "numbers, which cannot"), ("5\na.jp,N/A\na.jp,6", "'N/A'")]:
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
    monkeypatch.setattr(pl.Series, "hash", lambda keys: pl.zeros(len(keys), pl.UInt64, eager=True))
    pq.write_table(TABLE, "in.parquet")
    dedupe_files("in.parquet", "out.parquet")
    assert found(pq.read_table("out.parquet").to_pylist()) == expected()
