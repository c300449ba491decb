"""`standard-2`: where it departs from `standard`. Stored keys rest on these: never edit one."""

import gzip
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from xxhash import xxh64_hexdigest

import urlnorm_df as un
from tests.support import SHARED, agreed_keys, needs_reference_data
from urlnorm_df import kernel
from urlnorm_df.definition import COLUMNS
from urlnorm_df.rules import BUILT_IN, rules_of

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"
MEMBER = '{"id":1,"token": "a"}'
ADS = "pagead2.googlesyndication.com/gampad/ads"


def digest(text):
    return "xxh-" + xxh64_hexdigest(text.encode())


# Each without `https://` or `http://`.
KEYS = {
    # Fragments
    "twitter.com/#!/ann": "twitter.com/#!/ann",
    "a.jp/#/cart?utm_source=x&id=1": "a.jp/#/cart?id=1",
    "a.jp/#gid=7&xtor=RSS-1": "a.jp/#gid=7",
    "a.jp/?ftag=1#ftag=RSS": "a.jp/?ftag=1",
    "a.jp/#top": "a.jp/",
    "a.jp/#:~:text=a/b": "a.jp/",
    "a.jp/a.pdf#page=2&view=FitH": "a.jp/a.pdf/",
    "docs.google.com/document/d/1/edit#heading=h.1": "docs.google.com/document/d/1/edit/",
    "books.google.de/books?id=1#v=onepage&q=a&f=false": "books.google.de/books/?id=1",
    "mega.nz/#F!abc!def": "mega.nz/#!F!abc%21def",
    "www.facebook.com/#!/photo.php?fbid=1": "www.facebook.com/#!/photo.php?fbid=1",
    "a.jp/#fbid=x1": "a.jp/",
    "a.jp/#/list?token_type=erc20": "a.jp/#/list?token_type=erc20",
    # Inherited rules
    "touch.pixiv.net/member_illust.php?illust_id=1": "www.pixiv.net/member_illust.php/?illust_id=1",
    "tabelog.com/rstLst/?sw=soba": "tabelog.com/rstLst/?sw=soba",
    "tabelog.com/tokyo/A1301/A130101/1/?lid=x": "tabelog.com/tokyo/A1301/A130101/1/",
    "itest.5ch.net/jump/to?u=1": "itest.5ch.net/jump/to/?u=1",
    "dokuha.jp/comicweb/viewer/comic/a/2": "dokuha.jp/comicweb/viewer/comic/a/2/",
    "s.maho.jp/book/a/b/2/": "s.maho.jp/book/a/b/2/",
    "live.nicovideo.jp/watch/lv1?ref=top": "live.nicovideo.jp/watch/lv1/",
    "live.nicovideo.jp/watch?v=lv1": "live.nicovideo.jp/watch/?v=lv1",
    "www.chatwork.com/ann": "www.chatwork.com/ann/",
    "a.jp/?ocid=1&cvid=2&hsa_id=3&hsa_cam=4": "a.jp/?cvid=2&hsa_id=3&ocid=1",
    "www.msn.com/a?OCID=1&cvid=2": "www.msn.com/a/",
    # Semicolons
    "a.jp/?utm_source=x;utm_medium=y;id=1;p=2": "a.jp/?id=1%3Bp%3D2",
    "a.jp/?utm_source=x;y&id=1": "a.jp/?id=1",
    "megalodon.jp/?cb=1;url=http://a.jp/": "a.jp/",
    "a.jp/?cb=1;CFTOKEN=2&CFID=3;id=4": "a.jp/?id=4",
    "a.jp/#utm_source=x;id=1": "a.jp/#id=1",
    # Wrappers
    "megalodon.jp/?url=http://a.jp/#/b": "a.jp/#/b",
    "megalodon.jp/?url=http%3A%2F%2Fa.jp%2F#/b": "a.jp/",
    f"{ADS}?url=http%253A%252F%252Fa.jp%252Fb": "a.jp/b/",
    f"{ADS}?msid=400": "mobileapp::1-400",
    f"{ADS}?msid=jp.a400": "mobileapp::2-jp.a400",
    f"{ADS}?msid={digest('a@b.jp')}": f"{ADS}/?msid={digest('a@b.jp')}",
    # Credentials
    "a.jp/?Password=a&access_token=b&api_key=c&PHPSESSID=d&id=1": "a.jp/?id=1",
    "a.jp/a;jsessionid=1;v=2/b;private_token=3": "a.jp/a;v=2/b/",
    "a.jp/cb#access_token=a&token_type=bearer&expires_in=9": "a.jp/cb/",
    "a.jp/#/access_token=a/b&token_type=bearer": "a.jp/",
    "a.jp/#/login#id_token=a": "a.jp/#/login",
    "a.jp/?session_id=110&sessionid=0123456789ab": "a.jp/?session_id=110",
    "a.jp/?CFID=1&CFTOKEN=2": "a.jp/",
    "web.archive.org/web/1/https://kim:pw@a.jp/": "web.archive.org/web/1/https://a.jp/",
    # Signed links
    "a.jp/f?X-Amz-Date=1&X-Amz-Signature=2&versionId=3": "a.jp/f/?versionId=3",
    "a.jp/f?GoogleAccessId=a%40b.com&Expires=1&Signature=2": "a.jp/f/",
    "a.jp/f?Policy=1&Signature=2&Key-Pair-Id=3": "a.jp/f/",
    "a.jp/f?sv=1&sp=r&se=2&sig=3&snapshot=4": "a.jp/f/?snapshot=4",
    "a.jp/f?Signature=A1&Expires=1&sp=r&sig=0": "a.jp/f/?Expires=1&Signature=A1&sig=0&sp=r",
    # Masks
    "a.jp/?token=hunter2": "a.jp/?token=xxh-959d657a61a372fa",
    "a.jp/?resetToken=a%20b&token=": f"a.jp/?resetToken={digest('a b')}&token=",
    f"a.jp/v/{JWT}?t={JWT}": f"a.jp/v/{digest(JWT)}/?t={digest(JWT)}",
    "a.jp/u/ann%40b.example?ann@b.jp": f"a.jp/u/{digest('ann@b.example')}/?{digest('ann@b.jp')}=",
    "a.jp/?a;pwd=1&?otp=2": f"a.jp/?%3Fotp={digest('2')}&a%3Bpwd={digest('1')}",
    "a.jp/?to=Ann+<ann@b.jp>": f"a.jp/?to={digest('Ann <ann@b.jp>')}",
    "a.jp/?next=%2Fa%3Fpassword%3D1": f"a.jp/?next={digest('/a?password=1')}",
    "a.jp/?next=%2Fa%3Futm_id%3D1": "a.jp/?next=%2Fa%3Futm_id%3D1",
    "a.jp/?next=//kim:p!@localhost": f"a.jp/?next={digest('//kim:p!@localhost')}",
    "a.jp/#/u/ann@b.jp?token=1": f"a.jp/#/u/{digest('ann@b.jp')}?token={digest('1')}",
    "a.jp/q/owner:ann@b.jp/": f"a.jp/q/{digest('owner:ann@b.jp')}/",
    "a.jp/?password2=a&u[api_key]=b": f"a.jp/?password2={digest('a')}&u%5Bapi_key%5D={digest('b')}",
    f"a.jp/v1.{JWT}?t=jwt_{JWT}": f"a.jp/{digest(f'v1.{JWT}')}/?t={digest(f'jwt_{JWT}')}",
    "a.jp/surveyJs.min.js": "a.jp/surveyJs.min.js/",
    f"a.jp/{MEMBER}?v={MEMBER}": f"a.jp/{digest(MEMBER)}/?v={digest(MEMBER)}",
    'a.jp/?v=["token","a"]': "a.jp/?v=%5B%22token%22%2C%22a%22%5D",
    "a.jp/?token=xxh-0123456789abcdef": "a.jp/?token=xxh-0123456789abcdef",
    "a.jp/@ann/pkg@1.2.3/logo@2x.png?f=A:w@400": "a.jp/@ann/pkg@1.2.3/logo@2x.png/?f=A%3Aw%40400",
}
CLEAN_LINKS = {
    "a.jp/a;jsessionid=1?password=2&id=3#access_token=4&ftag=5": "a.jp/a?id=3",
    "a.jp/?utm_source=x;id=1&b=2": "a.jp/?id=1&b=2",
    "a.jp/ann@b.jp?token=1&utm_id=2": "a.jp/ann@b.jp?token=1",
    "a.jp/a.pdf#view=FitH&utm_id=2": "a.jp/a.pdf#view=FitH",
    "a.jp/f?utm_id=1&X-Amz-Signature=2&api_key=3": "a.jp/f?utm_id=1&X-Amz-Signature=2&api_key=3",
    "a.jp/f?sv=1&sig=2&utm_id=3": "a.jp/f?sv=1&sig=2&utm_id=3",
    "a.jp/UnsubscribePage.html?mkt_tok=1&utm_id=2": "a.jp/UnsubscribePage.html?mkt_tok=1",
    "a.jp/x?mkt_unsubscribe=1&mkt_tok=2": "a.jp/x?mkt_unsubscribe=1&mkt_tok=2",
    "a.jp/email/emailWebview?mkt_tok=1&utm_id=2": "a.jp/email/emailWebview?mkt_tok=1",
    "a.jp/opt_out?auth_token=1": "a.jp/opt_out?auth_token=1",
    "a.jp/preferences?access_token=1&mkt_tok=2": "a.jp/preferences?mkt_tok=2",
    "a.jp/news?mkt_tok=1": "a.jp/news",
}


