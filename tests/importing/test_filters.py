import random
import tomllib

import pytest

import urlnorm_df as un
from tests.support import SHARED, needs_reference_data

ADDRESSES = ["a.jp/", "s.a.jp/", "a.jp/x", "a.jp/x/y", "a.jp/xy", "b.jp/"]
ON_A = "a.jp/ s.a.jp/ a.jp/x a.jp/x/y a.jp/xy"


@pytest.mark.parametrize(
    ("lines", "dropped_on"),
    [
        ("$removeparam=p", ON_A + " b.jp/"),
        ("*$doc,xhr,important,queryprune=p", ON_A + " b.jp/"),
        ("||A.jp^$removeparam=%70", ON_A),
        ("||a.jp/x$removeparam=p", "a.jp/x a.jp/x/y a.jp/xy"),
        ("||a.jp/x^$removeparam=p", "a.jp/x a.jp/x/y"),
        ("||a.jp/x?$removeparam=p", "a.jp/x"),
        ("://s.a.jp/$removeparam=p", "s.a.jp/"),
        ("$removeparam=p,domain=s.a.jp|b.jp", "s.a.jp/ b.jp/"),
        ("$removeparam=p,domain=~a.jp", "b.jp/"),
        ("$domain=a.jp|~s.a.jp,removeparam=p", "a.jp/ a.jp/x a.jp/x/y a.jp/xy"),
        ("||a.jp^$removeparam=p,to=s.a.jp|b.jp", "s.a.jp/"),
        ("$removeparam=p @@||a.jp^$removeparam=p", "b.jp/"),
        ("$removeparam=p @@||a.jp^$removeparam=q", ON_A + " b.jp/"),
        ("$removeparam=p @@||a.jp/$x=1$removeparam", "b.jp/"),
        ("$removeparam=p @@||a.jp^$urlblock @@||b.jp^", "b.jp/"),
        ("$removeparam=p @@/x$removeparam=/(?!q)/,domain=a.jp", "b.jp/"),
        ("$removeparam=p @@||a.*^$removeparam=p", "b.jp/"),
        ("$removeparam=p @@||s.$removeparam", "a.jp/ a.jp/x a.jp/x/y a.jp/xy b.jp/"),
        ("$removeparam=p @@||A.*/X/y$removeparam", "a.jp/ s.a.jp/ a.jp/x a.jp/xy b.jp/"),
        ("$removeparam=p @@/xy?$removeparam", "a.jp/ s.a.jp/ a.jp/x a.jp/x/y b.jp/"),
        ("||a.jp^$removeparam=p @@||a.jp/x$removeparam=p", "a.jp/ s.a.jp/"),
        ("$removeparam=p @@|wss://$removeparam @@||a.jp^$removeparam,xhr", ON_A + " b.jp/"),
        ("$removeparam=p @@||a.jp^$removeparam,~doc @@||b.jp^$removeparam,~image", ON_A),
        ("$removeparam=p @@/(a|b)/$removeparam", ""),
        ("$removeparam=p @@||*.a.jp^$removeparam=p", "a.jp/ a.jp/x a.jp/x/y a.jp/xy b.jp/"),
        ("$removeparam=p,domain=~*a.jp", "b.jp/"),
        ("$removeparam=p @@||a.jp^$document,reason=x", "b.jp/"),
        ("$removeparam=p,domain=a.jp|b.jp $removeparam=p,domain=a.jp,badfilter", "b.jp/"),
        ("$removeparam=p,domain=~a.*", "b.jp/"),
        ("||a.jp^$~image,~xhr,removeparam=p", ON_A),
        ("$removeparam=p @@||a.jp:8080^$removeparam=p", "b.jp/"),
        ("||s.a.jp^$removeparam=p @@||a.jp^$removeparam", ""),
        ("$removeparam=/^p/ @@||a.jp^$removeparam=p", "b.jp/"),
        ("$removeparam=/^p/ @@||a.jp^$removeparam ||b.jp^$removeparam", "b.jp/"),
        ("$removeparam=/^p/ @@||a.jp^$removeparam", "b.jp/"),
        ("||a.jp^$removeparam=p ||a.jp^$removeparam=p,badfilter", ""),
        ("!#if $removeparam=p !#endif ||b.jp^$removeparam=p", "b.jp/"),
        ("!+PLATFORM(ios) $removeparam=p ||b.jp^$removeparam=p", "b.jp/"),
    ],
)
def test_where_a_filter_holds(trial, lines, dropped_on):
    assert list(filter(trial(*lines.split()).drops, ADDRESSES)) == dropped_on.split()


