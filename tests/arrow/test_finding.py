"""Links in text. The texts are made up."""

import random

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un


def found(text):
    return un.arrow.find_urls([text]).to_pylist()[0]


@pytest.mark.parametrize(
    "marked",
    [
        "See «https://a.com/b?c=1&d=2#e», «HTTP://A.COM». Or «www.a.org»!",
        "(«https://a.com/b_(c)») and («a.com/b») and «https://a.com/b»(see",
        "[«https://a.com/b»](«https://a.com/c[1]» 'title') <«https://a.com/d»>",
        "**«https://a.com/b»** _«https://a.com/c»_ `«a.com/d»` ~~«a.com/e»~~ «https://a.com/f_»",
        '<a href="«https://a.com/?b=1&amp;c=2»">«a.com/b»</a> &quot;«http://a.com/c»&quot;',
        "['«http://a.com/b»','«http://a.com/c»'] “«http://a.com/Moore's_law»”",
        "|«http://a.com/b»|«http://a.com/?c=d|e» |",
        "«http://a.com/b»,«http://a.com/c»;«http://a.com/d.html»«http://a.com/e»…",
        "1.«https://a.com» git+«https://a.com/b.git» Source:«a.com/b.html» ...«www.a.com»?",
        "«https://web.archive.org/web/2020/https://a.com/» «a.com/?u=https://b.com»",
        "«http://localhost:8000/a» «http://[::1]/» «http://192.0.2.1» «https://u:p@a.com»",
        "«ftp://a.org/b» «//a.org/b» «A.COM/B» «a.com:8080/» «youtu.be/a-b_c»",
        "«https://ru.wikipedia.org/wiki/Чай», «café.fr/thé»🙂",
        "詳しくは«https://example.jp/news/1»をご覧ください。«www.example.jp»です",
        "「«https://例え.jp/頁»」と«https://ja.wikipedia.org/wiki/東京»を見て（«a.jp/b»）",
        "«https://example.jp/»はこちら、«https://example.jp/?q=お茶»。",
        "请访问«https://example.cn/a»了解更多，或«example.cn/b»。",
        "«https://a.jp/Python実践入門-x/dp/1»と«https://a.jp/?q=もののけ姫&hl=ja»です",
        "«https://はてな.jp/x» «https://abc例え.jp/» «https://a.jp/1»は2024/01/02に公開",
        "«https://a.cn/x/»还有«https://b.cn/y»",
        "«https://bob:a.b@c&d@a.com/x» «http://a-.b.com/c» «https://a.com»,ann@b.com",
        "**«https://a.com/b»**,then &ldquo;«https://a.com/c»&rdquo; «a.com/Foo_\\(bar\\)»",
        "ASP.NET/C# install.sh/run.sh main.cc/main.h «tiny.cc/abc»",
        "ann@a.com ann.lee@www.a.com/b www.ann.lee@a.com mailto:ann@a.com git@a.com:b/c.git",
        "main.py README.md/a src/lib.rs/b C:\\a.com/b Node.js/Deno a.com and/or 1.5/2 www.conf",
        "the end.It/they https:// sftp://a.org/b awww.so.cute",
    ],
    ids=range(26),
)
def test_the_links_are_found_as_written(marked):
    links = [piece.partition("»")[0] for piece in marked.split("«")[1:]]
    assert found(marked.replace("«", "").replace("»", "")) == links


@pytest.mark.parametrize("dtype", [pl.String, pl.Binary, pl.Categorical])
def test_nulls_and_text_without_links(dtype):
    frame = pl.DataFrame({"post": ["a.jp/b", None, ""]}).cast(dtype)
    expected = {"urls": [["a.jp/b"], None, []]}
    for expression in un.find_urls("post"), pl.col("post").urlnorm.find_urls():
        assert frame.lazy().select(expression).collect().to_dict(as_series=False) == expected
    assert frame.clear().select(un.find_urls("post")).schema == {"urls": pl.List(pl.String)}


def test_bad_text_has_no_links():
    texts = [b"\xff http://a.jp", b"http://a.jp"]
    assert un.arrow.find_urls(texts).to_pylist() == [[], ["http://a.jp"]]
    assert pl.select(un.find_urls(pl.lit(pl.Series(texts))))["urls"].to_list()[0] == []
    with pytest.raises(TypeError, match="strings"):
        un.arrow.find_urls(pa.array([1]))


@pytest.mark.parametrize(
    ("piece", "links"),
    [
        ("http://", 50_000),
        ("a.b...", 0),
        ("a.b~", 0),
        ("a.b/頁", 0),
        ("頁", 0),
        ("http://a.b/(", 100_000),
    ],
)
def test_a_long_run_of_near_links(piece, links):
    """Each of these would take minutes if every candidate looked to the end."""
    assert len(found(piece * 100_000)) >= links


def test_links_stand_in_their_text_in_order():
    rng = random.Random(1)
    pieces = [
        "http://",
        "www.",
        "a",
        ".com",
        ".",
        "/",
        "(",
        ")",
        " ",
        "頁",
        "は",
        "?",
        "@",
        "_",
        ",",
    ]
    texts = ["".join(rng.choices(pieces, k=20)) for _ in range(3000)]
    lists = un.arrow.find_urls(texts).to_pylist()
    assert sum(map(len, lists)) > 500
    for text, links in zip(texts, lists, strict=True):
        at = 0
        for link in links:
            at = text.index(link, at) + len(link)
            assert link.count("(") == link.count(")")
            assert link[-1] not in ".,?( "
