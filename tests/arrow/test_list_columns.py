"""A column of lists is keyed item by item. The posts are made up."""

import json
import pickle
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from urlnorm_df.cli import main

LISTS = [["a.jp/b?utm_id=1", "-", None], None, [], ["https://a.jp/b"]]
KEYS = [["http://a.jp/b/", None, None], None, [], ["http://a.jp/b/"]]
POSTS = [
    {"text": "See a.jp/b?utm_id=1.", "n": 5, "entities": {"urls": [{"expanded_url": "a.jp/b"}]}},
    {"text": "No link", "n": 9, "entities": {"urls": []}},
    {"text": "a.jp/c (a.jp/c)", "n": 2, "entities": {"urls": [{"expanded_url": "-"}, {}]}},
    {"text": None, "n": 1},
]


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, pa.list_view])
@pytest.mark.parametrize("items", [pa.string(), pa.binary(), pa.string_view()])
def test_arrow(kind, items):
    column = pa.array([["x.jp"], *LISTS], kind(items))[1:]
    assert un.normalize(pa.chunked_array([column, column]))["n1url"].to_pylist() == KEYS * 2
    empty = un.normalize(pa.chunked_array([], kind(items)), keys="n1hash")
    assert empty["n1hash"].type == pa.large_list(pa.int64())


def test_every_kind_of_frame():
    frame = pl.DataFrame({"urls": LISTS})
    table = frame.to_arrow()
    assert un.normalize(LISTS)["n1url"].to_pylist() == KEYS
    for rows in frame, frame.cast(pl.List(pl.Categorical)), table, table.to_reader():
        assert pa.table(un.with_keys(rows, "urls"))["n1url"].to_pylist() == KEYS
    pytest.importorskip("pandas")
    keyed = un.with_keys(frame.to_pandas(), "urls", keys=["n1url", "n1hash"])
    assert keyed["n1url"].tolist() == KEYS
    assert un.normalize([["a.jp", float("nan")]])["n2url"].to_pylist() == [["http://a.jp", None]]
    assert keyed["n1hash"][0] == un.normalize(LISTS[0], keys="n1hash")["n1hash"].to_pylist()


def test_a_plan_knows_its_types():
    frame = pl.LazyFrame({"urls": LISTS, "deep": [[row] for row in LISTS]})
    plan = frame.select(un.n1url("urls"), un.keys("deep", keys="n1hash")).unnest("url_keys")
    assert plan.collect_schema().dtypes() == [pl.List(pl.String), pl.List(pl.List(pl.Int64))]
    assert pickle.loads(pickle.dumps(plan)).collect(engine="streaming")["n1url"].to_list() == KEYS


def test_a_selector_cannot_stand_for_lists():
    with pytest.raises(TypeError, match="name their column"):
        pl.DataFrame({"urls": LISTS}).select(un.n1url(pl.all()))


def test_text_inside_a_list_of_structs():
    keyed = pl.element().struct.with_fields(un.n2url(pl.field("url")))
    frame = pl.DataFrame({"links": [[{"url": "a.jp/b"}]]}).select(pl.col("links").list.eval(keyed))
    assert frame.item().to_list() == [{"url": "a.jp/b", "n2url": "http://a.jp"}]


def test_strict_names_the_row():
    with pytest.raises(un.InvalidURLError, match="at index 2"):
        un.normalize([["a.jp", "b.jp", "c.jp"], None, ["a.jp", "-"]], strict=True)
    good = pl.DataFrame({"urls": LISTS[1:]})
    assert good.select(un.n1url("urls", strict=True))["n1url"].to_list() == KEYS[1:]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, POSTS)))
    pl.read_ndjson("posts.jsonl").write_parquet("posts.parquet")
    Path("sites.txt").write_text("a.jp/b")

    def run(command, code=0):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == code, (result.stderr, result.exception)
        return result

    return run


@pytest.mark.parametrize("name", ["posts.jsonl", "posts.parquet"])
@pytest.mark.parametrize("flags", ["--column entities.urls.expanded_url", ""])
def test_the_command_takes_a_path_through_a_list(run, name, flags):
    if not flags:  # With no column of text that holds URLs, it is found.
        pl.read_parquet("posts.parquet").drop("text").write_parquet(name := "lists.parquet")
    result = run(f"keys {name} --to jsonl --match sites.txt {flags}")
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [row["n1url"] for row in rows] == [["http://a.jp/b/"], [], [None, None], None]
    assert rows[0]["site_match"] == ["a.jp/b"]


def test_links_in_text(run):
    run("keys posts.jsonl -o out.parquet --in-text")
    keys = pl.read_parquet("out.parquet")["n1url"].to_list()
    assert keys == [["http://a.jp/b/"], [], ["http://a.jp/c/"] * 2, None]
    assert '"[""http://a.jp/b/""]"' in run("keys posts.parquet --in-text --to csv").stdout


def test_a_file_whose_lists_are_all_empty(run):
    Path("none.jsonl").write_text('{"entities": {"urls": []}}\n{"entities": null}')
    run("keys none.jsonl -o out.parquet --column entities.urls.expanded_url")
    assert pl.read_parquet("out.parquet")["n1url"].to_list() == [[], None]


def test_lists_among_other_values_are_told(run):
    Path("mixed.jsonl").write_text('{"url": ["a.jp"]}\n{"url": ""}')
    assert "'url' mixes lists with other values" in run("keys mixed.jsonl").stderr


def test_a_text_file_has_a_post_on_each_line(run):
    Path("posts.txt").write_text("Hi, see a.jp/1\nWell, try a.jp/2\nOk, a.jp/3")
    run("keys posts.txt -o out.parquet --in-text")
    assert pl.read_parquet("out.parquet")["n1url"].list.len().to_list() == [1, 1, 1]
    assert un.report("posts.txt", in_text=True).summary["pages"].item() == 3


def test_each_item_has_the_base_of_its_row(run):
    pl.DataFrame({"host": ["a.jp", "b.jp"], "url": [["/a", "/b"], ["/c"]]}).write_ndjson("in.jsonl")
    run("keys in.jsonl -o out.parquet --base-column host --keys n2url")
    assert pl.read_parquet("out.parquet")["n2url"].to_list() == [
        ["http://a.jp"] * 2,
        ["http://b.jp"],
    ]


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("keys --max-invalid 30%", 3, "1 of 3 URLs"),
        ("keys --strict", 1, "at index 2"),
        ("keys --in-text --base a.jp", 2, "takes no base"),
        ("dedupe", 2, "has lists"),
        ("filter --block sites.txt", 2, "has lists"),
    ],
)
def test_refusals(run, command, code, message):
    flags = "posts.jsonl -o out.csv --column entities.urls.expanded_url"
    assert message in run(f"{command} {flags}", code).stderr


def test_a_report_counts_each_item(run):
    posts = pl.read_parquet("posts.parquet")
    assert un.report(pl.DataFrame({"url": LISTS})).summary.row(0)[:4] == (4, 2, 3, 1)
    for source in posts, posts.lazy(), posts.drop("entities").to_arrow(), "posts.jsonl":
        pages = un.report(source, "text", in_text=True, weight="n").top_pages
        assert pages.rows() == [("http://a.jp/b/", 5, 1, 1), ("http://a.jp/c/", 4, 2, 1)]
    pages = json.loads(run("report posts.jsonl --in-text --json").stdout)["top_pages"]
    assert pages[0] == {"n1url": "http://a.jp/c/", "rows": 2, "urls": 1}
