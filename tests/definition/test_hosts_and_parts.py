import ipaddress
import random
import re
from pathlib import Path

import polars as pl
import publicsuffixlist
import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import agreed_keys, agreed_task, run_python
from tests.support.awkward_urls import awkward_url
from urlnorm_df import kernel
from urlnorm_df.arrow import url_parts
from urlnorm_df.syntax import hosts

FRAME = "https://s.yimg.jp/?u="


@pytest.mark.parametrize("profile", ["standard", "momentum"])
@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://m.youtube.com/", ("www.youtube.com", "youtube.com", None)),
        ("http://a.b.example.co.jp:8080/", ("a.b.example.co.jp", "example.co.jp", None)),
        ("http://kim.github.io/", ("kim.github.io", "github.io", None)),
        ("http://co.jp/", ("co.jp", None, None)),
        ("http://192.0.2.7/", ("192.0.2.7", None, None)),
        ("http://[::1]/", ("[::1]", None, None)),
        (FRAME + "http://s.ameblo.jp/", ("ameblo.jp", "ameblo.jp", "s.yimg.jp")),
        (FRAME, ("s.yimg.jp", "yimg.jp", None)),
        ("https://apps.apple.com/app/id1", (None, None, None)),
        ("https://d.socdm.com/?sdktype=1&appbundle=a.b", (None, None, "d.socdm.com")),
        ("-", (None, None, None)),
    ],
)
def test_host_domain_and_wrapper(url, expected, profile):
    (row,) = agreed_keys([url], profile)
    assert (row["url_host"], row["url_domain"], row["url_via"]) == expected


@pytest.mark.parametrize("private", [False, True])
def test_the_domain_does_not_depend_on_stripping_www(private):
    names = ["gov.uk", "nhs.uk", "a.gov.uk", "github.io", "kawasaki.jp", "a.ck", "ck", "a.jp"]
    urls = [f"https://{start}{name}/" for name in names for start in ("", "www.", "www.www.")]
    web, standard = (
        un.normalize(urls, keys="url_domain", profile=profile, private_domains=private)
        for profile in ("web", "standard")
    )
    assert web == standard
    assert agreed_keys(urls, "web")[1]["url_domain"] == "www.gov.uk"


def test_an_alias_to_a_www_host_keeps_its_domain():
    profile = un.Profile({"extends": "web", "aliases": {"m.example.com": "www.gov.uk"}})
    assert agreed_keys(["m.example.com"], profile)[0]["url_domain"] == "www.gov.uk"


@pytest.mark.parametrize("profile", ["standard", "momentum"])
def test_ipv6_hosts(profile):
    rng = random.Random(6)
    pieces = ["0", "0", "0000", "1", "0aB", "FFFF", "", "", "12345", "g", "1.2.3.4"]
    odd = [":".join(rng.choices(pieces, k=rng.randint(1, 10))) for _ in range(3000)]
    full = [":".join(rng.choices(pieces[:5], k=8)) for _ in range(500)]
    short = [ipaddress.IPv6Address(address).compressed for address in full]
    rows = agreed_keys([f"http://[{address}]:81/" for address in [*full, *short, *odd]], profile)
    written = short if profile == "standard" else map(str.lower, full)
    assert [row["url_host"] for row in rows[:1000]] == [f"[{a}]" for a in [*written, *short]]


def test_the_wrapper_is_the_outermost():
    assert agreed_keys([FRAME + "megalodon.jp/?url=a.jp"])[0]["url_via"] == "s.yimg.jp"


def test_the_public_suffix_lists_own_cases():
    text = Path(publicsuffixlist.PSLFILE).with_name("test_psl.txt").read_text("utf-8")
    cases = re.findall(r"^checkPublicSuffix\('(.*?)', '?(.*?)'?\);", text, re.MULTILINE)
    assert len(cases) > 70
    frame = pl.DataFrame({"url": ["http://" + host for host, _ in cases]})
    domains = un.with_keys(frame, "url", keys="url_domain", private_domains=True)["url_domain"]
    assert domains.to_list() == [None if d == "null" else hosts.parse(d) for _, d in cases]


