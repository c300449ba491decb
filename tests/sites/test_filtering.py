"""Block and allow lists, on frames and on files. The rows are made up."""

import json
import pickle
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from urlnorm_df.cli import main
from urlnorm_df.etl import filter_files

FRAME = "https://pubads.g.doubleclick.net/gampad/ads?url=https%3A%2F%2Fa.jp%2Fnews"
REDIRECT = "https://www.google.com/url?q=https://b.jp/"
LOG = """\
id,page_url,bundle,os
1,https://ok.example.org/a,com.bad.game,Android
2,https://bad.example.com/a,,
3,,com.bad.game,Fire OS
4,-,553834731,tvOS
5,,553834731,Roku
6,https://example.net/,,
"""


def kept(urls, **lists):
    frame = pl.DataFrame({"url": urls}, {"url": pl.String})
    return un.filter_urls(frame, "url", **lists)["url"].to_list()


@pytest.mark.parametrize(
    ("block", "allow", "staying", "going"),
    [
        (["a.jp"], None, ["b.jp", "-", None, "ftp://a.jp"], ["m.a.jp/x", FRAME]),
        (None, ["a.jp"], ["a.jp", FRAME], ["b.jp", "-", None]),
        (None, ["google.com"], ["google.com/maps"], [REDIRECT]),
        (["a.jp"], ["a.jp/news"], ["a.jp/news/1"], ["a.jp", "b.jp"]),
        (["a.jp/news"], ["a.jp"], ["a.jp"], ["a.jp/news/1"]),
        (["a.jp"], ["b.a.jp"], ["b.a.jp"], ["c.a.jp"]),
        (["a.jp"], ["m.a.jp"], ["m.a.jp/x", "a.jp/x"], ["c.a.jp"]),
        (["a.jp"], ["www.a.jp"], [], ["www.a.jp"]),
        (["twitter.com/ann"], ["x.com/Ann"], [], ["x.com/ann", "mobile.twitter.com/ann"]),
        (["x.com/ann"], ["mobile.twitter.com"], ["x.com/kim"], ["mobile.twitter.com/ann"]),
        (["192.0.0.0/8"], ["192.0.2.0/24"], ["192.0.2.1"], ["192.0.3.1"]),
        (["192.0.2.7"], ["http://192.0.2.7/", "192.0.2.0/24"], ["192.0.2.1"], ["192.0.2.7"]),
        (["doubleclick.net", "a.jp"], ["a.jp/news"], ["a.jp/news"], [FRAME]),
        (["youtube.com"], ["youtu.be/dQw4w9WgXcQ"], ["youtube.com/shorts/dQw4w9WgXcQ"], []),
        ([["a.jp"], un.SiteList(["b.jp"])], None, ["c.jp"], ["a.jp", "b.jp"]),
        (None, [["a.jp"], ["b.jp"]], ["a.jp", "b.jp"], ["c.jp"]),
        ([], None, ["a.jp"], []),
        (None, un.SiteList([]), [], ["a.jp"]),
    ],
)
def test_the_verdict(block, allow, staying, going):
    assert kept(staying + going, block=block, allow=allow) == staying


def test_every_kind_of_frame_comes_back_as_it_was():
    frame = pl.read_csv(LOG.encode(), infer_schema=False).rename({"page_url": "^url$"})
    expected = frame.filter(pl.col("id").is_in(["1", "5", "6"]))
    table = frame.to_arrow(compat_level=pl.CompatLevel.newest())

    def run(rows):
        blocked = ["bad.example.com", "com.bad.game", "553834731"]
        result = un.filter_urls(
            rows, "^url$", block=blocked, bundle_column="bundle", os_column="os"
        )
        assert type(result) is type(rows)
        return result

    assert run(frame).equals(expected)
    assert run(frame.cast({pl.String: pl.Categorical})).cast(pl.String).equals(expected)
    assert (
        pickle.loads(pickle.dumps(run(frame.lazy()))).collect(engine="streaming").equals(expected)
    )
    for rows in (table, table.to_batches()[0], table.to_reader()):
        assert pa.table(run(rows)).to_pylist() == expected.to_dicts()
    assert len(run(frame.clear())) == len(run(table[:0])) == 0
    pytest.importorskip("pandas")
    assert run(frame.to_pandas()).index.tolist() == [0, 4, 5]
    assert run(frame.clear().to_pandas()).empty


@pytest.mark.filterwarnings("ignore:.*cannot be used")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a list"),
        ({"allow": []}, "allow is empty"),
        ({"block": ["ftp://a.jp"]}, "none of its entries"),
        ({"block": [], "os_column": "url"}, "needs bundle_column"),
        ({"block": [], "bundle_column": "app"}, "no column 'app'"),
    ],
)
def test_wrong_calls(options, message):
    with pytest.raises(ValueError, match=message):
        kept(["a.jp"], **options)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(LOG)
    Path("sites.txt").write_text("bad.example.com\n")
    Path("apps.txt").write_text("com.bad.game\n553834731\n")
    Path("good.csv").write_text("domain,category\nexample.org,news\nexample.com,shops\n")

    def run(command, code=0, **options):
        result = CliRunner().invoke(main, command.split(), **options)
        assert result.exit_code == code, (result.stderr, result.exception)
        return result

    return run


