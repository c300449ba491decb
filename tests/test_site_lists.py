import pickle
import random

import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from tests.awkward_urls import awkward_url
from tests.support import agreed_task
from urlnorm_df.cli import main
from urlnorm_df.rules import BUILT_IN

ENTRIES = [
    "Example.com",
    "*.ads.example.com",
    "example.com/news",
    " example.com/news/world/* ",
    "example.net:8080",
    "www.youtube.com",
    "https://www.youtube.com/watch?v=abc&utm_source=x",
    "youtube.com/watch?t=1&v=abc",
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
    "youtube.com/watch?v=abc&t=1": "youtube.com/watch?t=1&v=abc",
    "medium.com/@someone/post": "medium.com/@someone",
    "medium.com/@someone-else": None,
    "medium.com": None,
    "s.ameblo.jp/kim/entry-1.html": "ameblo.jp/kim",
    "sp.mainichi.jp/a": "sp.mainichi.jp",
    "mainichi.jp/a": None,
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
        ("com.example.app", "mobileapp::2-com.example.app"),
        ("john.smith", "top-level domain"),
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


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "# Blocked\r\n*.site.jp  # since May\r\n\r\n例え.jp/a,b\r\n".encode("utf-16")),
        ("blocked", "*.site.jp\n例え.jp/a,b".encode("cp932")),
        ("list.csv", '*.site.jp\n"例え.jp/a,b"\n'.encode()),
        ("list.csv", 'why;Domain\nspam;*.site.jp\nx;"例え.jp/a,b"\n'.encode("utf-8-sig")),
    ],
)
def test_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    sites = un.SiteList(tmp_path / name)
    assert sites.match_arrow(["a.site.jp", "例え.jp/a,b"]).to_pylist() == [
        "*.site.jp",
        "例え.jp/a,b",
    ]
    assert sites.fingerprint == un.SiteList(["*.site.jp", "例え.jp/a,b"]).fingerprint
    assert sites.fingerprint != un.SiteList(["*.site.jp"]).fingerprint


@pytest.mark.parametrize(
    "content",
    [
        "*.a.jp,spam\n*.b.jp,spam\n*.c.jp,spam\n",
        "*.a.jp,\n*.b.jp,spam\nc.jp,spam\n",
        "*.a.jp,spam\n\n.b.jp,spam\nc.jp,spam\n",
        "spam,*.a.jp\nspam,b.jp\nspam,c.jp\n",
        "Blocked in May\n\nsite,why\n*.a.jp,spam\nb.jp,\nc.jp,\n",
    ],
    ids=range(5),
)
def test_no_entry_is_lost_as_a_header_or_a_title(tmp_path, content):
    (path := tmp_path / "list.csv").write_text(content)
    assert un.SiteList(path).match_arrow(["a.jp", "b.jp", "c.jp"]).null_count == 0


def test_a_set_may_hold_a_gap():
    with pytest.warns(UserWarning, match="it is empty"):
        assert len(un.SiteList({"a.jp", None})) == 1


def test_a_stored_column_name_is_no_entry(tmp_path):
    pl.DataFrame({"site.name": ["a.jp"]}).write_parquet(path := tmp_path / "list.parquet")
    assert un.SiteList(path).match_arrow(["site.name", "a.jp"]).to_pylist() == [None, "a.jp"]


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_an_empty_file_is_an_empty_list(tmp_path, name):
    (tmp_path / name).touch()
    sites = un.SiteList(tmp_path / name)
    assert (len(sites), sites.match_arrow(["a.jp"]).to_pylist()) == (0, [None])


def test_one_of_several_likely_columns_must_be_chosen(tmp_path):
    (path := tmp_path / "list.csv").write_text("site,url\na.jp,b.jp\n")
    with pytest.raises(ValueError, match=r"several columns .* --match-column"):
        un.SiteList(path)
    assert un.SiteList(path, column="url").match_arrow(["a.jp", "b.jp"]).to_pylist() == [
        None,
        "b.jp",
    ]


@pytest.mark.parametrize("profile", BUILT_IN)
def test_an_entry_with_a_hash_route_is_not_its_whole_host(profile):
    sites = un.SiteList(["a.jp/#!/kim", "b.jp/page#top"], profile=profile)
    urls = ["http://a.jp/#!/kim", "http://a.jp/#!/ann", "http://a.jp/news", "http://b.jp/page#/x"]
    assert sites.match_arrow(urls).to_pylist() == ["a.jp/#!/kim", None, None, "b.jp/page#top"]


@pytest.mark.filterwarnings("ignore:.*cannot be used")
@pytest.mark.parametrize("profile", BUILT_IN)
def test_the_kernel_agrees_with_the_definition(profile):
    rng = random.Random(3)
    urls = [awkward_url(rng) for _ in range(4000)]
    sites = un.SiteList(urls[:600], profile=profile)
    assert len({entry for (entry,) in agreed_task(urls, sites._task())}) > 100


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