@pytest.mark.parametrize("private", [False, True])
def test_every_rule_of_the_list_as_its_own_package_reads_it(private):
    peer = publicsuffixlist.PublicSuffixList(only_icann=not private)
    rules = re.findall(
        r"^[!*.]*([^/\s]\S*)", Path(publicsuffixlist.PSLFILE).read_text("utf-8"), re.M
    )
    names = [hosts.parse(f"a.b.{rule}") for rule in rules]
    table = un.normalize([f"http://{n}" for n in names], keys="url_domain", private_domains=private)
    assert table["url_domain"].to_pylist() == list(map(peer.privatesuffix, names))


PARTS = {
    "HTTPS://Kim:p%40@例え.JP.:8443/a/../b c?q='#節": (
        *("https", "Kim", "p%40", "xn--r8jz45g.jp.", 8443),
        *("/b%20c", "q=%27", "%E7%AF%80"),
    ),
    "https://m.youtube.com:443?#": ("https", None, None, "m.youtube.com", None, "/", None, None),
    " example.com:81/a?b ": ("http", None, None, "example.com", 81, "/a", "b", None),
    "ftp://kim@Example.com:21/a": ("ftp", "kim", None, "example.com", None, "/a", None, None),
    "mailto:kim@a.jp?q=1": ("mailto", None, None, None, None, "kim@a.jp", "q=1", None),
    "http://a b/": (None,) * 8,
    "report.pdf": (None,) * 8,
    None: (None,) * 8,
}


def test_parts():
    frame = pl.DataFrame({"url": list(PARTS)})
    for expression in (un.parts("url"), pl.col("url").urlnorm.parts()):
        assert frame.lazy().select(expression).unnest("url_parts").collect().rows() == [
            *PARTS.values()
        ]
    assert pl.DataFrame(un.arrow.parts(list(PARTS))).rows() == list(PARTS.values())


def test_parts_of_the_first_url_that_a_process_reads():
    code = "import urlnorm_df as un; print(un.arrow.parts(['http://a.jp/'])['username'][0])"
    assert run_python(code).stdout == "None\n"


def test_the_kernel_reads_credentials():
    urls = [f"http://a{char}:b{char}@a.jp/" for char in map(chr, range(256)) if char not in "/\\?#"]
    urls += ["http://@a.jp", "http://:@a.jp", "http://:b@[::1]:8", "http://a:@a.jp"]
    assert agreed_task(urls, url_parts.parts_task())[ord(" ")][1:3] == ("a%20", "b%20")
    assert kernel.run(pa.array(urls), url_parts.parts_task()).deferred == 0


def test_query_param():
    values = {
        "a.jp/?x=1&q=%E6%97%A5+b%2B&q=2#q=3": "日 b+",
        "a.jp/?x=1&amp;%71=50%": "50%",
        "a.jp/?q=%82%A0": "%82%A0",
        "ftp://a.jp/?q=1": "1",
        "a.jp/?q": "",
        "a.jp/?Q=1&qq=2#?q=3": None,
        "?q=1": "1",
        "\u3000/a b?q=%41\t+#q=2": "A ",
        "//[?q=1": "1",
        "/a#?q=1": None,
        "a?q=1": None,
        None: None,
    }
    frame = pl.DataFrame({"url": list(values)})
    assert dict(frame.with_columns(un.query_param("url", "q")).rows()) == values
    assert dict(frame.with_columns(pl.col("url").urlnorm.query_param("q")).rows()) == values
    assert un.arrow.query_param(list(values), "q").to_pylist() == list(values.values())


def test_query_params():
    urls, names = (
        ["/?UTM_Source=a&utm_source=b&%C3%89=c", "a.jp/?Id", "-", None],
        ["utm_source", "ID", "é"],
    )
    frame, nothing = pl.DataFrame({"url": urls}), (None, None, None)
    exact = frame.select(un.query_params("url", names)).unnest("url_params")
    assert (exact.columns, exact.rows()) == (names, [("b", None, None), *[nothing] * 3])
    loose = frame.select(un.query_params("url", names, ignore_case=True)).unnest("url_params")
    assert loose.rows() == [("a", None, None), (None, "", None), nothing, nothing]
    assert un.arrow.query_params(urls, names, ignore_case=True).to_pylist() == loose.to_dicts()
    assert un.arrow.query_params(urls, "Id").to_pydict() == {"Id": [None, "", None, None]}


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [([], ValueError, "at least one"), (["a", "a"], ValueError, "twice"), ([1], TypeError, "int")],
)
def test_wrong_names_of_parameters(names, error, message):
    with pytest.raises(error, match=message):
        un.query_params("url", names)