def column(file, name):
    return pl.read_csv(file, infer_schema=False)[name].to_list()


BLOCKING = "--block sites.txt --block apps.txt --bundle-column bundle --os-column os"


def test_the_command_tells_why_each_row_went(run):
    flags = "--allow good.csv --dropped gone.csv --summary run.json"
    said = run(f"filter log.csv -o out.csv {BLOCKING} {flags}").stderr
    assert Path("out.csv").read_text().splitlines() == LOG.splitlines()[:2]
    assert pl.read_csv("gone.csv").drop("page_url", "bundle", "os").rows() == [
        (2, "bad.example.com", "sites.txt", "blocked"),
        (3, "com.bad.game", "apps.txt", "blocked"),
        (4, "553834731", "apps.txt", "blocked"),
        (5, None, None, "not_a_url"),
        (6, None, None, "not_allowed"),
    ]
    assert "6 rows, 1 kept, 5 dropped, 1 without keys among the dropped" in said
    figures = json.loads(Path("run.json").read_text())
    assert [figures[f"rows_{name}"] for name in ("kept", "dropped", "not_urls")] == [1, 5, 1]


@pytest.mark.parametrize("dropped", ["", "--dropped gone.csv"])
def test_a_pipe(run, dropped):
    result = run(f"filter - --format csv {BLOCKING} {dropped}", input=LOG)
    assert column(result.stdout.encode(), "id") == ["1", "5", "6"]
    assert not dropped or column("gone.csv", "id") == ["2", "3", "4"]


def test_a_tree_is_mirrored_and_resumed_only_with_the_same_lists(run):
    Path("in").mkdir()
    for day in "12":
        pl.read_csv("log.csv").write_parquet(f"in/{day}.parquet")

    def resume(**lists):
        summary = filter_files(
            "in", "out", column="page_url", dropped="gone.jsonl", keys="n2url", resume=True, **lists
        )
        assert pl.read_parquet("out/*.parquet").height == summary.rows_kept
        assert pl.read_ndjson("gone.jsonl").height == summary.rows_dropped
        return summary.files_skipped, summary.rows_kept, summary.rows_not_urls

    assert resume(block="sites.txt") == (0, 10, 6)
    assert resume(block="sites.txt") == (2, 10, 6)
    assert resume(allow="sites.txt") == (0, 2, 6)
    Path("sites.txt").write_text("example.org\nexample.net")
    assert resume(allow="sites.txt") == (0, 4, 6)


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("-o out.csv", 2, "give a list"),
        ("-o sites.txt --overwrite --block sites.txt", 2, "site list"),
        ("-o out.csv --dropped apps.txt --overwrite --allow apps.txt", 2, "site list"),
        ("--dropped a.csv --summary ./a.csv --block apps.txt", 2, "the same file"),
        ("-o out.csv --dropped out.csv --block apps.txt", 2, "is the output"),
        ("-o out.csv --block apps.txt --block missing", 1, "missing does not exist"),
        ("-o out.csv --block apps.txt --block wrong.txt", 1, "wrong.txt: none of its entries"),
        ("-o out.csv --block apps.txt --os-column os", 2, "needs --bundle-column"),
        ("-o out.csv --block apps.txt --strict", 1, "at index 2"),
    ],
)
def test_refusals_write_nothing(run, flags, code, message):
    Path("wrong.txt").write_text("<html>\n")
    before = {path: path.read_text() for path in Path().iterdir()}
    assert message in run(f"filter log.csv --column page_url {flags}", code).stderr
    assert {path: path.read_text() for path in Path().iterdir()} == before


def test_keys_uses_every_list_with_its_labels_and_apps(run):
    lists = "--match sites.txt --match good.csv --match apps.txt"
    apps = "--bundle-column Bundle --os-column OS"
    run(f"keys log.csv -o out.csv {lists} --match-label category {apps}")
    assert column("out.csv", "site_label") == ["news", "sites", "apps", "apps", None, None]
    assert column("out.csv", "n2url")[2:5] == [
        "mobileapp::2-com.bad.game",
        "mobileapp::1-553834731",
        None,
    ]
    run(f"keys log.csv -o out.csv --resume {lists} {apps} --match-label")
    assert column("out.csv", "site_label")[:2] == ["good", "sites"]


@pytest.mark.parametrize(
    ("systems", "package", "number"),
    [
        (
            ["Android TV", "android_tv", "Fire OS", "FireTV", "Android 14", "Google TV"],
            "2-a.b",
            None,
        ),
        (["tvOS", "iOS 17", "ios17.2", " iPadOS", "iPhone OS", "Apple TV", "", None], None, "1-12"),
        (["Roku", "KaiOS", "webOS", "Tizen", "Vizio", "IOSX", "not android"], None, None),
    ],
)
def test_the_systems_that_bid_logs_name(systems, package, number):
    for bundle, key in ("a.b", package), ("12", number):
        keys = un.arrow.app_key([bundle] * len(systems), os=systems).to_pylist()
        assert keys == [key and f"mobileapp::{key}"] * len(systems)
