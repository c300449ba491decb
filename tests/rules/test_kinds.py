"""What each kind of rule does to keys, in the kernel and in the definition."""

import pytest

from tests.rules.support import check
from tests.support import agreed_keys
from urlnorm_df import Profile


def test_aliases_follow_chains_and_wildcards():
    rules = """
        [aliases]
        "a.jp" = "b.jp"
        "b.jp" = "c.jp"
        "*.cdn.jp" = "cdn.jp"
        "own.cdn.jp" = "own.jp"
        "*.m.wiki.jp" = "*.wiki.jp"
    """
    expected = {
        "a.jp": "c.jp/",
        "x.y.cdn.jp": "cdn.jp/",
        "own.cdn.jp": "own.jp/",
        "xcdn.jp": "xcdn.jp/",
        "en.m.wiki.jp": "en.wiki.jp/",
        "m.wiki.jp": "m.wiki.jp/",
        "a.jp:8080": "a.jp:8080/",
    }
    check(rules, expected)
    check(rules, {"a.jp": "a.jp/"}, "r1url")


def test_hosts_are_normalized_on_loading():
    rules = 'aliases = { "M.例え.JP." = "Example.COM", "*.ＥＸ.jp" = "0x7f.1" }'
    check(rules, {"m.xn--r8jz45g.jp": "example.com/", "a.ex.jp": "127.0.0.1/"})


def test_trackers_by_name_prefix_host_and_path():
    rules = """
        trackers = [
          { drop = "ref", drop_prefixes = "x_", keep = "x_id" },
          { hosts = "*.shop.jp", drop = "from" },
          { hosts = "a.shop.jp", keep = ["from", "gclid"] },
          { hosts = "b.shop.jp", path_starts = "/item/", keep_only = "id" },
          { hosts = "b.shop.jp", path = "/item/all", keep = "page" },
          { hosts = "c.jp", drop = "SID", ignore_case = true },
        ]
    """
    expected = {
        "z.jp/?ref=1&REF=2&x_a=3&x_id=4&from=5&gclid=6": "z.jp/?REF=2&from=5&x_id=4",
        "z.shop.jp/?from=1&ref=2": "z.shop.jp/",
        "shop.jp/?from=1": "shop.jp/?from=1",
        "a.shop.jp/?from=1&gclid=2&ref=3": "a.shop.jp/?from=1&gclid=2",
        "b.shop.jp/item/1?id=1&page=2": "b.shop.jp/item/1/?id=1",
        "b.shop.jp/item/all?id=1&page=2&q=3": "b.shop.jp/item/all/?id=1&page=2",
        "b.shop.jp/items?q=3": "b.shop.jp/items/?q=3",
        "c.jp/?sid=1&Sid=2&sids=3": "c.jp/?sids=3",
        "z.shop.jp:81/?from=1&ref=2": "z.shop.jp:81/?from=1",
    }
    check(rules, expected)


def test_a_newer_file_has_its_way_on_a_tracker():
    rules = """
        extends = "standard"
        trackers = [
          { keep = ["cb", "utm_id"] },
          { hosts = "tabelog.com", keep = "page" },
          { hosts = "www.msn.com", keep_only = "ei" },
        ]
    """
    expected = {
        "a.jp/?cb=1&utm_id=2&utm_a=3": "a.jp/?cb=1&utm_id=2",
        "s.tabelog.com/?page=1&q=2": "tabelog.com/?page=1",
        "www.msn.com/?ei=1&q=2": "www.msn.com/?ei=1",
    }
    check(rules, expected)


@pytest.mark.parametrize(
    ("place", "matches", "misses"),
    [
        ({"path": "/a"}, ["/a", "/a/", "/%61"], ["/ab", "/a/b", "/A", "/b/a"]),
        ({"path": "/"}, ["", "/"], ["/a"]),
        ({"path": ["/日本", "/a b"]}, ["/%e6%97%a5本", "/a%20b"], ["/a"]),
        ({"path_starts": "/a"}, ["/a", "/ab", "/a/b"], ["/b/a"]),
        ({"path_starts": "/a/"}, ["/a", "/a/b"], ["/ab"]),
        ({"path_holds": "/a/"}, ["/a", "/b/a/c"], ["/ba/c", "/b%2Fa/"]),
        ({"path": "/a/{x}"}, ["/a/b"], ["/a", "/a//", "/a/b/c"]),
        ({"path": "/id{x?}"}, ["/id", "/idle"], ["/i"]),
        ({"path": "/{x:digits}"}, ["/12"], ["/", "/1a", "/１"]),
        ({"path": "/{x:alnum}"}, ["/1aB"], ["/", "/a-b"]),
        ({"path": "/{x}", "unless": {"x": ["Top", "*.php"]}}, ["/tops"], ["/TOP", "/a.PHP"]),
    ],
)
def test_path_tests(place, matches, misses):
    profile = Profile({"trackers": [{"hosts": "a.jp", "drop": "x", **place}]})
    rows = agreed_keys([f"http://a.jp{path}?x=1" for path in matches + misses], profile)
    matched = ["?" not in row["n1url"] for row in rows]
    assert matched == [True] * len(matches) + [False] * len(misses)


