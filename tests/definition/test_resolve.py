import json
import random

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import SHARED, needs_reference_data
from tests.support.awkward_urls import awkward_url
from urlnorm_df import kernel
from urlnorm_df.arrow import as_chunks, resolving
from urlnorm_df.arrow.inputs import as_bytes
from urlnorm_df.definition.resolving import resolve as by_definition
from urlnorm_df.kernel import interpreted

RULES = resolving.resolve_task(None).rules
PAGE = "https://example.com/a/b/?q#f"
CASES = [
    ("/a?b=1", "example.com", "http://example.com/a?b=1"),
    ("../c", PAGE, "https://example.com/a/c"),
    ("c/./d e?'#`", PAGE, "https://example.com/a/b/c/d%20e?%27#%60"),
    ("?", PAGE, "https://example.com/a/b/?"),
    ("#", PAGE, "https://example.com/a/b/?q#"),
    (" /頁\n", " 例え.JP\t", "http://xn--r8jz45g.jp/%E9%A0%81"),
    ("c", "example.com/a/b", "http://example.com/a/c"),
    ("/a", "//example.com", "http://example.com/a"),
    ("/a", "localhost:8080", "http://localhost:8080/a"),
    ("/a", "example.com.:80", "http://example.com./a"),
    ("/a", "[::1]:81", "http://[::1]:81/a"),
    ("c", "ftp://kim@example.com/a/b", "ftp://kim@example.com/a/c"),
    # Two slashes lead to another host on a page, but not in a request.
    ("//favicon.ico", PAGE, "https://favicon.ico/"),
    ("//favicon.ico", "example.com", "http://example.com//favicon.ico"),
    ("/\\a.jp", "example.com.", "http://example.com.//a.jp"),
    # On a bare host, a value is a path, a request line, a URL, or nothing.
    ("?a", "example.com", "http://example.com/?a"),
    ("www.a.jp/b", "example.com", "http://www.a.jp/b"),
    ("a.jp:81", "example.com", "http://a.jp:81/"),
    *[(junk, "example.com", None) for junk in ("(not set)", "Total", "index.html", "./a", "#a")],
    ('/caf\\xC3\\xa9?q=\\"\\\\x41', "example.com", "http://example.com/caf%C3%a9?q=%22%5Cx41"),
    ("/\\xC3\\xA9", PAGE, "https://example.com/%C3%A9"),
    ("GET /a?b HTTP/1.1", "example.com", "http://example.com/a?b"),
    ("POST //a b HTTP/2", PAGE, "https://example.com//a%20b"),
    ("GET http://a.jp/b HTTP/1.0", None, "http://a.jp/b"),
    ("OPTIONS * HTTP/1.0", "example.com", None),
    ("CONNECT a.jp:443 HTTP/1.1", "example.com", None),
    # A log's junk is no host.
    *[("/a", junk, None) for junk in ("N/A", "null", "200", "1.5", "12:30", "_", "(none)", "a.")],
    ("/a", "10.0.0.1", "http://10.0.0.1/a"),
    ("/a", "web01:80", "http://web01/a"),
    ("/a", "http://web01", "http://web01/a"),
    # An absolute value needs no base.
    ("HTTP://A.jp", PAGE, "http://a.jp/"),
    ("http://a.jp/", None, "http://a.jp/"),
    ("mailto:kim@a.jp", "not a host", "mailto:kim@a.jp"),
    *[(missing, PAGE, None) for missing in (None, "", " \u3000", "-", " - ")],
    *[("/a", base, None) for base in (None, "", "-", "/b", "./b", "not a host", "about:blank")],
    ("http://[", PAGE, None),
    ("/" + "a" * 65_536, PAGE, None),
    ("//" + "é" * 600, PAGE, None),
]


def agreed(values, bases):
    column = un.arrow.resolve(values, base=bases)
    column.validate(full=True)
    for value, base, found in zip(values, bases, column.to_pylist(), strict=True):
        expected = by_definition(as_bytes(value) or b"", as_bytes(base) or b"", RULES)
        assert found == expected, (value, base)
    return column.to_pylist()


def test_cases():
    values, bases, expected = map(list, zip(*CASES, strict=True))
    assert agreed(values, bases) == expected
    frame = pl.DataFrame({"path": values, "host": bases})
    for dtype in pl.String, pl.Categorical, pl.Binary:
        found = frame.cast(dtype).select(un.resolve("path", base=pl.col("host")))
        assert found["resolved_url"].to_list() == expected