@pytest.mark.parametrize(
    ("values", "dropped"),
    [
        ("=p", "p=1 p=2"),
        ("", "p=1 p=2 P=1 pq=1 q=1"),
        ("=~p", "P=1 pq=1 q=1"),
        ("=~p =~q", "p=1 p=2 P=1 pq=1 q=1"),
        ("=/^p/", "p=1 p=2 pq=1"),
        ("=/^P=/i", "p=1 p=2 P=1"),
        ("=/^(pq|q)=.*/", "pq=1 q=1"),
        ("=/^p=2$/", "p=2"),
    ],
)
def test_what_a_filter_drops(trial, values, dropped):
    found = trial(*(f"||a.jp^$removeparam{value}" for value in values.split(" ")))
    pairs = ["p=1", "p=2", "P=1", "pq=1", "q=1"]
    assert [pair for pair in pairs if found.drops("a.jp/", pair)] == dropped.split()
    assert found.reasons == []


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("$removeparam=/p/", "a regular expression"),
        ("$removeparam=/^p.=/", "a regular expression"),
        ("$removeparam=~/^p=/", "a regular expression"),
        ("/a+/$removeparam=p", "a regular expression"),
        ("$removeparam=p,domain=/a/", "a regular expression"),
        ("$removeparam=p*", "not a plain parameter name"),
        ("$removeparam=%FF", "not a plain parameter name"),
        ("$removeparam=p,script", "an option that narrows by type or context"),
        ("$removeparam=p,~doc", "an option that narrows by type or context"),
        ("$removeparam=p,doc,3p", "an option that narrows by type or context"),
        ("||a.*^$removeparam=p", "a wildcard in the host"),
        ("||a.$removeparam=p", "a wildcard in the host"),
        ("||jp$removeparam=p", "a wildcard in the host"),
        ("||a.jp:8080^$removeparam=p", "a port"),
        ("||a..jp^$removeparam=p", "not a valid host"),
        ("||a.jp/*/x$removeparam=p", "a wildcard inside the path"),
        ("||a.jp/?q=1$removeparam=p", "a condition on the query"),
        (f"||a.jp/{'é' * 200}$removeparam=p", "too long a path"),
        ("/x?$removeparam=p", "a pattern with no host"),
        ("||a.jp^", "not a $removeparam filter"),
        ("a.jp##a$removeparam=p", "not a $removeparam filter"),
        ("||twitter.com/x$removeparam=p", "a host that the profile renames"),
        ("||a.jp/index.php?$removeparam=p", "a path that the profile rewrites"),
    ],
)
def test_what_is_left_out(trial, line, reason):
    found = trial("[Adblock Plus 2.0]", "! A comment", line, extends="web")
    assert [(each.line, each.text, each.reason) for each in found.imported.skipped] == [
        (3, line, reason)
    ]
    assert not any(map(found.drops, [*ADDRESSES, "x.com/x"]))


@pytest.mark.parametrize("extends", ["standard", "web", "web-2"])
def test_an_exception_follows_its_host_to_another_name(trial, extends):
    lines = "$removeparam=p", "@@||m.youtube.com^$removeparam", "@@||amp.a.jp^$removeparam"
    found = trial(*lines, extends=extends)
    assert list(filter(found.drops, ["m.youtube.com/", "amp.a.jp/", "b.jp/"])) == ["b.jp/"]


@pytest.mark.parametrize(
    ("condition", "filters", "excepts"),
    [
        ("!ext_ubol", True, True),
        ("ext_ublock && !(env_mobile || adguard)", True, True),
        ("env_firefox || env_chromium", True, True),
        ("env_firefox", False, True),
        ("ext_ubol || adguard && ext_ublock", False, False),
        ("!!unknown", False, False),
    ],
)
def test_conditions(trial, condition, filters, excepts):
    lines = ["||a.jp^$removeparam=p", "@@||b.jp^$removeparam", "!#else", "||c.jp^$removeparam=p"]
    found = trial(f"!#if {condition}", *lines, "!#endif", "||b.jp^$removeparam=p")
    assert list(map(found.drops, ["a.jp/", "b.jp/", "c.jp/"])) == [
        filters,
        not excepts,
        not excepts,
    ]


