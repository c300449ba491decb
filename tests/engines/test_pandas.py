from importlib import import_module, reload

import pyarrow as pa
import pytest

import urlnorm_df as un

NAN = float("nan")


def listed(series):
    return pa.array(series).to_pylist()


@pytest.mark.parametrize(
    "dtype",
    [object, "str", "string[python]", "string[pyarrow]", "large_string[pyarrow]", "category"],
)
def test_every_text_type_keeps_its_index(pd, dtype):
    index = pd.Index([9, 9, 2, 0], name="row")
    urls = pd.Series(["例え.jp/a", None, "-", "例え.jp/b"], index=index, dtype=dtype)
    keys = urls.urlnorm.n2url()
    assert listed(keys) == ["http://xn--r8jz45g.jp", None, None, "http://xn--r8jz45g.jp"]
    assert keys.name == "n2url"
    assert keys.dtype == pd.Series(["text"]).dtype
    for keyed in [keys, urls.urlnorm.keys(), un.with_keys(urls.to_frame("url"), "url")]:
        pd.testing.assert_index_equal(keyed.index, index)


@pytest.mark.parametrize("dtype", [float, object, "str", "category", "Int64"])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_column_with_no_values_gets_missing_keys(pd, dtype, rows):
    keyed = un.with_keys(pd.DataFrame({"url": pd.Series([NAN] * rows, dtype=dtype)}), "url")
    assert listed(keyed["n1url"]) == [None] * rows


@pytest.mark.parametrize("odd", [b"a.jp/\xff", "a.jp/\udcff"])
def test_an_object_column_may_mix_bytes_bad_text_and_gaps(pd, odd):
    urls = pd.Series([odd, b"a.jp", None, NAN, pd.NA, pd.NaT], dtype=object)
    keyed = urls.urlnorm.keys(keys=["n2url", "url_error"])
    assert listed(keyed["n2url"]) == [None, "http://a.jp", *[None] * 4]
    assert listed(keyed["url_error"]) == ["invalid_utf8", *[None] * 5]


@pytest.mark.parametrize(
    ("values", "dtype"), [([1], int), ([1.5, NAN], float), (["a.jp", 1], object), ([1], "category")]
)
def test_values_that_are_not_text_are_refused(pd, values, dtype):
    with pytest.raises(TypeError, match=r"expected a .*(int|double)"):
        pd.Series(values, dtype=dtype).urlnorm.n1url()


def test_with_keys_leaves_the_frame_as_it_was(pd):
    index = pd.MultiIndex.from_tuples([("b", 1), ("b", 1)])
    frame = pd.DataFrame({"url": ["a.jp/x", "b.jp"], 0: [1, 2]}, index=index)
    before = frame.copy()
    keyed = un.with_keys(frame, "url", keys="n2url", prefix="ref_")
    pd.testing.assert_frame_equal(keyed, before.assign(ref_n2url=["http://a.jp", "http://b.jp"]))
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(ValueError, match="already a column 'ref_n2url'"):
        un.with_keys(keyed, "url", prefix="ref_")
    with pytest.raises(ValueError, match="did you mean 'url'"):
        un.with_keys(frame, "URL")


def test_strict_gives_the_position(pd):
    with pytest.raises(un.InvalidURLError, match="'-' at index 1"):
        pd.Series(["a.jp", "-"], index=[5, 6], dtype="category").urlnorm.n1url(strict=True)


def test_the_accessor_can_be_registered_twice(pd):
    reload(import_module("urlnorm_df.engines.pandas"))
    assert listed(pd.Series(["a.jp"]).urlnorm.n1url()) == ["http://a.jp/"]


def test_a_column_with_no_keys_has_the_type_of_text(pd):
    types = {pd.Series([url]).urlnorm.n1url().dtype for url in ("-", "a.jp")}
    assert len(types) == 1
