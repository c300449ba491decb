import json

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from benchmarks import adlog
from urlnorm_df.analysis.report import report

URLS = [
    "https://example.com/a?utm_source=x",
    "example.com/a",
    "example.com/a",
    "http://example.com/b",
    "http://example.org/",
    "-",
    "-",
    "",
    None,
]


def of(urls, **options):
    return report(pl.DataFrame({"url": urls}, schema={"url": pl.String}), **options)


def test_counts():
    found = of(URLS)
    assert found.summary.row(0, named=True) == {
        "rows": 9,
        "rows_without_keys": 4,
        "urls": 6,
        "pages": 3,
        "sites": 2,
        "hash_routes": 0,
        "trackers": 0,
    }
    assert found.without_keys.rows() == [("not_a_url", 2, "-"), ("empty", 1, ""), ("null", 1, None)]
    assert found.top_sites.rows() == [
        ("http://example.com", 4, 3, 2),
        ("http://example.org", 1, 1, 1),
    ]
    assert of(URLS, top=2).top_pages.rows() == [
        ("http://example.com/a/", 3, 2),
        ("http://example.com/b/", 1, 1),
    ]


def test_counts_agree_with_a_plain_group_by_when_they_spill(spill):
    log = adlog.frame(3000)
    in_memory = report(log)
    spill()
    found = report(log)
    assert found.to_dict() == in_memory.to_dict()
    keyed = un.with_keys(log, "url").drop_nulls("n1url")
    assert found.summary.select("urls", "pages", "sites").row(0) == (
        log["url"].n_unique(),
        keyed["n1url"].n_unique(),
        keyed["n2url"].n_unique(),
    )
    sites = keyed.group_by("n2url").agg(pl.len(), pl.col("url", "n1url").n_unique())
    expected = sites.sort("len", "n2url", descending=[True, False]).head(10)
    assert found.top_sites.rows() == expected.rows()


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.lazy(),
        lambda frame: frame.cast(pl.Categorical),
        lambda frame: frame.cast(pl.Categorical).lazy(),
        lambda frame: frame.cast(pl.Binary),
        lambda frame: frame.to_arrow(),
        lambda frame: pa.table({"*": pa.array(URLS, pa.string_view())}),
        lambda frame: pa.table({"*": pa.array(URLS).dictionary_encode()}),
    ],
)
def test_every_kind_of_frame_gives_the_same(convert):
    assert report(convert(pl.DataFrame({"*": URLS})), "*").to_dict() == of(URLS).to_dict()


def test_a_plan_runs_once():
    seen = []

    def note(urls):
        seen.append(len(urls))
        return urls

    noted = pl.col("url").map_batches(note, pl.String, is_elementwise=True)
    report(pl.LazyFrame({"url": URLS}).select(noted))
    assert sum(seen) == len(URLS)


@pytest.mark.parametrize("urls", [[], [None], ["-"], ["mobileapp::1-1"]])
def test_frames_keep_their_columns_when_there_is_little(urls):
    found, full = of(urls), of(URLS)
    assert found.summary["rows"].item() == len(urls)
    for name in ("summary", "without_keys", "top_sites", "top_pages", "hash_routes", "trackers"):
        assert getattr(found, name).schema == getattr(full, name).schema
    assert found.toml == ""
    assert str(found).startswith("Under standard")


def test_bytes_that_are_not_utf8_are_counted():
    text = pa.array([b"http://example.com/\xff", b"example.com"]).view(pa.string())
    found = report(pa.table({"url": text}))
    assert found.without_keys.rows() == [("invalid_utf8", 1, r"http://example.com/\xff")]


def test_the_share_of_shortened_links():
    wrapped = "https://s.yimg.jp/?u=http://bit.ly/c"
    urls = [
        "bit.ly/a",
        "http://www.bit.ly/b",
        wrapped,
        "t.co/a",
        "t.co.jp",
        "a.jp/bit.ly",
        "-",
        None,
    ]
    found = of(urls, top=1)
    assert (found.shorteners.rows(), found.shortened_share) == ([("bit.ly", 3)], 0.5)
    assert "Shortened links (50.0% of rows)" in repr(found)
    assert found.to_dict()["shortened_share"] == 0.5
    assert "Shortened" not in repr(of(["a.jp"]))


def test_hash_routes():
    urls = [
        "http://example.com/#/a",
        "https://example.com/#/a",
        "http://example.com/#!b",
        "https://s.yimg.jp/ad?u=http%3A%2F%2Fexample.com%2F%23%2Fc",
        "http://example.com/#top",
        "http://example.com/#/",
    ]
    merged = of(urls, profile="standard")
    assert merged.hash_routes.rows() == [("http://example.com/", 3, 4, "http://example.com/#!b")]
    assert merged.summary["hash_routes"].item() == 3
    assert of(urls).hash_routes.is_empty()


def test_urls_stay_text_and_show_no_password():
    urls = ["http://kim:hunter2@example.com/", "\x1b[2J<script>"]
    found = of(urls, profile="momentum")
    for shown in (str(found), found._repr_html_(), json.dumps(found.to_dict())):
        assert "kim:***@example.com" in shown
        assert "hunter2" not in shown
        assert "\x1b" not in shown
    assert "&lt;script&gt;" in found._repr_html_()


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (pl.DataFrame({"urls": ["a"]}), {}, ValueError, "did you mean 'urls'"),
        (pl.LazyFrame({"url": [1]}), {}, TypeError, "'url' is int64"),
        (pa.table({"url": [1]}), {}, TypeError, "int64"),
        (3, {}, TypeError, "not int"),
        (pl.DataFrame({"url": ["a"]}), {"top": 0}, ValueError, "at least 1"),
        (pl.DataFrame({"url": ["a"]}), {"top": "3"}, TypeError, "whole number"),
    ],
)
def test_wrong_calls(source, options, error, message):
    with pytest.raises(error, match=message):
        report(source, **options)


def test_one_page_on_two_sites_is_counted_once():
    found = of(["http://a.jp", "https://pubads.g.doubleclick.net/?url=a.jp"], profile="momentum")
    assert found.summary.select("pages", "sites").row(0) == (1, 2)
