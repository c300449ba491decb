import pickle
import random
from itertools import product
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import urlnorm_df as un
from tests.support import agreed_task
from tests.support.awkward_urls import awkward_url, awkward_urls
from urlnorm_df.cli import main
from urlnorm_df.rules import BUILT_IN, rules_of

ENTRIES = [
    "Example.com",
    "*.ads.example.com",
    "example.com/news",
    " example.com/news/world/* ",
    "example.net:8080",
    "www.youtube.com",
    "https://www.youtube.com/watch?v=abc&utm_source=x",
    "example.com/a?d=4&b=2",
    "medium.com/@someone",
    "ameblo.jp/kim",
    "sp.mainichi.jp",
    "例え.jp/頁",
    "*.ru",
    "192.0.2.7",
    "MobileApp::1-123",
    "https://play.google.com/store/apps/details?id=com.example.app&hl=ja",
    "google.com",
]
MATCHES = {
    "https://example.com/": "Example.com",
    "a.b.example.com:8443/x": "Example.com",
    "notexample.com": None,
    "http://example.com.evil.test/": None,
    "http://evil.test/example.com?example.com": None,
    "http://example.com@evil.test/": None,
    "ads.example.com": "*.ads.example.com",
    "x.ads.example.com/news": "*.ads.example.com",
    "www.example.com/news?page=2": "example.com/news",
    "example.com/newsletter": "Example.com",
    "example.com/a/../%6Eews/world/1": " example.com/news/world/* ",
    "example.net:8080/a": "example.net:8080",
    "example.net/a": None,
    "youtube.com/watch?v=other": "www.youtube.com",
    "m.youtube.com/watch?list=1&v=abc": "https://www.youtube.com/watch?v=abc&utm_source=x",
    "example.com/a?b=2&c=3&d=4": "example.com/a?d=4&b=2",
    "example.com/a?b=2": "Example.com",
    "medium.com/@someone/post": "medium.com/@someone",
    "medium.com/@someone-else": None,
    "medium.com": None,
    "s.ameblo.jp/kim/entry-1.html": "ameblo.jp/kim",
    "sp.mainichi.jp/a": "sp.mainichi.jp",
    "mainichi.jp/a": "sp.mainichi.jp",
    "other.mainichi.jp/a": None,
    "http://xn--r8jz45g.jp/%E9%A0%81/1": "例え.jp/頁",
    "example.ru": "*.ru",
    "http://0xc0.0.2.7/": "192.0.2.7",
    "https://s.yimg.jp/?u=https%3A%2F%2Fmedium.com%2F%40someone": "medium.com/@someone",
    "https://apps.apple.com/app/id123": "MobileApp::1-123",
    "mobileapp::2-com.example.app": ENTRIES[-2],
    "https://play.google.com/store/apps/details?id=com.example.other": None,
    "-": None,
    None: None,
}


def test_the_most_specific_entry_as_it_was_typed():
    sites = un.SiteList(pl.Series(ENTRIES))
    plan = pl.LazyFrame({"url": list(MATCHES)}).select("url", sites.match("url"))
    assert dict(pickle.loads(pickle.dumps(plan)).collect().rows()) == MATCHES
    assert sites.match_arrow(list(MATCHES)).to_pylist() == list(MATCHES.values())
    encoded = pa.array(list(MATCHES)).dictionary_encode()
    assert sites.match_arrow(encoded).to_pylist() == list(MATCHES.values())


