import polars as pl
import pytest

import urlnorm_df as un
from benchmarks import adlog
from urlnorm_df.analysis.diff import KEY_COLUMNS, diff

URLS = [
    "http://example.com/a#one",
    "https://example.com/a#one",
    "http://example.com/a",
    "http://example.com/w?x=1&amp;v=1",
    "http://example.com/w?x=1&amp;v=2",
    "http://example.org:80/",
    "http://example.org/",
    "example.net/b",
    "http://http://example.com",
    "-",
    None,
]


def of(urls, profile="momentum", against="standard", **options):
    frame = pl.DataFrame({"url": urls}, schema={"url": pl.String})
    return diff(frame, profile=profile, against=against, **options)


def test_summary():
    assert of(URLS).summary.to_dict(as_series=False) == {
        "level": ["page", "site"],
        "rows": [11, 11],
        "rows_changed": [5, 1],
        "rows_gained": [1, 1],
        "rows_lost": [1, 1],
        "old_keys": [6, 4],
        "new_keys": [5, 3],
        "merges": [2, 1],
        "splits": [1, 0],
    }


def test_merges_and_splits():
    moved = of(URLS, top=1)
    page, site = "http://example.com/a/", "http://example.org"
    assert moved.merges.drop("rule").rows() == [
        ("page", page, 2, 3, [page + "#one", page], URLS[0]),
        ("site", site, 2, 2, [site, site + ":80"], URLS[5]),
    ]
    assert "fragments" in moved.merges["rule"][0]
    split = "http://example.com/w/?"
    assert moved.splits.drop("rule").rows() == [
        ("page", split + "x=1", 2, 2, [split + "v=1&x=1", split + "v=2&x=1"], URLS[3])
    ]


def test_the_other_way_round_swaps_merges_and_splits():
    forth, back = of(URLS), of(URLS, "standard", "momentum")
    assert forth.merges.drop("rule").rows() == back.splits.drop("rule").rows()
    assert forth.splits.drop("rule").rows() == back.merges.drop("rule").rows()


OWN = un.Profile(
    {
        "trackers": [{"drop": ["zq"]}],
        "sites": [{"hosts": ["example.com"], "segments": 1}],
        "aliases": {"m.example.org": "example.org"},
    }
)


@pytest.mark.parametrize(
    ("url", "profiles", "level", "start", "word"),
    [
        ("http://a.jp/?utm_source=x#f", ("momentum", "standard"), "page", "new:", "fragments"),
        ("http://a.jp/?_ga=1&gclid=2", ("momentum", "standard"), "page", "new:", '"_ga"'),
        ("http://a.jp/?_ga=1", ("standard", "momentum"), "page", "old:", '"_ga"'),
        (
            "http://a.jp/?a=1&amp;b=2&amp;_ga=3",
            ("momentum", "standard"),
            "page",
            "old: parser",
            "&amp;",
        ),
        ("http://a.jp:80/?_ga=1#f", ("momentum", "standard"), "site", "old: parser", "port"),
        ("a.jp", ("momentum", "standard"), "page", "old: no keys", "guess_scheme"),
        ("http://www.a.jp/index.html", ("standard", "web"), "site", "new:", "strip_www"),
        ("https://youtu.be/x?si=1", ("standard", "web"), "page", "new: rewrites", "youtu.be"),
        ("http://example.com/a?zq=1&gclid=2", ("standard", OWN), "page", "new: trackers", '"zq"'),
        ("http://example.com/a?zq=1", ("standard", OWN), "site", "new: sites", "segments"),
        ("http://m.example.org/a?zq=1", (OWN, "standard"), "site", "old: alias", "m.example.org"),
    ],
)
def test_the_rule_behind_a_change(url, profiles, level, start, word):
    rule = of([url], *profiles).examples.filter(level=level)["rule"].item()
    assert rule.startswith(start)
    assert word in rule
    # Only a refusal names both sides, and no step that left this key alone is blamed.
    assert rule.count("old:") + rule.count("new:") == (2 if "no keys" in rule else 1)