def column(urls, name, profile="standard-2"):
    rows = agreed_keys(["http://" + url for url in urls], profile)
    return {url: row[name].removeprefix("http://") for url, row in zip(urls, rows, strict=True)}


def test_keys():
    assert column(KEYS, "n1url") == KEYS


def test_clean_links():
    assert column(CLEAN_LINKS, "clean_url") == CLEAN_LINKS


def test_a_link_loses_a_login_in_its_fragment():
    assert column(["a.jp/#/http://ann:pw@b.jp/"], "clean_url").popitem()[1] == "a.jp/#/http://b.jp/"


def test_curl_keeps_its_query():
    urls = ["a.jp/ann@b.jp?password=1&token=2", "live.nicovideo.jp/watch/lv1?ref=top"]
    assert column(urls, "curl") == {url: url for url in urls}


def test_a_site_key_is_masked_too():
    assert (
        column(["ameblo.jp/ann@b.jp/1"], "n2url").popitem()[1] == f"ameblo.jp/{digest('ann@b.jp')}"
    )


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("android-app://com.example.mail/https/a.jp", "mobileapp::2-com.example.mail"),
        ("Android-App://com.example.mail", "mobileapp::2-com.example.mail"),
        ("android-app://a b/", None),
        ("https%3A%2F%2Fa.jp%2Fb%3Fc%3D1%2B2", "http://a.jp/b/?c=1+2"),
        (" http%253a%252f%252fa.jp%252F%25E6%2597%25A5", "http://a.jp/%E6%97%A5/"),
        ("http%3A%2F%2Fa.jp%2F%FF", "http://a.jp/%FF/"),
        ("ftp%3A%2F%2Fa.jp", None),
    ],
)
def test_values_that_had_no_key(text, key):
    assert agreed_keys([text], "standard")[0]["n1url"] is None
    assert agreed_keys([text], "standard-2")[0]["n1url"] == key