def test_an_exception_with_no_anchor_follows_its_host_too(trial):
    lines = "$removeparam=p", "@@twitter.com/x$removeparam", "@@m.a.jp/x$removeparam"
    found = trial(*lines, extends="web-3")
    assert list(filter(found.drops, ["twitter.com/x", "m.a.jp/x", "a.jp/y"])) == ["a.jp/y"]


def test_an_exception_for_the_query(trial):
    exceptions = "$removeparam=/^.*_url=.*$/", "^mail=1^$removeparam", r"$removeparam=/^pq\d?=/"
    found = trial("$removeparam=/^p/", "$removeparam=pr", *(f"@@{each}" for each in exceptions[:2]))
    assert [found.drops("a.jp/", q) for q in ("p=1", "p_url=1", "MAIL=1&p=1")] == [
        True,
        False,
        False,
    ]
    found = trial("$removeparam=pq1", "$removeparam=p", f"@@{exceptions[2]}")
    assert [found.drops("a.jp/", pair) for pair in ("p=1", "pq1=1")] == [True, False]


@pytest.mark.parametrize("extends", ["standard-2", "web-3"])
def test_an_exception_leaves_the_profile_its_secrets_and_sees_edited_paths(trial, extends):
    found = trial("$removeparam=p", "@@/index.php?$removeparam", extends=extends)
    assert found.key("http://www.a.jp/index.php?p=1&password=x").endswith("?p=1")
    assert found.drops("a.jp/b")


def test_many_exceptions_are_written_once(trial):
    filters = [f"||s{n}.jp^$removeparam=p{n}" for n in range(50)]
    found = trial(*filters, *(f"@@/e{n}/*$removeparam" for n in range(50)))
    assert found.imported.toml.count("/e7/") == 1
    assert [found.drops(f"s3.jp/{path}", "p3=1") for path in ("x/", "x/e7/")] == [True, False]


@needs_reference_data
@pytest.mark.slow
def test_four_fifths_of_the_real_lists_together():
    names = "legitimate-url-shortener", "ubo-removeparam"
    imported = un.import_rules([SHARED / f"lists/{name}.txt.gz" for name in names])
    for file, lines in imported.lines.items():
        assert sum(each.file == file for each in imported.skipped) < lines / 5
    assert un.Profile(tomllib.loads(imported.toml)).fingerprint


def test_a_filter_for_every_parameter_leaves_the_fragment(trial):
    found = trial("||a.jp^$removeparam", extends="web-2")
    assert found.key("http://a.jp/?p=1#/b?id=5") == "http://a.jp/#/b?id=5"


def test_an_exception_overrides_the_profile(trial):
    found = trial("@@||a.jp^$removeparam=gclid")
    assert [found.drops(address, "gclid=1") for address in ("a.jp/", "b.jp/")] == [False, True]


@pytest.mark.parametrize("extends", ["none", pytest.param("web-2", marks=pytest.mark.slow)])
def test_no_generated_list_drops_more_than_it_says(trial, extends):
    rng = random.Random(1)
    hosts, paths = ["a.jp", "s.a.jp", "t.s.a.jp", "b.jp"], ["/", "/x/", "/x/y/"]
    # Each value of `removeparam`, and the names that it matches.
    values = {"": "p P pq q", "=p": "p", "=P": "P", "=~p": "P pq q", "=/^p/": "p pq"}
    values |= {"=/^p=/i": "p P", "=/^p/i": "p P pq", "=/^p=1$/": "p", "=/q/": "pq q"}
    dropped = 0
    for _ in range(60):
        filters = [
            (rng.random() < 0.3, rng.choice(["", *hosts]), rng.choice(paths), rng.choice([*values]))
            for _ in range(5)
        ]
        lines = [f"{'@@' * no}{h and f'||{h}{p}'}$removeparam{v}" for no, h, p, v in filters]
        found = trial(*lines, extends=extends)
        for host, path, name in (
            (h, p, n) for h in hosts for p in paths for n in values[""].split()
        ):
            verdicts = {
                is_exception
                for is_exception, h, p, value in filters
                if not h or (f".{host}".endswith(f".{h}") and path.startswith(p))
                if name in values[value].split()
            }
            if found.drops(host + path, f"{name}=1"):
                assert verdicts == {False}, (lines, host, path, name)
                dropped += 1
    assert dropped > 300