def test_the_profile_supplies_the_rules():
    urls = ["https://youtu.be/abc", "http://twitter.com/kim", "http://a.jp/#/x", "http://a.jp/#/y"]
    entries = ["youtube.com/watch?v=abc", "x.com/kim", "a.jp/#/x"]
    assert un.SiteList(entries, profile="web").match_arrow(urls).to_pylist() == [*entries, None]
    as_go = un.SiteList(["example.com"], profile="momentum")
    assert as_go.match_arrow(["https://a.example.com:443/%zz"]).to_pylist() == ["example.com"]


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (None, "empty"),
        ("domain", "does not look like"),
        ("a.jp, b.jp", "does not look like"),
        ("a.jp/x b.jp", "second entry"),
        ("a.jp/x,http://b.jp", "second entry"),
        ("kim@example.com", "does not look like"),
        ("ftp://a.jp", "scheme"),
        ("http://a..jp", "host"),
        ("ads.*.jp", "a * can only"),
        ("a.jp/*/x", "a * can only"),
        ("john-paul.smith", "does not look like"),
        ("192.0.2.7/24", "192.0.2.0/24"),
        ("a.jp/\ud800", "UTF-8"),
        ("a.jp/?" + "a&" * 33, "more than 32"),
    ],
    ids=range(14),
)
def test_unusable_entries_are_reported(entry, reason):
    with pytest.warns(UserWarning, match="1 of the site list's entries cannot be used"):
        sites = un.SiteList(["a.jp", entry, "www.a.jp"])
    ((position, _, why),) = sites.rejected.rows()
    assert (len(sites), position) == (1, 2)
    assert reason in why
    with pytest.raises(ValueError, match="entry 2"):
        un.SiteList(["a.jp", entry], strict=True)


@pytest.mark.parametrize("profile", BUILT_IN)
def test_an_entry_with_a_hash_route_is_not_its_whole_host(profile):
    sites = un.SiteList(["a.jp/#!/kim", "b.jp/page#top"], profile=profile)
    urls = ["http://a.jp/#!/kim", "http://a.jp/#!/ann", "http://a.jp/news", "http://b.jp/page#/x"]
    assert sites.match_arrow(urls).to_pylist() == ["a.jp/#!/kim", None, None, "b.jp/page#top"]


@pytest.mark.filterwarnings("ignore:.*cannot be used")
@pytest.mark.parametrize("profile", BUILT_IN)
@pytest.mark.parametrize("options", [False, True])
def test_the_kernel_agrees_with_the_definition(profile, options):
    rng = random.Random(3)
    urls = [awkward_url(rng) for _ in range(2500)]
    sites = un.SiteList(urls[:500], profile=profile, aliases=options, wrappers=options)
    assert len(set(agreed_task(urls, sites._task()))) > 80


def matches(entries, urls, **options):
    sites = un.SiteList(entries, **options)
    agreed_task(urls, sites._task())
    return sites.match_arrow(urls).to_pylist()


def assert_site_keys_match_their_rows(urls, profile):
    """Each key is tried by itself, so that no wider one can stand in for it."""
    by_site = {}
    keys = un.normalize(urls, keys=["n2url"], profile=profile)["n2url"].to_pylist()
    for url, key in zip(urls, keys, strict=True):
        by_site.setdefault(key, []).append(url)
    by_site.pop(None, None)
    for key, rows in by_site.items():
        assert matches([key], rows, profile=profile, strict=True) == [key] * len(rows), rows


@st.composite
def urls_on_sites(draw, profile):
    """URLs that a profile's site rules see, by way of its aliases and rewrites too."""
    rules = rules_of(un.Profile.load(profile))
    host = draw(st.sampled_from(sorted({*rules.sites, *rules.aliases, *rules.rewrites})))
    own = [*rules.sites.get(host, ()), *rules.sites["*"]]
    starts = [
        "".join(piece if isinstance(piece, str) else "Ann" for piece in pattern)
        for rule in own
        for pattern in rule.where.patterns
    ]
    words = ["Ann", "/Ann", "/About", "//b", "/index.html", "/a.amp", "/amp", "/a,http:", "/%e9"]
    pairs = [f"{rule.param.decode()}=B" for rule in own if rule.param] + ["a=1", "utm_id=1"]
    label = draw(st.sampled_from(["", "", "www.", "www65.", "m."]))
    path = draw(st.sampled_from(["/", *starts])) + "".join(
        draw(st.lists(st.sampled_from(words), max_size=3))
    )
    query = "&".join(draw(st.lists(st.sampled_from(pairs), max_size=2)))
    return f"https://{label}{host.replace('*', 'a.jp')}{path}?{query}"


@pytest.mark.parametrize("profile", [name for name in BUILT_IN if name != "momentum"])
@settings(max_examples=40)
@given(data=st.data())
def test_a_list_of_site_keys_matches_every_row_that_they_came_from(profile, data):
    urls = st.lists(urls_on_sites(profile) | awkward_urls(), min_size=5, max_size=8)
    assert_site_keys_match_their_rows(data.draw(urls), profile)


