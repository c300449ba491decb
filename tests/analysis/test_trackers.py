import hashlib
import tomllib
from urllib.parse import quote

import polars as pl
import pytest

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import read_urls
from tests.support import SHARED, needs_reference_data
from urlnorm_df.analysis.report import report

SOURCES = ["twitter", "newsletter", "sidebar"]


def token(*seed):
    return "1a" + hashlib.sha256(repr(seed).encode()).hexdigest()[:12]


def site(name, values, *, host="example.com", paths=12, bare=True):
    """Each path with each of `values(path)`, and also without the parameter."""
    pages = [f"http://{host}/story/{number}" for number in range(paths)]
    tagged = [f"{page}?{quote(name)}={value}" for page in pages for value in values(page)]
    return tagged + pages * bare


def clicks(page):
    return [token(page, click) for click in range(3)]


def run(urls, **options):
    return report(pl.DataFrame({"url": urls}), top=100, **options)


def suggested(urls, **options):
    return run(urls, **options).trackers.select("parameter", "host").rows()


@pytest.mark.parametrize(
    ("name", "values", "evidence"),
    [
        ("zq", clicks, ("click id", 36, 36, 36, 12, 36)),
        ("zq", lambda page: SOURCES, ("source label", 36, 36, 3, 12, 36)),
        ("campaign_id", lambda page: ["spring", "fall"], ("source label", 24, 24, 2, 12, 24)),
        ("visitorId", lambda page: [token(1), token(2)] * 2, ("click id", 48, 24, 2, 12, 24)),
    ],
)
def test_trackers_come_with_their_evidence(name, values, evidence):
    (row,) = run(site(name, values)).trackers.drop("example", "toml").rows()
    assert row == (name, "example.com", *evidence)


@pytest.mark.parametrize(
    "urls",
    [
        pytest.param(site("pg", lambda page: [2, 3, 4]), id="page numbers"),
        pytest.param(site("zq", lambda page: ["ja", "en", "zh-tw"]), id="languages"),
        pytest.param(site("zq", lambda page: ["reviews", "specs", "photos"]), id="tabs"),
        pytest.param(site("zq", lambda page: ["rss"]), id="a feed"),
        pytest.param(site("ref", lambda page: ["main", "v1.2", "master"]), id="branches"),
        pytest.param(site("category", lambda page: SOURCES), id="named as content"),
        pytest.param(site("photoId", clicks), id="tokens named as content"),
        pytest.param(site("zq", clicks, bare=False), id="never seen without it"),
        pytest.param(site("zq", lambda page: map(token, range(99)), paths=1), id="one script"),
        pytest.param(
            [url for n in range(50) for url in site("zqzq", clicks, host=f"s{n}.jp", paths=2)],
            id="two scripts on many hosts",
        ),
        pytest.param(
            site("zq", clicks) + [f"http://example.com/view?zq={token(n)}" for n in range(20)],
            id="names the page on one path",
        ),
        pytest.param(site("zq", clicks, host="example.com:8080"), id="no rule takes a port"),
        pytest.param(site("zq*", clicks), id="no rule takes a star"),
        pytest.param(site("", clicks), id="no name"),
        pytest.param(site(b"z\xff", clicks), id="not text"),
    ],
)
def test_never_suggested(urls):
    assert suggested(urls) == []


def test_a_parameter_that_a_rule_keeps_is_left_alone():
    keeping = un.Profile({"trackers": [{"hosts": ["example.com"], "keep": ["zq"]}]})
    assert suggested(site("zq", clicks), profile=keeping) == []


def test_only_a_tracker_s_name_goes_on_every_host():
    hosts = ["a.test", "b.test", "c.test"]

    def on_hosts(name):
        return [url for host in hosts for url in site(name, clicks, host=host)]

    assert suggested(on_hosts("zqclid")) == [("zqclid", "*")]
    for name in "zqzq", "ref":
        assert suggested(on_hosts(name)) == [(name, host) for host in hosts]


def test_the_report_shows_the_other_rules_and_leads_to_learn():
    urls = [f"http://a.test/p{n}{ending}" for n in range(4) for ending in ("", ".html")]
    found = run(urls)
    assert found.rules.equals(un.learn(pl.DataFrame({"url": urls})).rules)
    assert found.rules["what"].to_list() == [".html"]
    assert "urlnorm learn" in str(found)


@pytest.mark.parametrize("profile", ["standard", "web", "momentum"])
@pytest.mark.parametrize(
    ("name", "host"),
    [
        ('z"\\\n\x7f\x1b\x9b\u202e\U000e0001', "www.example.com"),
        ("広告 元[]#='", "例え.jp"),
        ("z+&%41", "[2001:db8::1]"),
    ],
)
def test_the_toml_loads_as_pasted_and_drops_the_parameter(name, host, profile, tmp_path):
    urls = site(name, clicks, host=host)
    found = run(urls, profile=profile)
    assert found.toml in str(found) + "\n"
    assert found.toml.replace("\n", "").isprintable()
    rules = tmp_path / "rules.toml"
    own = f'extends = "{profile}"\n[[trackers]]\ndrop = ["own"]\n'
    rules.write_text(own + found.toml, encoding="utf-8")
    assert run(urls, profile=rules).summary["pages"].item() == 12


def test_the_made_up_log():
    found = run(adlog.urls(5000))
    assert tomllib.loads(found.toml) == {"trackers": [{"drop": ["clickref"]}]}


@pytest.mark.slow
@needs_reference_data
def test_youtubes_feature_is_suggested_and_v_is_not():
    urls = read_urls([SHARED / "corpora" / "reddit_links.txt.gz"])
    found = suggested(urls)
    assert found[0] == ("feature", "www.youtube.com")
    assert not {name for name, _ in found} & {"v", "list", "id", "t", "p", "q", "page"}

    # The counts clear it, not just its name.
    videos = pl.Series(urls).filter(pl.Series(urls).str.contains("youtube"))
    renamed = [name for name, _ in suggested(videos.str.replace(r"\bv=", "zq="))]
    assert "feature" in renamed
    assert "zq" not in renamed
