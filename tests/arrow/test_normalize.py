import pickle
import threading

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from benchmarks import adlog
from tests.support import agreed_keys

URLS = ["https://m.youtube.com/watch?v=1&cb=2", None, "-", "a.jp", "http://例え.jp/頁", ""]
N1URLS = [
    "http://www.youtube.com/watch/?v=1",
    None,
    None,
    "http://a.jp/",
    "http://xn--r8jz45g.jp/%E9%A0%81/",
    None,
]
ERRORS = [None, None, "not_a_url", None, None, "empty"]
TYPES = [
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.dictionary(pa.int8(), pa.string()),
]


@pytest.mark.parametrize("kind", TYPES, ids=str)
def test_every_type_whole_sliced_chunked_and_empty(kind):
    array = pa.array(URLS * 3, kind)
    chunked = pa.chunked_array([array[:4], array[4:4], array[4:]])
    for column, rows in [
        (array, slice(None)),
        (array[9:], slice(9, None)),
        (chunked[1:], slice(1, None)),
        (array[:0], slice(0)),
        (pa.chunked_array([], kind), slice(0)),
    ]:
        table = un.normalize(column, keys=["url_error", "n1url"])
        table.validate(full=True)
        assert table.schema.types == [pa.large_string()] * 2
        assert table.to_pydict() == {"url_error": (ERRORS * 3)[rows], "n1url": (N1URLS * 3)[rows]}


class ExportsAnArray:
    def __arrow_c_array__(self, requested_schema=None):
        return pa.array(URLS).__arrow_c_array__(requested_schema)


@pytest.mark.parametrize(
    "values",
    [URLS, tuple(URLS), pl.Series(URLS), pl.Series(URLS, dtype=pl.Categorical), ExportsAnArray()],
)
def test_lists_and_capsules(values):
    assert un.normalize(values)["n1url"].to_pylist() == N1URLS


@pytest.mark.parametrize("values", [pa.nulls(2), [None, None], pa.nulls(2).dictionary_encode()])
def test_nulls_give_nulls_and_no_error(values):
    table = un.normalize(values, keys=["n2url", "url_error"], strict=True)
    assert table.to_pydict() == {"n2url": [None, None], "url_error": [None, None]}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (pa.array([1]), "int64"),
        (pa.array([1.5]).dictionary_encode(), "double"),
        (pa.table({"url": URLS}), "one column of the Table"),
        (["a.jp", 1.5], "float"),
        ("http://a.jp", "not str"),
        ({"a.jp"}, "set"),
    ],
)
def test_other_types_are_named(values, named):
    with pytest.raises(TypeError, match=named):
        un.normalize(values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": ["n1ur"]}, "did you mean 'n1url'"),
        ({"keys": []}, "at least one"),
        ({"keys": ["curl", "curl"]}, "twice"),
        ({"threads": 0}, "at least 1"),
        ({"profile": "standrd"}, "did you mean 'standard'"),
    ],
)
def test_bad_options_are_refused_even_with_no_rows(options, message):
    with pytest.raises(ValueError, match=message):
        un.normalize([], **options)


@pytest.mark.parametrize("profile", ["standard", "momentum"])
def test_bad_text_and_the_size_limit(profile):
    longest = "http://a.jp/".ljust(65_536, "a")
    values = [
        b"http://a.jp/\xff",
        "http://a.jp/\ud800",
        b"http://a.jp/\xc0\xaf",
        longest + "a",
        longest,
    ]
    errors = [row["url_error"] for row in agreed_keys(values, profile)]
    assert errors == ["invalid_utf8"] * 3 + ["too_long", None]


def test_a_dictionary_in_chunks():
    array = pa.array(URLS * 1000).dictionary_encode()
    assert (
        un.normalize(pa.chunked_array([array[:7], array[7:]]))["n1url"].to_pylist() == N1URLS * 1000
    )


@pytest.mark.parametrize("encode", [lambda array: array, pa.Array.dictionary_encode])
def test_strict_names_the_first_bad_row(encode):
    array = encode(pa.array(["unused junk"] + ["a.jp"] * 70_000 + ["ftp://a.jp", "-"]))[1:]
    assert len(un.normalize(array[:9], strict=True)) == 9
    with pytest.raises(un.InvalidURLError, match=r"'ftp://a.jp' at index 70000.*scheme") as caught:
        un.normalize(array, strict=True, threads=2)
    assert pickle.loads(pickle.dumps(caught.value)).reason == "unsupported_scheme"


@pytest.mark.parametrize(
    "value",
    [
        "http://kim:hunter2@a b/",
        "http://kim:hunter2/x#y@a.jp/",
        "kim:hunter2@a.jp",
        "http://kim:hunter2" + "x" * 70_000 + "@a.jp",
        "ftp://a.jp/?u=ftp%3A%2F%2Fkim%3Ahunter2%40b.jp",
        "ftp://a.jp/?password=hunter2\x1b[2J",
    ],
    ids=range(6),
)
def test_strict_shows_no_password(value):
    for call in (
        lambda: un.normalize([value], strict=True),
        lambda: un.first_normalize_url(value, strict=True),
    ):
        with pytest.raises(un.InvalidURLError) as caught:
            call()
        message = str(caught.value)
        assert "hunter2" not in message + repr(caught.value)
        assert "***" in message
        assert message.isprintable()
        assert len(message) < 250


def test_threads_keep_the_order():
    urls = pa.array(adlog.urls(5000) * 14)
    assert un.normalize(urls, threads=2).equals(un.normalize(urls, threads=1))


def test_an_error_leaves_no_thread_behind():
    with pytest.raises(un.InvalidURLError) as caught:
        un.normalize(pa.array(["-"] * 100_000), strict=True, threads=2)
    assert caught.value.row == 0
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("urlnorm")]


def test_offsets_outside_the_data_are_refused():
    offsets = pa.array([0, 400, 4], pa.int32()).buffers()[1]
    array = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"a.jp")])
    with pytest.raises(ValueError, match="corrupt"):
        un.normalize(array)


@pytest.mark.slow
def test_more_than_two_gibibytes():
    url = "http://a.jp/".ljust(60_000, "a")
    urls = pa.repeat(pa.scalar(url, pa.large_string()), 37_000)
    keys = un.normalize(urls, keys="n1url", threads=1)["n1url"]
    assert keys.chunk(0).nbytes > 2**31
    assert keys.unique().to_pylist() == [url + "/"]