def test_a_site_key_matches_its_rows_though_rules_lead_away_from_it():
    assert_site_keys_match_their_rows(["https://youtu.be/~kim/a", "http://ameblo.jp//kim"], "web")
    moves = [{"hosts": "a.jp", "to_host": "b.jp"}, {"hosts": "b.jp", "to_host": "c.jp"}]
    assert_site_keys_match_their_rows(["http://a.jp/x"], un.Profile({"rewrites": moves}))


def test_an_account_matches_in_any_case_where_the_profile_ignores_it():
    entries = ["github.com/Ann", "github.com/ann/b", "twitter.com/kim", "medium.com/@ann"]
    urls = ["github.com/ANN/a", "github.com/ann/b", "twitter.com/Kim", "medium.com/@Ann"]
    assert matches(entries, urls, profile="web") == [*entries[:3], None]
    assert matches(entries, urls, profile="standard") == [None, entries[1], None, None]


@pytest.mark.parametrize("profile", BUILT_IN)
@pytest.mark.parametrize("suffix", ["gov.uk", "github.io", "com", "any.ck"])
@pytest.mark.parametrize("form", ["www.{}", "https://www.www.{}/a"])
def test_www_counts_before_a_public_suffix(profile, suffix, form):
    entry = form.format(suffix)
    urls = [f"http://{start}{suffix}/a" for start in ("www.", "x.www.", "other.", "")]
    assert matches([entry], urls, profile=profile, aliases=False) == [entry, entry, None, None]


def test_aliases():
    entries = [
        "twitter.com",
        "m.youtube.com/feed",
        "old.reddit.com",
        "reddit.com",
        "0.0.0.0 m.facebook.com",
    ]
    urls = [
        "x.com/a",
        "youtube.com/feed/1",
        "youtube.com",
        "reddit.com",
        "www.facebook.com",
        "a.facebook.com",
    ]
    without = [None, None, None, "reddit.com", None, None]
    assert matches(entries, urls, profile="web", aliases=False) == without
    with_aliases = [*entries[:2], None, "reddit.com", "m.facebook.com", None]
    assert matches(entries, urls, profile="web", aliases=True) == with_aliases


def test_wrappers():
    inner = "https://l.facebook.com/l.php?u=https%3A%2F%2Fyoutu.be%2Fabc"
    urls = [
        "https://www.google.com/url?sa=t&q=" + quote(inner, safe=""),
        "https://pubads.g.doubleclick.net/gampad/ads?msid=com.example.app",
        "https://play.google.com/store/apps/details?id=com.example.app",
    ]
    for entry in ("google.com", "google.com/url?sa=t", "0.0.0.0 l.facebook.com", "youtu.be"):
        found = [entry.split()[-1], None, None]
        assert matches([entry], urls, profile="web", wrappers=True) == found
        assert matches([entry], urls, profile="web", wrappers=False) == [None] * 3
    entries = ["facebook.com", "doubleclick.net", "google.com", "youtube.com"]
    assert matches(entries, urls, profile="web", wrappers=True) == [entries[3], entries[1], None]
    assert matches(entries[:3], urls, profile="web", wrappers=True)[0] == "google.com"


def test_options_are_pickled_and_change_the_fingerprint():
    urls = ["x.com", "https://s.yimg.jp/?u=http://a.jp"]
    fingerprints = set()
    for aliases, wrappers in product([False, True], repeat=2):
        made = un.SiteList(
            ["twitter.com", "yimg.jp"], profile="web", aliases=aliases, wrappers=wrappers
        )
        sites = pickle.loads(pickle.dumps(made))
        assert sites.match_arrow(urls).is_valid().to_pylist() == [aliases, wrappers]
        fingerprints |= {made.fingerprint, sites.fingerprint}
    assert len(fingerprints) == 4


