"""Letter case, the ends of paths, templates' filters, rules that repeat, and several parents."""

import tomllib
from pathlib import Path

import pytest

import urlnorm_df as un
from tests.support import agreed_keys
from urlnorm_df.rules.files import chain_paths


def check(rules, expected, column="n1url"):
    profile = un.Profile({"extends": "none", **tomllib.loads(rules)})
    rows = agreed_keys(["http://" + url for url in expected], profile)
    assert [row[column].removeprefix("http://") for row in rows] == list(expected.values())


def test_path_ends_and_the_path_before_a_match():
    check(
        'rewrites = [{ hosts = "*", path_ends = "/item/{id:digits}", to_path = "{before}/{id}" }]',
        {
            "a.jp/item/1": "a.jp/1/",
            "a.jp/item/2/item/1/": "a.jp/item/2/1/",
            "a.jp/item/1/reviews": "a.jp/item/1/reviews/",
            "a.jp/1": "a.jp/1/",
        },
    )


def test_a_placeholder_may_take_the_name_of_a_newer_capture():
    rule = 'rewrites = [{ hosts = "*", path = "/{label}/{before}", to_path = "/{before}/{label}" }]'
    check(rule, {"a.jp/b/c": "a.jp/c/b/"})


@pytest.mark.parametrize(
    ("template", "path"),
    [
        ("{label}/{x:lower}", "m-n--o/a-b--c%20%C3%89"),
        ("{label:dotted}/{x:capital}", "m.n-o/A-B--c%20%C3%89"),
        ("{x:dotted:underscores}", "a.B-c_%C3%89"),
    ],
)
def test_filters(template, path):
    rule = f'rewrites = [{{ hosts = "*", path = "/{{x}}", to_path = "/{template}" }}]'
    check(rule, {"m-n--o.jp/a-B--c É": f"m-n--o.jp/{path}/"})


def test_only_words_are_lowered():
    check(
        'path_edits = [{ lower_words = "any(9-)" }]',
        {
            "a.jp/Tea/Tea-USA-iPhone-JavaScript.HTML": "a.jp/Tea/tea-usa-iphone-javascript.html/",
            "a.jp/aB-AbCdEf-X9-Thé": "a.jp/aB-AbCdEf-X9-th%C3%A9/",
            "a.jp/Token.eyJhbg.Abc": "a.jp/Token.eyJhbg.Abc/",
        },
    )


def test_where_the_server_ignores_case_so_do_the_trackers():
    check(
        """
        path_edits = [{ path_ends = "/{page}.asp", ignore_case = true }]
        trackers = [
          { needs = "Key", drop = "Sig" },
          { hosts = "b.jp", keep_only = "ID" },
        ]
        """,
        {
            "a.jp/A1/B.asp?KEY=X&sig=1&Id&QUJD==": "a.jp/a1/b.asp/?Id=&QUJD=%3D&key=X",
            "a.jp/A1/B.php?KEY=X&sig=1": "a.jp/A1/B.php/?KEY=X&sig=1",
            "b.jp/b.asp?Id=X&b=1": "b.jp/b.asp/?id=X",
        },
    )


def test_empty_segments_go():
    rules = 'path_edits = [{ drop = "", drop_last = "" }]'
    check(rules, {"a.jp//a///b//": "a.jp/a/b/", "a.jp//": "a.jp/", "a.jp": "a.jp/"})


def test_a_wildcard_name_may_have_a_shape():
    rules = 'trackers = [{ drop_values = { "*:letters(1-3)" = "" } }]'
    check(rules, {"a.jp/?ab&abcd&a1&c=1": "a.jp/?a1=&abcd=&c=1"})


def test_a_tracker_may_need_the_start_of_the_fragment():
    rules = 'fragments = "ids"\ntrackers = [{ needs = "#x", drop = ["x", "p"] }]'
    check(rules, {"a.jp/#x=1&p=2": "a.jp/", "a.jp/#p=2&x=1": "a.jp/#p=2&x=1"})


