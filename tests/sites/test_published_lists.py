"""Site lists in the forms that they are published in. The lists here are made up."""

import gzip
import pickle

import pytest
from click.testing import CliRunner

import urlnorm_df as un
from tests.support import SHARED, agreed_task, needs_reference_data
from urlnorm_df.cli import main
from urlnorm_df.rules import BUILT_IN

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot be used")

ADBLOCK = """\
[Adblock Plus 2.0]
! Title: made up
##.ad
news.example.org##.ad
||ads.example.com^
||www.example.net^ ! not all of example.net
||cdn.example.org/banners/
||cdn.example.org/js/ad.js^$important
||192.0.2.7^
||tracker.unlisted^
@@||ads.example.com/fine^
||video.example.org^$third-party
plain.example.org # typed by hand
"""
ADBLOCK_MATCHES = {
    "https://news.example.org/": None,
    "https://ads.example.com/fine": "||ads.example.com^",
    "https://a.ads.example.com:8443/": "||ads.example.com^",
    "https://bads.example.com/": None,
    "https://example.com/": None,
    "https://www.example.net/": "||www.example.net^",
    "https://example.net/": None,
    "https://eu.cdn.example.org/banners/1.gif": "||cdn.example.org/banners/",
    "https://cdn.example.org/js/ad.js?v=2": "||cdn.example.org/js/ad.js^$important",
    "https://cdn.example.org/js/app.js": None,
    "http://192.0.2.7/": "||192.0.2.7^",
    "http://tracker.unlisted/": "||tracker.unlisted^",
    "https://video.example.org/": None,
    "https://plain.example.org/": "plain.example.org",
}
HOSTS_FILE = """\
# Made up
127.0.0.1  localhost localhost.localdomain
255.255.255.255 broadcasthost
::1 ip6-localhost ip6-loopback
fe80::1%lo0 localhost
0.0.0.0 0.0.0.0
0.0.0.0 a.example.com B.example.com # ads
127.0.0.1\twww.example.net
0.0.0.0 example.org#ads
:: c.example.com
"""
HOSTS_MATCHES = {
    "https://a.example.com:8443/x": "a.example.com",
    "https://b.example.com/": "B.example.com",
    "https://c.example.com/": "c.example.com",
    "https://x.a.example.com/": None,
    "https://www.a.example.com/": None,
    "https://example.com/": None,
    "https://www.example.net/": "www.example.net",
    "https://example.net/": None,
    "https://example.org/": "example.org",
    "http://localhost/": None,
    "http://0.0.0.0/": None,
}


def matches(sites, urls):
    agreed_task(list(urls), sites._task())
    return dict(zip(urls, sites.match_arrow(list(urls)).to_pylist(), strict=True))


@pytest.mark.parametrize("profile", BUILT_IN)
@pytest.mark.parametrize(
    ("text", "expected", "rejected"),
    [(ADBLOCK, ADBLOCK_MATCHES, 3), (HOSTS_FILE, HOSTS_MATCHES, 0)],
    ids=["adblock", "hosts"],
)
def test_a_list_is_the_same_from_any_source(tmp_path, profile, text, expected, rejected):
    (plain := tmp_path / "hosts").write_text(text)
    (packed := tmp_path / "list.txt.gz").write_bytes(
        gzip.compress(text.replace("\n", "\r\n").encode())
    )
    for source in (plain, packed, text.splitlines()):
        sites = un.SiteList(source, profile=profile, aliases=False)
        assert matches(sites, expected) == expected
        assert len(sites.rejected) == rejected
    assert matches(pickle.loads(pickle.dumps(sites)), expected) == expected


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        *[
            (f"a.jp{mark}.ad", "hides")
            for mark in ("##", "#@#", "#?#", "#$#", "#%#", "#@$?#", "$$")
        ],
        ("a.jp,~b.jp##div > a[href] #top", "hides"),
        ("a.jp/news##+js(nowebrtc)", "hides"),
        ("@@||a.jp^", "exception"),
        ("||a.jp^*/ads/", "wildcard"),
        ("||ads*.a.jp^", "wildcard"),
        (r"/^https?:\/\/a\.jp\/(ad|pop)$/", "regular expression"),
        (r"/a\.jp\/\d+/$script,domain=b.jp", "regular expression"),
        ("||a.jp^$third-party", "options"),
        ("||a.jp^$important,domain=b.jp|c.jp", "options"),
        ("||a.jp^$badfilter", "options"),
        ("a.jp/?ad=1$script", "options"),
        ("/banner/ad_", "pattern"),
        ("&ad_type=", "pattern"),
        ("-160x600.", "pattern"),
        ("|https://a.jp/", "pattern"),
        ("||a.jp/|", "pattern"),
        ("||a.jp/?utm_source=", "pattern"),
        ("||ads.", "pattern"),
        ("||ad", "pattern"),
        ("||a.jp/ads^|", "pattern"),
        ("||a.jp:443^", "other pages"),
        ("||192.0.2^", "other pages"),
        ("||a.jp/ads/..", "other pages"),
        ("||a.jp^$~doc", "options"),
        ("||a.jp^$popup", "options"),
        ("||a.jp^$doc,to=jp", "options"),
        ("0.0.0.0 *.a.jp", "not a host's name"),
        ("192.0.2.7 spam", "not a host's name"),
        ("||a.jp^\n||b.jp^", "pattern"),
        ("192.0.2.7 192.0.2.8", "not a host's name"),
    ],
)
def test_a_line_that_cannot_be_honoured_is_never_widened(line, reason):
    sites = un.SiteList([line], profile="web")
    assert len(sites) == 0
    assert reason in sites.rejected["reason"].item()


