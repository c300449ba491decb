"""`readable` and `query_pairs`."""

import random

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import agreed_task
from tests.support.awkward_urls import awkward_url
from urlnorm_df.kernel.tasks import pairs_task
from urlnorm_df.rules import rules_of


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://xn--r8jz45g.jp/%E9%A0%81%2Fa", "http://例え.jp/頁%2Fa"),
        ("https://u@XN--R8JZ45G.xn--p1ai:81/?q=%e8%8c%b6#%7E%41", "https://u@例え.рф:81/?q=茶#~A"),
        ("xn--r8jz45g.jp/xn--r8jz45g", "例え.jp/xn--r8jz45g"),
        ("a.jp/%25%3F%23%26%3D%2B%20%00%1B%7F", None),
        ("a.jp/%E2%80%AE%E2%80%8B%C2%A0%E3%80%80%E3%85%A4%C2%85%EF%B8%8F", None),
        ("a.jp/%83%65%E9%A0%E9%A0%81%ED%A0%80", "a.jp/%83e%E9%A0頁%ED%A0%80"),
        ("a.jp/%%34%31", None),
        ("a.jp/\u202e\x1b", "a.jp/%E2%80%AE%1B"),
        (b"a.jp/\xff", "a.jp/%FF"),
        # These would pass for apple.com, or hold a slash, or are not Punycode.
        ("xn--pple-43d.com", None),
        ("xn--80ak6aa92e.com", None),
        ("xn--ab-r3v.com", None),
        ("xn--a-.com", None),
        ("mobileapp::1-123", None),
    ],
)
def test_readable(url, shown):
    assert un.arrow.readable([url, None]).to_pylist() == [shown or url, None]
    assert pl.select(pl.lit(url).urlnorm.readable()).item() == (shown or url)


def test_a_readable_key_is_the_same_page():
    rng = random.Random(1)
    keys = un.normalize([awkward_url(rng) for _ in range(3000)])["n1url"]
    shown = un.arrow.readable(keys)
    assert sum(a != b for a, b in zip(keys.to_pylist(), shown.to_pylist(), strict=True)) > 100
    again = un.normalize(shown)["n1url"].to_pylist()
    pairs = zip(keys.to_pylist(), again, strict=True)
    assert all(key.partition("#")[0] == own.partition("#")[0] for key, own in pairs if key)


def test_past_the_limit():
    long = "a.jp/?a=" + "b" * 70_000
    assert un.arrow.readable([long]).to_pylist() == [None]
    assert un.arrow.query_pairs([long]).to_pylist() == [[]]


def test_tables_are_printed_readably_and_stored_exactly():
    found = un.report(pl.DataFrame({"url": ["例え.jp/頁?password=秘密"]}), profile="standard")
    for text in str(found), found._repr_html_():
        assert "例え" in text
        assert "秘" not in text
    assert found.to_dict()["top_sites"][0]["n2url"] == "http://xn--r8jz45g.jp"
    assert "http://例え.jp/頁/" in str(un.explain("xn--r8jz45g.jp/%E9%A0%81"))


def test_query_pairs():
    urls = ["a.jp/?b=2&a=%E6%97%A5+x&b&=%00,%FF#c=1", "/?a=1", "a.jp", "- ?a=1", None]
    expected = [[("b", "2"), ("a", "日 x"), ("b", ""), ("", "\0,%FF")], [("a", "1")], [], [], None]
    expected = [row and [{"name": name, "value": value} for name, value in row] for row in expected]
    assert (
        pl.DataFrame({"u": urls}).select(un.query_pairs("u"))["query_pairs"].to_list() == expected
    )
    assert un.arrow.query_pairs(pa.array(urls).dictionary_encode()).to_pylist() == expected
    assert un.arrow.query_pairs([]).to_pylist() == []


def test_the_kernel_reads_pairs_as_the_definition_does():
    rng = random.Random(2)
    urls = [awkward_url(rng) for _ in range(3000)]
    urls = [
        url for url, part in zip(urls, un.arrow.parts(urls)["host"], strict=True) if part.is_valid
    ]
    assert len(set(agreed_task(urls, pairs_task(rules_of(un.Profile.load("standard")))))) > 300