def test_wrappers():
    rules = """
        [[wrappers]]
        hosts = "go.jp"
        take = [{ from = "id", when = { os = "a" }, app = "android" }, "to", "u"]

        [[wrappers]]
        hosts = "cache.jp"
        path_starts = "/v{n:digits}/"
        take = "https://{rest}"
        drop = "key"
    """
    expected = {
        "go.jp/?u=b.jp&to=a.jp%2Fx%3Fgclid%3D1": "a.jp/x/",
        "go.jp/?to=nothing&u=b.jp": "b.jp/",
        "go.jp/?to=nothing": "go.jp/?to=nothing",
        "go.jp/?os=a&id=x.y&u=b.jp": "mobileapp::2-x.y",
        "go.jp/?os=i&id=x.y&u=b.jp": "b.jp/",
        "cache.jp/v1/a.jp/x?key=1&p=2": "a.jp/x/?p=2",
        "cache.jp/v1/go.jp/?u=b.jp": "b.jp/",
        "cache.jp/v1/" * 9 + "a.jp": "too_deep",
    }
    check(rules, expected)


def test_rewrites():
    rules = """
        rewrites = [
          { hosts = "a.jp", path_holds = "/dp/{id}", to_path = "/dp/{id}", to_query = "" },
          { hosts = "a.jp", path = "/s/{q}", to_path = "/search", to_query = "q={q}" },
          { hosts = "b.jp", path_starts = "/{user}/", to_host = "{user}.b.jp", drop_segments = 1 },
          { hosts = "c.jp", path_starts = "/amp/", to_path = "/{rest}" },
        ]
    """
    expected = {
        "a.jp/Tea-Pot/dp/B01/ref=x?th=1": "a.jp/dp/B01/",
        "a.jp/s/a%26b c?p=1": "a.jp/search/?q=a%26b+c",
        "b.jp/Ann/post?p=1": "ann.b.jp/post/?p=1",
        "b.jp/a%20b/post": "b.jp/a%20b/post/",
        "c.jp/amp/amp/x": "c.jp/amp/x/",
    }
    check(rules, expected)
    check(rules, {"c.jp/amp/x?gclid=1": "c.jp/x?gclid=1"}, "curl")


def test_app_stores():
    rules = """
        app_stores = [
          { hosts = "apk.jp", path = "/app/{id}", take = "{id}", app = "android" },
          { hosts = "ipa.jp", take = "id", app = "ios" },
        ]
    """
    expected = {
        "apk.jp/app/x.y": "mobileapp::2-x.y",
        "apk.jp/app/x%20y": "apk.jp",
        "ipa.jp/?id=12": "mobileapp::1-12",
    }
    check(rules, expected, "n2url")


def test_sites_take_the_most_specific_host_and_then_the_longest_path():
    rules = """
        sites = [
          { hosts = "*.jp", path_starts = "/very/long/", segments = 3 },
          { hosts = "a.jp", segments = 1, lowercase = true },
          { hosts = "a.jp", path_starts = "/u/", segments = 2 },
          { hosts = "a.jp", path_starts = "/u/own/", segments = 0 },
          { hosts = "b.jp", param = "blog" },
          { hosts = "ameblo.jp", segments = 2 },
        ]
    """
    expected = {
        "a.jp/É/x": "a.jp/%C3%89",
        "a.jp/Ann/x": "a.jp/ann",
        "a.jp/very/long/x": "a.jp/very",
        "a.jp/u/Ann/x": "a.jp/u/Ann",
        "a.jp/u/own/x": "a.jp",
        "b.jp/x?p=1&blog=2": "b.jp?blog=2",
        "c.jp/very/long/x/y": "c.jp/very/long/x",
        "c.jp/~ann/x": "c.jp/~ann",
        "ameblo.jp/a/b/c": "ameblo.jp/a/b",
    }
    check(rules, expected, "n2url")


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ('fragments = "keep"', {"a.jp/#top": "a.jp/#top", "a.jp/#": "a.jp/"}),
        ('fragments = "routes"', {"a.jp/#top": "a.jp/", "a.jp/#/a": "a.jp/#/a"}),
        ('extends = "web"\nfragments = "drop"', {"a.jp/#/a": "a.jp/"}),
        ("strip_www = true", {"www.a.jp": "a.jp/", "m.youtube.com": "youtube.com/"}),
        ('extends = "web"\nstrip_www = false', {"m.youtube.com": "www.youtube.com/"}),
        ('index_pages = "top.cgi"', {"a.jp/b/top.cgi": "a.jp/b/", "a.jp/TOP.cgi": "a.jp/TOP.cgi/"}),
        ('path_params = "SID"', {"a.jp/b;sid=1;v=2/c": "a.jp/b;v=2/c/"}),
        ('extends = "none"', {"m.youtube.com/?gclid=1": "m.youtube.com/?gclid=1"}),
        ('parser = "go"', {"a.jp/b/../c%2Fd": "a.jp/b/../c/d/"}),
        ('extends = "momentum"\ntrackers = [{ drop = "x" }]', {"a.jp/?x=1#b": "a.jp/#b"}),
    ],
)
def test_settings(rules, expected):
    check(rules, expected)


