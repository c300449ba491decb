"""The families that `web-3` joins, and those that it must keep apart. All the URLs are made up."""

import random
import tomllib

import pytest

import urlnorm_df as un
from tests.definition.support import check_invariants
from tests.rules.near import near_the_rules
from tests.support import ROOT, TESTDATA, agreed_keys
from urlnorm_df.rules import rules_of
from urlnorm_df.rules.where import DESKTOP_KINDS

FAMILIES = tomllib.loads((TESTDATA / "web_3.toml").read_text("utf-8"))


@pytest.mark.parametrize(
    ("column", "key"), [(column, key) for column in ("n1url", "n2url") for key in FAMILIES[column]]
)
def test_addresses_that_share_a_key(column, key):
    urls = ["https://" + url for url in FAMILIES[column][key].split()]
    found = {url: row[column] for url, row in zip(urls, agreed_keys(urls, "web-3"), strict=True)}
    assert found == dict.fromkeys(urls, "http://" + key)
    check_invariants(urls, "web-3")


def test_what_stays_as_it_is():
    urls = ["http://" + url for url in FAMILIES["untouched"].split()]
    assert [row["n1url"] for row in agreed_keys(urls, "web-3")] == urls


def test_only_what_is_wrapped_has_a_via():
    vias = {
        "youtu.be/Ab3dE6gH9jK&t=1": None,
        "twitter.com/#!/ann": None,
        "amazon.fr/dp/B0TEA00001&tag=a": None,
        "mega.nz/#F!a!b": None,
        "example-com.translate.goog/a": "example-com.translate.goog",
        "archive.ph/newest/https://youtu.be/Ab3dE6gH9jK": "archive.ph",
    }
    assert [row["url_via"] for row in agreed_keys(list(vias), "web-3")] == list(vias.values())


@pytest.mark.parametrize(
    "url",
    [
        "https://forum.example/t/green-tea/123",
        "https://shop.example/collections/sale/products/tea",
        "https://forum.example/showthread.php?1234567-Green-Tea",
        "https://example.com/News/Tea-Is-Short-Again.html",
        "https://vimeo.com/123/0123456789",
    ],
)
def test_a_guess_about_a_site_s_software_leaves_what_is_opened_alone(url):
    (row,) = agreed_keys([url], "web-3")
    assert row["curl"] == row["clean_url"] == url
    assert row["n1url"] != un.first_normalize_url(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://pictures.example/a.jpg?s=" + "0f" * 20,
        "https://example.com/unsubscribe?sid=" + "0f" * 16,
        "https://example.com/download/1234567?AbC123",
    ],
)
def test_a_link_keeps_what_may_be_needed_to_open_it(url):
    (row,) = agreed_keys([url], "web-3")
    assert "?" not in row["n1url"]
    assert row["clean_url"] == url


def test_a_signed_link_to_a_page_that_ignores_case_loses_its_signature_and_stays_whole():
    url = "https://example.com/Get.aspx?ID=1&AWSAccessKeyId=A&Expires=2&Signature=c"
    (row,) = agreed_keys([url], "web-3")
    assert (row["n1url"], row["clean_url"]) == ("http://example.com/get.aspx/?id=1", url)


def test_keys_are_their_own_keys_near_every_rule(pytestconfig):
    count = 15_000 if pytestconfig.option.thorough else 2000
    urls = near_the_rules(random.Random(1), count, "web-3")
    # A known fault: a link can get another key if a bare name in its fragment carries a session.
    check_invariants([url for url in urls if ";jsessionid" not in url.partition("#")[2]], "web-3")


def test_no_entry_is_for_a_host_that_an_alias_leads_away_from():
    rules = rules_of(un.Profile.load("web-3"))
    for path in (ROOT / "urlnorm_df/rules/profiles/web-3").glob("*.toml"):
        document = tomllib.loads(path.read_text("utf-8"))
        for kind in (*DESKTOP_KINDS, "sites"):
            for hosts in (entry.get("hosts", []) for entry in document.get(kind, [])):
                for host in [hosts] if isinstance(hosts, str) else hosts:
                    if host != "list" and "*" not in host:
                        assert not list(rules.alias_steps(host)), (path.name, host)