@pytest.mark.parametrize("profile", BUILT_IN)
def test_a_clean_link_loses_the_password_inside_an_archive_or_a_cache(profile):
    links = [
        "web.archive.org/web/2020/https://{}a.jp/b",
        "web.archive.org/web/2020/http://{}192.0.2.7:81",
        "a-jp.cdn.ampproject.org/c/s/{}a.jp/b",
        "www.google.com/amp/s/{}a.jp" + "/" * (not profile.startswith("web")),
        "webcache.googleusercontent.com/search?q=cache:https://{}a.jp/",
    ]
    expected = {link.format("kim:p%40w@"): link.format("") for link in links}
    expected |= {url: url for url in ["a.jp/q/owner:ann@b.jp", "a.jp/npm:pkg@1.2.3/x"]}
    assert column(expected, "clean_url", profile) == expected


def test_the_kernel_leaves_only_an_inner_password_to_python():
    rules = rules_of(un.Profile.load("standard-2"))
    urls = [
        f"http://{url}"
        for url in (*KEYS, *CLEAN_LINKS)
        if "kim:" not in url and "owner:" not in url
    ]
    assert kernel.key_array(pa.array(urls), COLUMNS, rules).deferred == 0


def test_dedupe_keeps_different_pages():
    urls = ["twitter.com/#!/ann", "twitter.com/#!/bob", "twitter.com/#!/bob?utm_source=x"]
    assert un.dedupe(pl.DataFrame({"url": urls}), "url")["url"].to_list() == urls[:2]