@pytest.mark.parametrize(
    "task",
    [url_parts.parts_task(), url_parts.param_task(b"id"), url_parts.params_task(["ID", "a"], True)],
    ids=range(3),
)
def test_the_kernel_agrees_with_the_definition(task):
    rng = random.Random(4)
    urls = [awkward_url(rng) for _ in range(6000)]
    urls += [url[url.find(start) :] for url in urls[:1000] for start in "/?"]
    assert len(set(agreed_task(urls, task))) > 20


APPS = [
    ("com.example.app", "Android", "mobileapp::2-com.example.app"),
    ("com.example.app", "iOS", None),
    ("com.example.app", None, None),
    (" 123 ", None, "mobileapp::1-123"),
    ("id123", "ios", "mobileapp::1-123"),
    ("123", "android", None),
    ("123", "roku", None),
    ("１２３", "ios", None),
    ("android-app://com.example.app/https/a.jp", None, "mobileapp::2-com.example.app"),
    ("market://details?hl=ja&id=com.example.app&id=b.c", None, "mobileapp::2-com.example.app"),
    ("market://details?xid=a.b", None, None),
    ("market://details?id=a.b c", None, None),
    ("MobileApp::1-5", None, "mobileapp::1-5"),
    ("", "android", None),
    (None, "ios", None),
]


def test_app_keys():
    bundles, systems, expected = map(list, zip(*APPS, strict=True))
    frame = pl.DataFrame({"bundle": bundles, "os": systems})
    assert frame.select(un.app_key("bundle", os="os"))["app_key"].to_list() == expected
    assert un.arrow.app_key(bundles, os=systems).to_pylist() == expected
    assert frame.select(un.app_key("bundle", os="android")).item(2, 0) == expected[0]
    store_url = "https://play.google.com/store/apps/details?id=com.example.app"
    assert un.first_normalize_url(store_url) == expected[0]


@pytest.mark.parametrize(
    "bundles",
    [
        pa.array([123, None]),
        pa.chunked_array([[123], [None]]),
        pl.Series([123, None]),
        ["123", "\ud800"],
        [b"id123", b"\xff"],
    ],
    ids=range(5),
)
def test_app_keys_from_whole_numbers_and_beside_bad_bytes(bundles):
    assert un.arrow.app_key(bundles).to_pylist() == ["mobileapp::1-123", None]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "bundles",
    [
        pl.Series([123, None]),
        pl.Series([123, None], dtype=pl.Int128),
        pl.Series([123, None]).cast(pl.Decimal(10, 0)),
        pl.Series([b"id123", b"\xff"]),
        pl.Series(["123", "-"], dtype=pl.Categorical),
    ],
    ids=lambda bundles: str(bundles.dtype),
)
def test_the_app_key_expression_takes_the_same_columns(bundles, engine):
    bids = pl.LazyFrame({"bundle": bundles, "os": pl.Series([None, None], dtype=pl.Float64)})
    plan = bids.select(un.app_key("bundle"), by_os=un.app_key("bundle", os="os"))
    assert plan.collect(engine=engine).rows() == [("mobileapp::1-123",) * 2, (None, None)]


def test_app_keys_of_several_columns():
    keys = pl.DataFrame({"a": ["1"], "b": ["id2"]}).select(un.app_key(pl.all()).name.keep())
    assert keys.to_dicts() == [{"a": "mobileapp::1-1", "b": "mobileapp::1-2"}]


def test_app_ids_that_were_read_as_floats_are_refused():
    with pytest.raises(TypeError, match="double"):
        pl.DataFrame({"bundle": [123.0]}).select(un.app_key("bundle"))