@pytest.mark.parametrize("videos", [["a"] * 99, range(99)])
def test_the_rule_that_moved_most_rows_is_named(videos):
    urls = [f"https://www.youtube.com/watch?v={video}" for video in videos]
    rare = ["https://m.youtube.com/#/watch?v=b"] * 2
    moved = of([*urls, *rare, "https://youtube.com/"], "momentum", "web-2")
    for frame in moved.examples, moved.merges:
        url, rule = frame.filter(level="site").select("url", "rule").row(0)
        assert url in urls
        assert rule.startswith("new: strip_www")


def test_a_rewrite_of_the_path_is_not_blamed_for_the_host():
    moved = of(["https://www.amazon.com/tea/dp/B0TEA00001"], "standard-2", "web-3")
    page, site = moved.examples["rule"]
    assert page.startswith("new: rewrites")
    assert site.startswith("new: strip_www")


def test_examples_show_each_rule_before_any_twice():
    urls = [f"http://example.com/{number}#top" for number in range(20)] * 2
    examples = of([*urls, "http://example.com/?_ga=1"], top=2).examples
    assert examples["rule"].n_unique() == 2


@pytest.mark.slow
def test_the_key_table_migrates_every_row_when_it_spills(spill):
    log = adlog.frame(3000)
    in_memory = diff(log, profile="momentum", against="web")
    spill()
    moved = diff(log.lazy(), profile="momentum", against="web")
    assert moved.to_dict() == in_memory.to_dict()

    keyed = un.with_keys(log, "url", prefix="old_", profile="momentum")
    keyed = un.with_keys(keyed, "url", prefix="new_", profile="web")
    keyed = keyed.filter(pl.any_horizontal(pl.col(KEY_COLUMNS).is_not_null()))
    expected = keyed.group_by(KEY_COLUMNS).len().sort(KEY_COLUMNS, nulls_last=True)
    assert moved.key_table.select(*KEY_COLUMNS, "rows").rows() == expected.rows()
    assert moved.summary["rows_changed"].to_list() == [
        (keyed[f"old_{key}"] != keyed[f"new_{key}"]).sum() for key in ("n1url", "n2url")
    ]


@pytest.mark.parametrize("urls", [[], [None], URLS])
def test_equal_profiles_change_nothing(urls):
    same, full = of(urls, "standard", "standard"), of(URLS)
    assert same.summary["rows_changed"].to_list() == [0, 0]
    for name in ("examples", "merges", "splits"):
        assert getattr(same, name).is_empty()
        assert getattr(same, name).schema == getattr(full, name).schema
    assert same.key_table.schema == full.key_table.schema


def test_printing_hides_passwords_but_the_key_table_is_exact():
    moved = of(["http://kim:hunter2@example.com/", "http://example.com/#<b>", "\ta.jp/\x1b[2J"])
    for shown in (str(moved), moved._repr_html_(), str(moved.to_dict())):
        assert "hunter2" not in shown
        assert "\x1b" not in shown
    assert "<b>" not in moved._repr_html_()
    assert "http://kim:hunter2@example.com/" in moved.key_table["old_n1url"]


def test_the_key_table_marks_old_keys_that_a_join_would_multiply():
    table = of([*URLS, "http://example.com/w?x=1&amp;v=1"]).key_table
    assert table.filter("page_forks").select("new_n1url", "rows").rows() == [
        ("http://example.com/w/?v=1&x=1", 2),
        ("http://example.com/w/?v=2&x=1", 1),
    ]
    assert not table["site_forks"].any()
    table = of(["example.com/a", "example.com/b", "example.org"], "standard", OWN).key_table
    assert table["site_forks"].to_list() == [True, True, False]


def test_one_page_on_two_sites_is_no_merge_of_pages():
    urls = ["http://a.jp", "https://pubads.g.doubleclick.net/?url=a.jp"]
    moved = of(urls)
    assert moved.summary.select("old_keys", "merges", "splits").rows() == [(1, 0, 0), (2, 1, 0)]
    assert moved.key_table["page_forks"].to_list() == [True, True]