def test_one_base_for_every_row():
    values = ["/a", "//b", None, "mailto:c", b"/\xff"]
    expected = ["http://a.jp/a", "http://a.jp//b", None, "mailto:c", None]
    assert un.arrow.resolve(values, base="a.jp").to_pylist() == expected
    frame = pl.DataFrame({"path": values[:4]})
    assert frame.select(pl.col("path").urlnorm.resolve(base="a.jp"))[:, 0].to_list() == expected[:4]


@pytest.mark.filterwarnings("ignore:urlnorm_df's compiled kernel")
@pytest.mark.parametrize("base", [None, b"a.jp"])
def test_without_the_kernel(base):
    [array] = as_chunks(["/0", "/1", "-", None, "/1"])
    if base is None:
        [array] = resolving.paired([array], as_chunks(["x.jp", "a.jp", "a.jp", "a.jp", "a.jp"]))
    [found] = interpreted.run(array[1:], resolving.resolve_task(base)).columns
    assert found.to_pylist() == ["http://a.jp/1", None, None, "http://a.jp/1"]


def test_columns_of_any_layout_stay_in_step():
    rows = range(40_000)
    paths, hosts = pa.array(f"/{n}" for n in rows), pa.array(f"h{n % 7}.jp" for n in rows)
    expected = [f"http://h{n % 7}.jp/{n}" for n in rows]
    chunked = pa.chunked_array([paths[:5], paths[5:5], paths[5:]])
    for bases in hosts.dictionary_encode(), hosts.cast(pa.string_view()):
        found = un.arrow.resolve(chunked[3:], base=bases[3:], threads=2)
        assert found.to_pylist() == expected[3:]
    assert un.arrow.resolve(["/a", "ws:b"], base=pa.nulls(2)).to_pylist() == [None, "ws://b/"]
    assert un.arrow.resolve([], base=[]).type == pa.large_string()


@pytest.mark.parametrize(
    ("base", "error", "message"),
    [
        ("host", ValueError, "looks like a column's name"),
        ("/a", ValueError, "a URL or a host, not '/a'"),
        ("about:blank", ValueError, "a URL or a host"),
        ("", ValueError, "a URL or a host"),
        (None, TypeError, "base must be"),
    ],
)
def test_a_wrong_base_raises(base, error, message):
    for resolve, values in (un.resolve, "path"), (un.arrow.resolve, ["/a"]):
        with pytest.raises(error, match=message):
            resolve(values, base=base)


def test_bases_must_be_as_many_as_values():
    with pytest.raises(ValueError, match="2 values but 1 bases"):
        un.arrow.resolve(["/a", "/b"], base=["a.jp"])


def test_the_kernel_agrees_with_the_definition():
    rng = random.Random(7)
    pieces = [*"/\\?#.:@ \t\0é-[|^'", "..", "%2e", "a", "a.jp", "80", "http:", "C|", "\u3000"]
    pieces += ["GET /", " HTTP/1.1", " HTTP/2", "\\x41", "1", "10.0.0.1"]

    def text():
        if rng.random() < 0.1:
            return rng.choice(["GET ", "GET /", "CONNECT /", "get /"]) + text() + " HTTP/1.1"
        if rng.random() < 0.4:
            return "".join(rng.choices(pieces, k=rng.randrange(6)))
        url = awkward_url(rng)
        return rng.choice([url, url.partition("//")[2], url[rng.randrange(len(url) + 1) :]])

    bases = [base for _ in range(4000) for base in [text()] * 2]
    assert len(set(agreed([text() for _ in bases], bases))) > 2000


def test_the_longest_value_on_the_longest_base():
    base = "http://a.jp/" + "é" * 32_000 + "/"
    expected = "http://a.jp/" + "%C3%A9" * 32_000 + "/"
    assert agreed(["#", "<" * 65_536] * 12, [base] * 24)[-2:] == [
        expected + "#",
        expected + "%3C" * 65_536,
    ]


def test_ordinary_rows_are_not_deferred():
    values = ["/a?b=1", "/頁 1", "GET /c HTTP/1.1", "?e", "//a.jp/f", "https://a.jp/", "-"]
    links = [*values, "../c", "c.html#d"]
    for base, column in ("example.com", values), ("10.0.0.1:8080", values), (PAGE, links):
        assert kernel.run(pa.array(column), resolving.resolve_task(base.encode())).deferred == 0


@needs_reference_data
def test_url_standard_cases():
    cases = [
        case
        for case in json.loads((SHARED / "cases/whatwg-urltestdata.json").read_bytes())
        if isinstance(case, dict) and (case["base"] or "").startswith(("http:", "https:"))
    ]
    assert len(cases) > 150
    found = agreed([case["input"] for case in cases], [case["base"] for case in cases])
    assert found == [case.get("href") if case["input"].strip() else None for case in cases]