@pytest.mark.parametrize(
    ("url", "rule"),
    [
        ("http://a.jp/?token=1", 'new: masks for every host: names = ["*token"]'),
        ("http://a.jp/ann@b.jp", 'new: masks for every host: shapes = ["email"]'),
        ("http://a.jp/?sessionid=0123456789ab", 'sessionid = { shape = "any(12-)" }'),
        ("http://a.jp/?utm_id=1;id=2", "new: mend_urls = true"),
        ("http://a.jp/http://kim:pw@b.jp/", "new: mend_urls = true"),
        ("android-app://jp.a", "new: mend_urls = true"),
        ("http%3A%2F%2Fa.jp", "new: mend_urls = true"),
        ("http://megalodon.jp/?url=http://a.jp/#/b", "new: mend_urls = true"),
        ("http://a.jp/#/b", 'old: fragments = "drop"'),
    ],
)
def test_diff_names_the_rule(url, rule):
    moved = un.diff(pl.DataFrame({"url": [url]}), profile="standard", against="standard-2")
    assert rule in moved.examples["rule"][0]


REMOVALS = """
[remove]
trackers = [
  { drop = "ocid", drop_prefixes = "hsa_" },
  { hosts = "www.pixiv.net", path_starts = "/bookmark" },
]
rewrites = [{ hosts = "www.chatwork.com" }]
"""


def test_a_file_with_no_extends_may_remove_what_only_standard_has(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.toml").write_text(REMOVALS)
    Path("empty.toml").write_text("")
    Path("child.toml").write_text('extends = "empty.toml"' + REMOVALS)
    for name in "own.toml", "child.toml":
        key = un.first_normalize_url("a.jp/?hsa_cam=1&ocid=2&password=3", profile=name)
        assert key == "http://a.jp/?hsa_cam=1&ocid=2"
    for text in 'extends = "standard-2"' + REMOVALS, REMOVALS.replace("ocid", "oicd"):
        Path("wrong.toml").write_text(text)
        with pytest.raises(un.RuleError, match=r"'drop' has no 'o[ci]{2}d'"):
            un.Profile.load("wrong.toml")


@needs_reference_data
def test_nearly_every_real_row_keeps_its_key_and_stays_in_the_kernel():
    files = sorted((SHARED / "corpora").glob("*.gz"))
    urls = pa.array([url for path in files for url in gzip.decompress(path.read_bytes()).split()])
    old = un.normalize(urls, keys="n1url", profile="standard")["n1url"].to_pylist()
    new = kernel.key_array(urls, ["n1url", "clean_url"], rules_of(un.Profile.load("standard-2")))
    assert new.deferred == 0
    assert sum(a == b for a, b in zip(old, new.columns[0].to_pylist(), strict=True)) > 0.99 * len(
        urls
    )


def test_a_rule_file_may_turn_on_any_switch():
    profile = un.Profile({"extends": "standard-2", "strip_www": True, "host_labels": ["m"]})
    for host in "www.example.com", "m.example.com":
        key = un.first_normalize_url(f"https://{host}/a?password=x", profile=profile)
        assert key == "http://example.com/a/"