@pytest.mark.parametrize(
    ("rules", "guessed"),
    [
        ({}, [True, False]),
        ({"guess_scheme": False}, [False, False]),
        ({"tlds": ["CORP"]}, [True, True]),
        ({"remove": {"tlds": ["zip"]}}, [False, False]),
        ({"extends": "momentum", "guess_scheme": True}, [True, False]),
    ],
)
def test_guessing_a_scheme(rules, guessed):
    rows = agreed_keys(["files.zip", "wiki.corp/a"], Profile(rules))
    assert [row["url_error"] is None for row in rows] == guessed


@pytest.mark.parametrize(
    ("removal", "expected"),
    [
        ('aliases = "Twitter.com"', {"twitter.com": "twitter.com/", "m.reddit.com": "reddit.com/"}),
        ('index_pages = "index.php"', {"a.jp/index.php": "a.jp/index.php/"}),
        ('path_params = "jsessionid"', {"a.jp/;jsessionid=1": "a.jp/;jsessionid=1/"}),
        ('trackers = [{ drop = "cb" }]', {"a.jp/?cb=1&gclid=2": "a.jp/?cb=1"}),
        ('trackers = [{ drop = "PHPSESSID" }]', {"a.jp/?phpsessid=1": "a.jp/?phpsessid=1"}),
        ('trackers = [{ drop_prefixes = "utm_" }]', {"a.jp/?utm_a=1&cb=2": "a.jp/?utm_a=1"}),
        ('trackers = [{ hosts = "x.com" }]', {"x.com/?s=1&cb=2": "x.com/?s=1"}),
        (
            'trackers = [{ hosts = "www.youtube.com", path = "/watch" }]',
            {"youtube.com/watch?t=1&si=2": "youtube.com/watch/?t=1"},
        ),
        (
            'wrappers = [{ hosts = "google.com", path = "/url" }]',
            {
                "google.com/url?q=a.jp": "google.com/url/?q=a.jp",
                "google.com/amp/s/a.jp": "a.jp/",
                "google.de/url?q=a.jp": "a.jp/",
            },
        ),
        ('rewrites = [{ hosts = "youtu.be", path = "/{any}" }]', {"youtu.be/a": "youtu.be/a/"}),
        (
            'app_stores = [{ hosts = "apps.apple.com" }]',
            {"apps.apple.com/app/id1": "apps.apple.com/app/id1/"},
        ),
    ],
)
def test_remove(removal, expected):
    check(f'extends = "web"\n[remove]\n{removal}', expected)


def test_the_narrowest_placeholder_wins():
    kinds = ["?", "", ":alnum", ":digits"]
    entries = [
        {"hosts": "a.jp", "path_starts": f"/{{x{kind}}}", "to_path": f"/{number}"}
        for number, kind in enumerate(kinds)
    ]
    expected = {"a.jp/": "a.jp/0/", "a.jp/-": "a.jp/1/", "a.jp/b": "a.jp/2/", "a.jp/7": "a.jp/3/"}
    check(Profile({"rewrites": entries}), expected)


def test_trackers_override_whatever_their_placeholders_are_called():
    parent = Profile({"trackers": [{"path": "/{a}", "drop": ["x", "y"]}]})
    child = Profile({"extends": parent, "trackers": [{"path": "/{b}", "keep": "x"}]})
    check(child, {"a.jp/p?x=1&y=2": "a.jp/p/?x=1"})


def test_a_file_removes_before_it_adds():
    rules = """
        remove.sites = [{ hosts = ["ameblo.jp", "*"] }]
        sites = [{ hosts = "ameblo.jp", path_starts = "/u/", segments = 2 }]
    """
    expected = {"ameblo.jp/a": "ameblo.jp", "ameblo.jp/u/a": "ameblo.jp/u/a", "a.jp/~a": "a.jp"}
    check(rules, expected, "n2url")


def test_an_alias_can_be_turned_around():
    rules = {"remove": {"aliases": "twitter.com"}, "aliases": {"x.com": "twitter.com"}}
    profile = Profile({"extends": "web", **rules})
    check(profile, {"mobile.twitter.com/a": "twitter.com/a/"})
    assert Profile(profile.to_dict()) == profile