@pytest.mark.parametrize(
    ("entry", "matched", "spared"),
    [
        (
            "bad.example.com",
            [
                "https://bad-example-com.cdn.ampproject.org/c/s/bad.example.com/a",
                "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fbad.example.com",
                "https://bad-example-com.translate.goog/a",
            ],
            ["https://example-com.translate.goog/a"],
        ),
        ("twitter.com/ann", ["x.com/Ann", "mobile.twitter.com/ANN/status/1"], ["x.com/anna"]),
        (
            "doubleclick.net",
            ["https://pubads.g.doubleclick.net/gampad/ads?url=https%3A%2F%2Fexample.com"],
            ["example.com"],
        ),
        ("m.example.com", ["www.example.com/a", "a.m.example.com"], ["shop.example.com"]),
        ("0.0.0.0 example.net", ["www.example.net", "m.example.net/a"], ["a.example.net"]),
        ("blogspot.de", ["ann.blogspot.de", "ann.blogspot.com/a"], ["blogger.com"]),
        ("a.jp/News", ["a.jp/News/b", "a.jp/NEWS/b.aspx"], ["a.jp/news/b"]),
        (
            "a.jp/index.html",
            ["a.jp", "www.a.jp/?utm_id=1", "a.jp/index.html?b=1"],
            ["a.jp/b", "b.a.jp", "b.a.jp/index.html"],
        ),
        ("||a.jp/b/index.php", ["c.a.jp/b/index.php?d=1", "a.jp/b/"], ["a.jp/b/c", "a.jp"]),
        (
            "google.com/url?q=https://example.com",
            ["example.com", "https://www.google.com/url?q=http://example.com/&sa=D"],
            ["example.com/a", "example.com/?a=1", "a.example.com", "google.com"],
        ),
        ("a.jp/?utm_source=x", ["a.jp", "www.a.jp"], ["b.a.jp", "a.jp/b", "a.jp/?p=1"]),
        ("a.jp/b?c=1&utm_source=x", ["a.jp/b?c=1"], ["a.jp/b/d?c=1", "a.jp/b?c=1&page=2"]),
        ("a.jp/#top", ["a.jp", "a.jp/#end"], ["a.jp/b", "a.jp/#/b", "b.a.jp"]),
        ("a.jp/amp", ["a.jp/amp/the-title-of-a-story"], ["a.jp/b", "a.jp"]),
        ("192.0.2.0/24", ["192.0.2.255:81/a", "http://[::ffff:192.0.2.1]/"], ["192.0.3.0"]),
        ("192.0.2.0/255.255.255.128 ; SBL1", ["http://0xc0.0.2.127/"], ["192.0.2.128"]),
        ("192.0.2.3 - 192.0.2.8", ["192.0.2.3", "192.0.2.8"], ["192.0.2.2", "192.0.2.9"]),
        ("0.0.0.0/0", ["203.0.113.1"], ["http://[2001:db8::1]/", "1.2.3.a.jp"]),
        ("2001:DB8::/33", ["http://[2001:db8:7fff::1]/"], ["http://[2001:db8:8000::]/"]),
        ("2001:db8::1", ["http://[2001:db8:0::1]:81/a"], ["http://[2001:db8::]/"]),
        ("::ffff:192.0.2.0/120", ["192.0.2.9"], ["192.0.3.9"]),
        ("http://192.0.2.0/24", ["192.0.2.0/24/a"], ["192.0.2.1"]),
        ("hxxps://evil[.]example[.]com", ["evil.example.com/a"], ["example.com"]),
        ("HXXP[://]a(.)jp/b[.]php", ["a.jp/b.php"], ["a.jp"]),
        ("a.jp/b[.]php", ["a.jp/b.php"], ["a.jp"]),
        ("https://a.jp/b_(dot)", ["a.jp/b_(dot)"], ["a.jp/b_."]),
        ("https://a.jp/b*c", ["a.jp/b*c"], ["a.jp/bc", "a.jp/bxc"]),
        ("jp.example.cn", ["http://a.jp.example.cn", "mobileapp::2-jp.example.cn"], ["example.cn"]),
        ("tv.a.android", ["tv.a.android", "mobileapp::2-tv.a.android"], ["mobileapp::2-a.android"]),
        ("com.King.saga", ["android-app://com.King.saga"], ["mobileapp::2-x.com.King.saga"]),
        ("www.example.app", ["mobileapp::2-www.example.app"], ["mobileapp::1-www.example.app"]),
        ("http://com.example.game", ["http://com.example.game"], ["mobileapp::2-com.example.game"]),
        ("553834731", ["https://apps.apple.com/app/id553834731"], ["mobileapp::2-553834731"]),
        ("market://details?id=a.b", ["mobileapp::2-a.b"], ["http://a.b"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_slips_through_and_nothing_is_widened(entry, matched, spared):
    found = matches([entry], matched + spared, strict=True)
    assert [url for url, own in zip(matched + spared, found, strict=True) if own] == matched


@pytest.mark.parametrize("profile", ["web", "web-2"])
def test_an_index_page_is_not_its_host(profile):
    urls = ["storage.googleapis.com", "storage.googleapis.com/bucket/a"]
    entry = "storage.googleapis.com/index.html"
    assert matches([entry], urls, profile=profile) == [entry, None]


def test_the_narrower_range_is_the_match():
    entries = ["192.0.0.0/8", "192.0.2.7/admin", "192.0.2.7", "192.0.2.0/24"]
    urls = ["192.1.1.1", "192.0.2.7/admin/a", "192.0.2.7", "192.0.2.8"]
    assert matches(entries, urls) == entries


def test_a_row_with_more_entries_than_the_kernel_holds():
    entries = ["a.jp" + "/b" * depth for depth in range(80)]
    assert matches(entries, [entries[-1] + "/c"]) == entries[-1:]


@pytest.mark.filterwarnings("ignore:.*cannot be used")
@pytest.mark.parametrize("seed", range(3))
def test_an_entry_matches_every_row_with_its_key(seed):
    rng = random.Random(seed)
    urls = [awkward_url(rng) for _ in range(1500)]
    sites = un.SiteList(urls, wrappers=False)
    usable = pl.DataFrame({"url": urls}).filter(
        ~pl.int_range(1, pl.len() + 1).is_in(sites.rejected["position"].implode()),
        ~pl.col("url").str.contains(r"\s[#!;]"),
    )
    keys = usable.select(un.n1url("url", profile="web-3")).drop_nulls()
    assert len(keys) > 500
    assert keys.filter(sites.match("n1url").is_null()).is_empty()


def test_the_command_takes_the_options_and_the_shorteners(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("url\nx.com\nhttps://s.yimg.jp/?u=http://bit.ly/3x\nt.co.jp\n")

    def run(*flags):
        result = CliRunner().invoke(main, ["keys", "log.csv", *flags])
        return [line.split(",")[-1] for line in result.stdout.splitlines()[1:]] or result.stderr

    assert run("--match", "shorteners") == ["", "bit.ly", ""]
    Path("shorteners").write_text("twitter.com\nyimg.jp\n")
    assert run("--match", "shorteners", "--profile", "standard") == ["twitter.com", "yimg.jp", ""]
    assert run("--match", "shorteners", "--no-match-wrappers") == ["twitter.com", "", ""]
    assert run("--match", "shorteners", "--no-match-aliases") == ["", "yimg.jp", ""]
    assert run("--match", "shorteners", "--match-profile", "standard") == ["", "yimg.jp", ""]
    Path("own.toml").write_text('[aliases]\n"t.co.jp" = "yimg.jp"')
    assert run("--match", "shorteners", "--profile", "own.toml") == ["", "yimg.jp", "yimg.jp"]
    assert "--match-wrappers needs --match" in run("--match-wrappers")


def test_repeated_pairs_do_not_make_matching_slow():
    sites = un.SiteList(["a.jp/?" + "a=1&" * 30 + "z=1"])
    assert sites.match_arrow(["a.jp/?" + "a=1&" * 2000 + "z=1"]).null_count == 0


def test_the_command_adds_the_match_and_resumes_only_with_the_same_list(tmp_path):
    log, listed, output = (tmp_path / name for name in ("log.csv", "list.txt", "out.parquet"))
    log.write_text("url\nhttps://kim.github.io/\nhttp://a.jp/\n")

    def run(*flags):
        arguments = ["keys", log, "-o", output, "--keys", "url_domain", "--match", listed, *flags]
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.stderr
        return result.stderr, pl.read_parquet(output).select("url_domain", "site_match").rows()

    listed.write_text("a.jp\nftp://b.jp\n")
    messages, rows = run()
    assert "entry 2, 'ftp://b.jp', is not used: its scheme" in messages
    assert rows == [("github.io", None), ("a.jp", "a.jp")]
    listed.write_text("*.github.io\n")
    assert run("--resume")[1] == [("github.io", "*.github.io"), ("a.jp", None)]
    assert run("--resume", "--private-domains")[1][0] == ("kim.github.io", "*.github.io")
