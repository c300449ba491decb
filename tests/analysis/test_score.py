import json
from itertools import product
from uuid import UUID

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from benchmarks import adlog

ROWS = [
    ("http://a.test/tea", "Tea"),
    ("https://a.test/tea/", "Tea"),
    ("http://m.a.test/tea", "Tea"),
    ("http://m.a.test/tea", "Tea"),
    ("http://a.test/pot", "Pot"),
    ("http://a.test/pot?utm_source=x", "Pot"),
    ("http://b.test/#/in", "Inbox"),
    ("http://b.test/#/out", "Outbox"),
    ("http://b.test/x", None),
    ("http://b.test/y", " "),
    (None, "Tea"),
    ("-", "Nothing"),
]
CRAWL = pl.DataFrame(ROWS, ["url", "title"], orient="row")


def of(rows, **options):
    return un.score(pl.DataFrame(rows, ["url", "title"], orient="row"), label="title", **options)


def test_the_counts_of_profiles_side_by_side():
    scored = of(ROWS, profile=["standard", "web"])
    assert scored.summary.rows() == [
        ("standard", 5, 1, 5, 1, 1, 0.5, 0.75),
        ("web", 5, 1, 6, 0, 0, 1.0, 0.75),
    ]
    assert scored.labels.row(0) == (12, 3, 0, 0, 8)
    hosts, urls = ["a.test", "m.a.test"], [ROWS[0][0], ROWS[2][0]]
    assert scored.splits.row(0) == ("standard", "Tea", 2, 3, hosts, urls)
    labels, urls = ["Inbox", "Outbox"], [ROWS[6][0], ROWS[7][0]]
    assert scored.merges.rows() == [("standard", "http://b.test/", 2, 2, ["b.test"], labels, urls)]


def test_a_stock_label_changes_nothing():
    gone = [(f"http://a.test/{number}", "Not found") for number in range(11)]
    scored = of([*ROWS, *gone, ("http://a.test/tea", "Not found")])
    assert scored.summary.equals(of(ROWS).summary)
    assert scored.stock_labels.rows() == [(12, 12, "Not found")]
    assert of([*ROWS, *gone], max_paths=11).stock_labels.is_empty()


STOCK = {
    "home link": [(f"http://s.test/item.php?id={n}", "https://s.test/") for n in range(11)],
    "home link among true ones": [
        (f"http://a.test/item?id={n}", "http://a.test") for n in range(11)
    ],
    "home link on its own path": [(f"http://s.test/?p={n}", "https://s.test/") for n in range(11)],
    "title of a script": [(f"http://s.test/item.php?id={n}", "Not found") for n in range(11)],
    "title on many hosts": [(f"http://s{n}.test/login", "Log in") for n in range(11)],
}


@pytest.mark.parametrize("rows", STOCK.values(), ids=STOCK)
def test_a_stock_label_may_be_on_one_path(rows, spill):
    spill()
    scored = of([*ROWS, *rows])
    assert scored.summary.equals(of(ROWS).summary)
    assert scored.stock_labels.rows() == [(1, 11, rows[0][1])]


@pytest.mark.parametrize("kind", ["title of a script", "title on many hosts"])
def test_max_paths_bounds_queries_and_hosts_too(kind):
    assert of([*ROWS, *STOCK[kind]], max_paths=11).stock_labels.is_empty()


@pytest.mark.parametrize("folder", ["", "en/", "pt-BR/"])
def test_a_link_home_says_nothing_on_three_other_paths(folder):
    homes = [f"https://s{n}.test/{folder}" for n in range(9)]
    rows = [(home + path, home) for home in homes for path in ("", "a", "b", "c")]
    assert of([*ROWS, *rows]).summary.equals(of(ROWS).summary)
    assert of([row for row in rows if row[0][-1] != "c"]).summary["pages"].item() == 9


def test_a_home_page_has_its_index_files_on_each_of_its_hosts():
    paths = "", "index.html", "index.php"
    rows = [(f"http://{w}s.test/{p}", "http://s.test/") for w in ("", "www.", "m.") for p in paths]
    assert of(rows).labels["urls"].item() == 9


def test_two_parameters_may_name_a_page_together():
    address = "http://s.test/view?board={0}&no={1}&sid={0}x{1}x{2}"
    rows = [(address.format(*n), str(n[:2])) for n in product(range(12), repeat=3)]
    assert of(rows).summary["pages"].item() == 144


@pytest.mark.parametrize("script", ["item.php?id={}", "?do=show&id={}"])
def test_a_stock_title_among_the_pages_of_one_script(script, spill):
    spill()
    address = "http://s.test/" + script + "&visit={}"
    items = [(address.format(n, k), f"Item {n}") for n in range(20) for k in range(2 + n)]
    failed = [(address.format(n, 99 + n), "Not found") for n in range(20)]
    scored = of(items + failed)
    assert scored.stock_labels.rows() == [(1, 20, "Not found")]
    assert scored.summary.equals(of(items).summary)
    assert scored.summary["pages"].item() == 20