def test_a_rewrite_reads_a_name_that_has_no_value():
    rules = (
        """rewrites = [{ hosts = "*", params."*" = "{id:digits}-{title}", to_path = "/{id}" }]"""
    )
    check(rules, {"a.jp/?a&1-b=c&2-tea&p=3": "a.jp/2/?1-b=c&a=&p=3", "a.jp/?a": "a.jp/?a="})


CHAIN = """
    rewrites = [
      { hosts = "a.jp", path_starts = "/x/", drop_segments = 1, keep_curl = true },
      { hosts = "a.jp", path = "/old", to_path = "/x/new" },
      { hosts = "a.jp", path_starts = "/more/", to_path = "/more/more/{rest}" },
    ]
    wrappers = [{ hosts = "a.jp", path = "/out", take = "to" }]
"""


@pytest.mark.parametrize(
    ("url", "once", "repeated", "curl"),
    [
        ("a.jp/x/x/a", "a.jp/x/a/", "a.jp/a/", "a.jp/x/x/a"),
        ("a.jp/x/old", "a.jp/old/", "a.jp/new/", "a.jp/x/new"),
        ("a.jp/x/out?to=http://b.jp", "a.jp/out/?to=http%3A%2F%2Fb.jp", "b.jp/", "b.jp/"),
        ("a.jp/more/", "a.jp/more/more/", "a.jp/" + "more/" * 9, "a.jp/" + "more/" * 9),
    ],
)
def test_rules_repeat_until_nothing_changes_or_eight_times(url, once, repeated, curl):
    check(CHAIN, {url: once})
    check("repeat_rules = true" + CHAIN, {url: repeated})
    check("repeat_rules = true" + CHAIN, {url: curl}, "curl")


def test_a_home_page_keeps_its_label_unless_an_alias_takes_it():
    rules = """
        host_labels = "m"
        home_keeps_label = true
        aliases = { "m.b.jp" = "b.jp" }
        trackers = [{ drop = "t" }]
    """
    pages = {"m.a.jp/?t=1": "m.a.jp/", "m.a.jp/?p=1": "a.jp/?p=1", "m.b.jp/": "b.jp/"}
    check(rules, pages)
    check(rules, {"m.a.jp/": "a.jp"}, "n2url")


def test_a_file_extends_several_and_what_they_share_is_laid_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("base.toml").write_text('extends = "none"\ntrackers = [{ drop = ["a", "b"] }]')
    Path("one.toml").write_text('extends = "base.toml"\nremove.trackers = [{ drop = "a" }]')
    Path("two.toml").write_text('extends = "base.toml"\ntrackers = [{ drop = "c" }]')
    Path("all.toml").write_text('extends = ["one.toml", "two.toml"]')
    assert un.first_normalize_url("http://a.jp?a&b&c", profile="all.toml") == "http://a.jp/?a="
    assert {path.name for path in chain_paths("all.toml")} == {p.name for p in tmp_path.iterdir()}
    Path("two.toml").write_text('extends = "none"')
    assert un.first_normalize_url("http://a.jp?c", profile="all.toml") == "http://a.jp/?c="


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('rewrites = [{ hosts = "*", to_host = "a.jp", keep_curl = true }]', "only the path"),
        ('rewrites = [{ hosts = "*", to_path = "/{rest:upper}" }]', "uses {rest:upper}"),
        (
            'rewrites = [{ hosts = "*", path = "/{before}", to_path = "{before}" }]',
            "start with '/'",
        ),
        ('trackers = [{ drop_values = { "*:word" = "" } }]', "unknown shape 'word'"),
        ('trackers = [{ needs = "#a b", drop = "a" }]', "a plain name"),
        ('path_edits = [{ lower_words = "any", keep = "*" }]', "undoes this entry"),
    ],
)
def test_mistakes(rules, message):
    with pytest.raises(un.RuleError) as refusal:
        un.Profile(tomllib.loads(rules))
    assert message in str(refusal.value)
