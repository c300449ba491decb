import hashlib
import pickle
import string

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import run_python
from urlnorm_df.links import decode_id, digest_codes, encode_id

DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase
MAX_ID = 2**63 - 1
EXAMPLE_CODES = ["1wtzcm", "5byt0z", "sn4ar5", "rrgu3e"]


def by_hand(number):
    rest, digit = divmod(number, 62)
    return DIGITS[digit] + (by_hand(rest) if rest else "")


def test_known_codes():
    ids = [0, 61, 62, 10_000_000_000, 62**5, 62**6 - 1, 62**6, MAX_ID, None]
    codes = ["0", "Z", "01", "AOYKUa", "000001", "ZZZZZZ", "0000001", "7M85y0N8lZa", None]
    assert encode_id(ids, strict=True).to_pylist() == codes
    assert decode_id(codes, strict=True).to_pylist() == ids


@given(st.lists(st.integers(0, MAX_ID) | st.integers(0, 5000)))
def test_ids_go_there_and_back(ids):
    codes = encode_id(pa.array(ids, pa.int64()))
    assert codes.to_pylist() == [by_hand(number) for number in ids]
    assert decode_id(codes).to_pylist() == ids


@given(st.lists(st.text("019abZ", max_size=13)))
def test_only_the_one_code_of_an_id_decodes(codes):
    values = [sum(DIGITS.index(c) * 62**place for place, c in enumerate(code)) for code in codes]
    expected = [
        value if value <= MAX_ID and by_hand(value) == code else None
        for value, code in zip(values, codes, strict=True)
    ]
    assert decode_id(codes).to_pylist() == expected


@pytest.mark.parametrize(
    "ids",
    [[1, -1], [1, 2**63], [1, 10**50], pa.array([1, 2**64 - 1], pa.uint64()), pl.Series([1, -5])],
)
def test_ids_out_of_range(ids):
    assert pl.Series(encode_id(ids)).to_list() == ["1", None]
    with pytest.raises(ValueError, match="ids run from 0"):
        encode_id(ids, strict=True)


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("", "empty"),
        ("a-b", "character outside"),
        ("a\n", "character outside"),
        ("１", "character outside"),
        ("\ud800", "character outside"),
        ("10", "needless 0"),
        ("00", "needless 0"),
        (by_hand(MAX_ID + 1), "past the largest id"),
        (by_hand(2**64 + 1), "past the largest id"),
        ("z" * 5000, "past the largest id"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_bad_codes(code, fault):
    assert decode_id(["1", code]).to_pylist() == [1, None]
    with pytest.raises(ValueError, match=fault):
        decode_id(["1", code], strict=True)


def test_expressions_stream_and_pickle():
    plan = pl.LazyFrame({"id": pl.Series([100, None, -1], dtype=pl.Int8)}).with_columns(
        code=encode_id("id"), back=decode_id(encode_id(pl.col("id")))
    )
    frame = pickle.loads(pickle.dumps(plan)).collect(engine="streaming")
    assert frame.rows() == [(100, "C1", 100), (None, None, None), (-1, None, None)]
    assert frame.schema == plan.collect_schema()


@pytest.mark.parametrize(
    "codes",
    [
        pa.array(["x", "01", None]).slice(1),
        pa.array(["01", None], pa.string_view()),
        pa.array([b"01", None]),
        pa.array(["01", None]).dictionary_encode(),
        pa.chunked_array([["01"], [], [None]], pa.large_string()),
    ],
)
def test_arrow_layouts(codes):
    assert decode_id(codes) == pa.array([62, None])


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (encode_id, pa.large_string()),
        (decode_id, pa.int64()),
        (digest_codes, pa.large_list(pa.large_string())),
    ],
)
def test_empty_and_null_columns(function, kind):
    assert function([]) == pa.array([], kind)
    assert function(pa.chunked_array([], pa.null())) == pa.array([], kind)
    assert function(pa.nulls(2)) == pa.nulls(2, kind)
    assert function(pl.Series("a", [None])).to_frame().to_dicts() == [{"a": None}]


@pytest.mark.parametrize(
    ("function", "column"),
    [
        (encode_id, 62),
        (encode_id, [True]),
        (encode_id, pa.array([1.0])),
        (encode_id, pl.Series(["1"])),
        (decode_id, pa.array([1])),
        (digest_codes, pl.Series([1])),
    ],
)
def test_wrong_types(function, column):
    with pytest.raises(TypeError, match="expected"):
        function(column)


def test_known_digest():
    frame = pl.DataFrame({"url": ["https://example.com/", None]})
    assert frame.select(digest_codes("url"))["url"].to_list() == [EXAMPLE_CODES, None]


@given(st.text())
def test_digest_follows_its_definition(url):
    digits = hashlib.md5(url.encode()).hexdigest()
    words = [int(digits[start : start + 8], 16) & 0x3FFFFFFF for start in range(0, 32, 8)]
    alphabet = string.ascii_lowercase + "012345"
    expected = ["".join(alphabet[word >> 5 * n & 31] for n in range(6)) for word in words]
    assert digest_codes([url]).to_pylist() == [expected]


@pytest.mark.slow
def test_imports_stay_apart():
    code = """
import sys, urlnorm_df
print("urlnorm_df.links" in sys.modules)
import urlnorm_df.links
print({"starlette", "uvicorn", "cachetools"} & set(sys.modules))
"""
    assert run_python(code).stdout == "False\nset()\n"