def test_a_page_with_many_click_ids_is_no_stock_label_and_counts_once():
    clicks = [(f"http://a.test/cup?click={number}", "Cup") for number in range(500)]
    assert of([*ROWS, *clicks]).summary.select("split_pages", "recall").row(0) == (2, 0.5)


def test_a_url_with_two_labels_has_the_one_that_it_shares():
    rows = [
        ("http://a.test/", "Monday"),
        ("http://a.test/", "Tuesday"),
        ("https://a.test", "Tuesday"),
    ]
    scored = of(rows)
    assert scored.labels["ambiguous_urls"].item() == 1
    assert scored.summary.row(0) == ("standard-2", 1, 0, 1, 0, 0, 1, 1)


@pytest.mark.parametrize(
    "digest",
    ["-", "sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ", "d41d8cd98f00b204e9800998ecf8427e"],
)
def test_an_empty_body_says_nothing(digest):
    scored = of([*ROWS, ("http://a.test/x", digest), ("http://a.test/y", digest)])
    assert scored.stock_labels.rows() == [(2, 2, digest)]


def test_score_needs_a_label():
    with pytest.raises(TypeError, match="name of a column"):
        un.score(CRAWL, label=None)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.lazy(),
        lambda frame: frame.cast(pl.Categorical),
        lambda frame: frame.cast(pl.Binary).lazy(),
        lambda frame: pa.concat_tables([frame[:5].to_arrow(), frame[5:].to_arrow()]),
    ],
)
def test_every_kind_of_frame_gives_the_same(convert):
    assert un.score(convert(CRAWL), label="title").to_dict() == of(ROWS).to_dict()


NAN = float("nan")
FOUR_URLS = [f"http://a.test/{number}" for number in range(4)]


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([7, 7, None, None], pl.Int64),
        ([0.5, 0.5, NAN, NAN], pl.Float64),
        ([-(2**100), -(2**100), None, None], pl.Int128),
        ([2**127, 2**127, None, None], pl.UInt128),
        ([[{"hash": 7}], [{"hash": 7}], None, None], pl.List(pl.Struct({"hash": pl.Int128}))),
        ([UUID(int=7), UUID(int=7), None, NAN], pl.Object),
    ],
)
def test_labels_may_be_of_any_type(labels, dtype, convert):
    frame = convert({"url": FOUR_URLS, "id": pl.Series(labels, dtype=dtype)})
    assert un.score(frame, label="id").summary.select("pages", "keys").row(0) == (1, 2)


def test_a_nan_in_a_dictionary_is_no_label():
    table = pa.table({"url": FOUR_URLS, "id": pa.array([0.5, 0.5, NAN, NAN]).dictionary_encode()})
    assert un.score(table, label="id").labels["rows_without_label"].item() == 2


@pytest.mark.slow
def test_counts_agree_with_a_plain_group_by_when_they_spill(spill):
    log = adlog.frame(3000).select("url", page=un.n1url("url", profile="momentum")).drop_nulls()
    in_memory = un.score(log, label="page", profile="web")
    spill()
    scored = un.score(log, label="page", profile="web")
    assert scored.to_dict() == in_memory.to_dict()
    cells = log.select("page", key=un.n1url("url", profile="web").fill_null(pl.col("url"))).unique()
    assert scored.summary.select("pages", "keys", "false_merges").row(0) == (
        cells["page"].n_unique(),
        cells["key"].n_unique(),
        cells.height - cells["key"].n_unique(),
    )


def test_paths_are_resolved_against_a_base():
    rows = [("/tea", "Tea"), ("/tea/?utm_source=x", "Tea")]
    assert of(rows, base="http://a.test").summary["recall"].item() == 1


def test_labels_stay_text_and_urls_show_no_password():
    scored = of([(f"http://kim:hunter2@a.test/{path}", "\x1b[2J<script>") for path in "ab"])
    for shown in (str(scored), scored._repr_html_(), json.dumps(scored.to_dict())):
        assert "hunter2" not in shown
        assert "\x1b" not in shown
    assert "&lt;script&gt;" in scored._repr_html_()


@pytest.mark.parametrize("analyse", [un.score, un.learn])
def test_progress_rises_to_one(analyse):
    shares = []
    analyse(CRAWL, label="title", progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize("analyse", [un.score, un.learn])
@pytest.mark.parametrize(
    ("source", "label", "error", "message"),
    [
        (CRAWL, "titel", ValueError, "did you mean 'title'"),
        (CRAWL.with_columns(title=None), "title", ValueError, "label in the column 'title'"),
        (CRAWL.clear(), "title", ValueError, "no row has"),
    ],
)
def test_wrong_labels(analyse, source, label, error, message):
    with pytest.raises(error, match=message):
        analyse(source, label=label)