@pytest.mark.parametrize(
    "options", ["doc", "Document,popup", "all,reason=scam", "~image,important"]
)
def test_options_that_take_in_an_opened_page(options):
    line = f"||a.jp^${options}"
    assert matches(un.SiteList([line], strict=True), ["b.a.jp/c"]) == {"b.a.jp/c": line}


def test_conditions_are_read_as_a_full_blocker_would(tmp_path):
    lines = [
        "!#if ext_ubol",
        "a.jp",
        "!#else",
        "b.jp",
        "!#endif",
        "c.jp",
        "!#if env_safari",
        "d.jp",
    ]
    (tmp_path / "1.txt").write_text("\n".join(lines))
    (tmp_path / "2.txt").write_text("e.jp")
    expected = {"a.jp": None, "b.jp": "b.jp", "c.jp": "c.jp", "d.jp": None}
    assert matches(un.SiteList(lines), expected) == expected
    assert matches(un.SiteList(tmp_path), [*expected, "e.jp"]) == {**expected, "e.jp": "e.jp"}


def test_a_folder_that_the_profile_edits_away_still_matches():
    sites = un.SiteList(["||a.jp/amp/", "b.jp/amp/*", "b.jp/x/y"], profile="web-2")
    expected = {
        "a.jp/amp/x": "||a.jp/amp/",
        "a.jp/x": None,
        "b.jp/amp/x/index.html": "b.jp/amp/*",
        "b.jp/amp/x/y": "b.jp/x/y",
    }
    assert matches(sites, expected) == expected


def test_a_folder_that_a_rewrite_empties_still_matches():
    sites = un.SiteList(["||youtube.com/shorts/", "amazon.com/gp", "x.com/ann"], profile="web-2")
    expected = {
        "www.youtube.com/shorts/Ab3": "||youtube.com/shorts/",
        "youtube.com/watch?v=Ab3": None,
        "youtu.be/shorts": None,
        "amazon.com/gp/product/B01/index.html": "amazon.com/gp",
        "amazon.com/dp/B01": None,
        "x.com/Ann/statuses/1": "x.com/ann",
    }
    assert matches(sites, expected) == expected


def test_urls_that_look_like_filters_are_still_entries():
    urls = ["https://a.jp/x##y", "b.jp/odata?$top=1", "https://c.jp/?q=$image", "d.jp/?q=a !b"]
    assert list(matches(un.SiteList(urls, strict=True), urls).values()) == urls


@pytest.mark.parametrize("step", [1, -1])
def test_a_host_alone_beside_other_entries_for_it(step):
    lines = ["0.0.0.0 a.jp b.jp", "a.jp/x", "a.jp/?p=1", "||b.jp^"][::step]
    expected = {
        "a.jp": "a.jp",
        "a.jp/x": "a.jp/x",
        "m.a.jp": None,
        "m.a.jp/x": "a.jp/x",
        "m.a.jp/?p=1": "a.jp/?p=1",
        "m.b.jp": "||b.jp^",
    }
    assert matches(un.SiteList(lines, aliases=False), expected) == expected


def run(folder, listed, *flags):
    (folder / "log.csv").write_text("url\nhttps://ads.example.com/\n")
    (folder / "list.txt").write_text(listed)
    arguments = [
        "keys",
        folder / "log.csv",
        "-o",
        folder / "out.csv",
        "--match",
        folder / "list.txt",
    ]
    return CliRunner().invoke(main, [*map(str, arguments), "-q", *flags])


def test_stderr_gets_counts_and_a_few_examples(tmp_path):
    unusable = [f"s{n}.jp##.ad\n@@||s{n}.jp^\nftp://s{n}.jp\n" for n in range(1200)]
    result = run(tmp_path, "".join(unusable) + "||ads.example.com^\n")
    assert result.exit_code == 0
    assert [line.count("1,200 entries") for line in result.stderr.splitlines()] == [1, 1, 1]
    assert "Adblock exception (entry 2, '@@||s0.jp^'; entry 5," in result.stderr
    assert (tmp_path / "out.csv").read_text().endswith(",||ads.example.com^\n")


def test_a_list_with_no_usable_entry_stops_the_command(tmp_path):
    result = run(tmp_path, "a.jp##.ad\n@@||a.jp^\n@@||b.jp^\n")
    assert result.exit_code == 1
    assert "none of its entries can be used: it is an Adblock exception" in result.stderr
    assert not (tmp_path / "out.csv").exists()
    empty = run(tmp_path, "# Nothing is blocked yet\n127.0.0.1 localhost\n")
    assert (empty.exit_code, "it holds no entry" in empty.stderr) == (0, True)


@needs_reference_data
@pytest.mark.slow
def test_real_lists():
    easylist = un.SiteList(SHARED / "lists/easylist.txt.gz")
    assert len(easylist) > 46_000
    assert not [text for text in easylist._in("entry") if "#" in text or "third-party" in text]
    assert len(un.SiteList(SHARED / "lists/ubo-badware.txt.gz")) > 3_000
    assert len(un.SiteList(SHARED / "lists/adaway-hosts.txt.gz", strict=True)) > 6_500
