"""Host labels, path edits, values, fragments and the steps of a take, in users' own files."""

import re
import tomllib

import pytest

import urlnorm_df as un
from tests.rules.support import check
from tests.support import agreed_keys
from urlnorm_df.analysis.causes import cause

EDITS = """
[[path_edits]]
drop = "v"
drop_last = ["p", "日本"]
drop_marks = ["-p", ".x-p"]
unless_after = "Tag"

[[path_edits]]
hosts = "kept.jp"
keep = "p"
"""
CASES = {
    'host_labels = ["m"]\naliases = { "m.a.jp" = "m.b.jp" }': {
        "m.m.c.jp": "c.jp/",
        "m.a.jp": "b.jp/",
        "m.co.jp": "m.co.jp/",
        "m.a.kawasaki.jp": "m.a.kawasaki.jp/",
        "a.m.c.jp": "a.m.c.jp/",
    },
    'host_labels = ["m"]\naliases = { "m.a.jp" = "m.a.jp", "*.b.jp" = "*.b.jp" }': {
        "m.a.jp": "m.a.jp/",
        "m.m.a.jp": "m.a.jp/",
        "m.c.b.jp": "m.c.b.jp/",
        "m.c.jp": "c.jp/",
    },
    'fragments = "ids"\ntrackers = [{ keep_only = "a" }]': {"a.jp/?b=1#b=2": "a.jp/#b=2"},
    'fragments = "ids"\ntrackers = [{ keep_only = "a", fragment_too = true }]': {
        "a.jp/?b=1#b=2&a=3": "a.jp/#a=3"
    },
    'index_pages = ["i"]' + EDITS: {
        "a.jp/V/v/a/v": "a.jp/a/v/",
        "a.jp/a/i/p/日本/P": "a.jp/a/",
        "a.jp/a.x-p-p.html": "a.jp/a.html/",
        "a.jp/a-p.longer": "a.jp/a-p.longer/",
        "a.jp/a/..-p": "a.jp/a/..-p/",
        "a.jp/tag/v/p": "a.jp/tag/v/",
        "kept.jp/v/a/p": "kept.jp/a/p/",
    },
    'trackers = [{ drop_values = { a = ["", "x y"] } }, { needs = "id", drop = "b" }]': {
        "a.jp/?a&a=x+y&a=X+y": "a.jp/?a=X+y",
        "a.jp/?b=1&id=": "a.jp/?b=1&id=",
        "a.jp/?b=1&id=2": "a.jp/?id=2",
    },
    'extends = "web-2"\nremove.trackers = [{ drop_values = { m = "1" } }]': {
        "a.jp/?m=1&amp=1": "a.jp/?m=1"
    },
    'rewrites = [{ hosts = "a.jp", path_starts = "/{a}", to_path = "/{a:lower}{rest}" }]': {
        "a.jp/Aé/B": "a.jp/a%C3%A9/B/"
    },
    'wrappers = [{ hosts = "a.jp", take = { from = "u", decode = "base64" } }]': {
        "a.jp/?u=Yi5qcC8_cT0-Pg": "b.jp/?q=%3E%3E",
        "a.jp/?u=Yi5qcC8/cT0+Pg==": "b.jp/?q=%3E%3E",
        "a.jp/?u=Yi5qc": "a.jp/?u=Yi5qc",
    },
}
MISTAKES = {
    'host_labels = ["m.a"]': "'host_labels' cannot hold 'm.a'",
    'host_labels = ["m"]\naliases = { "a.jp" = "m.a.jp" }': "alias cycle",
    'host_labels = ["m"]\npath_edits = [{ hosts = "m.a.jp", drop = "p" }]': "did you mean 'a.jp'",
    'path_edits = [{ drop = "a/b" }]': "path_edits entry 1: 'drop' cannot hold 'a/b'",
    'path_edits = [{ drop_marks = "amp" }]': "did you mean '.amp'",
    'path_edits = [{ unless_after = "tag" }]': "give words in 'drop'",
    'path_edits = [{ drop = "a", keep = "A" }]': "'keep' holds 'a'",
    "trackers = [{ drop_values = { a = [] } }]": "trackers entry 1: drop_values: 'a' has no values",
    'trackers = [{ drop_values = { a = "*" } }]': "drop_values: '*' is no wildcard",
    'trackers = [{ drop_values = { a = ["b", "amp*"] } }]': "'amp*' is no wildcard",
    'trackers = [{ drop_values = { "a_*" = "1" } }]': "'a_*' is no wildcard",
    'trackers = [{ drop = "a", needs = "id*" }]': "'needs' takes names, and no wildcard",
    'trackers = [{ drop = "a", fragment_too = true }]': "'fragment_too' is for 'keep_only'",
    "trackers = [{ drop_values = { a = 1 } }]": "'a' must hold strings",
    'trackers = [{ drop_values = { a = "1" } }, { keep = "a" }]': "two trackers entries",
    'remove.trackers = [{ drop_values = { a = "1" } }]': "'drop_values' has no '1' for 'a'",
    'rewrites = [{ hosts = "a.jp", to_path = "/{rest:upper}" }]': "did you mean 'rest:lower'",
    'wrappers = [{ hosts = "a.jp", take = { from = "u", decode = "b64" } }]': "take: 'decode'",
    'wrappers = [{ hosts = "a.jp", take = { from = "u", after = "" } }]': "1 to 255 bytes",
}


@pytest.mark.parametrize("rules", CASES, ids=range(len(CASES)))
def test_keys(rules):
    check(rules, CASES[rules])


@pytest.mark.parametrize("rules", MISTAKES, ids=range(len(MISTAKES)))
def test_mistakes(rules):
    with pytest.raises(un.RuleError, match=re.escape(MISTAKES[rules])):
        un.Profile(tomllib.loads(rules))


def test_an_edit_leaves_the_address_to_fetch_as_it_came():
    (row,) = agreed_keys(["http://a.jp/v/a-p"], un.Profile(tomllib.loads(EDITS)))
    assert (row["n1url"], row["curl"]) == ("http://a.jp/a/", "http://a.jp/v/a-p")


@pytest.mark.parametrize(
    ("url", "rule"),
    [
        ("m.a.jp", "host_labels"),
        ("a.jp/b.amp", 'path_edits for every host: drop_marks = [".amp"]'),
        ("a.jp/?view=AMP", 'drop_values = { view = "amp" }'),
        ("a.jp/?a=1?b=2", "mend_queries"),
        ("a.jp/#/a?utm_id=1", 'drop_prefixes = "utm_"'),
        ("a.jp/#id=1", 'fragments = "routes"'),
    ],
)
def test_diff_names_the_rule(url, rule):
    assert rule in cause(url.encode(), "n1url", *map(un.Profile.load, ("web", "web-2")))
