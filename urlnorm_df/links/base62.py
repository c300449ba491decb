"""Ids as codes and back: base 62, least significant digit first. Each id has exactly one code."""

import string
from functools import partial
from typing import Any, overload

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.errors import redact
from urlnorm_df.links.columns import (
    MAX_ID,
    apply,
    as_array,
    first_refused,
    read_ids,
    read_strings,
    valid_text,
)

DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase
BASE = len(DIGITS)
MAX_CODE_LENGTH = 11
# The shape of every code, of either scheme.
CODE_PATTERN = f"[0-9a-zA-Z]{{1,{MAX_CODE_LENGTH}}}"

# No final 0 but in `0` itself. An eleventh digit past `a` is too large, and might wrap past 2^64.
_ID_CODE = r"\A(?:0|[0-9a-zA-Z]{0,9}[1-9a-zA-Z]|[0-9a-zA-Z]{10}[1-9a])\z"
_DIGIT_TEXT = pa.array(list(DIGITS), pa.large_string())
_DIGIT_BYTES = pa.array(list(DIGITS), pa.binary(1))


@overload
def encode_id(column: str | pl.Expr, *, strict: bool = False) -> pl.Expr: ...
@overload
def encode_id(column: pl.Series, *, strict: bool = False) -> pl.Series: ...
@overload
def encode_id(column: object, *, strict: bool = False) -> Any: ...
def encode_id(column: object, *, strict: bool = False) -> Any:
    """The code of each id. An id outside 0 to 2^63 - 1 gives null, or with `strict` ValueError.

    A column name or an expression gives an expression, a Series gives a Series, and an Arrow
    column or a list gives an Arrow array.

    >>> encode_id([0, 62, 10_000_000_000, -1, None]).to_pylist()
    ['0', '01', 'AOYKUa', None, None]
    """
    return apply(partial(_encode, strict=strict), column, read_ids, pl.String(), may_fail=strict)


@overload
def decode_id(column: str | pl.Expr, *, strict: bool = False) -> pl.Expr: ...
@overload
def decode_id(column: pl.Series, *, strict: bool = False) -> pl.Series: ...
@overload
def decode_id(column: object, *, strict: bool = False) -> Any: ...
def decode_id(column: object, *, strict: bool = False) -> Any:
    """The Int64 id of each code. Any other text gives null, or with `strict` ValueError.

    It takes and gives the same kinds of column as `encode_id`.

    >>> frame = pl.DataFrame({"code": ["AOYKUa", "01", "10", "符号", None]})
    >>> frame.select(decode_id("code")).to_series().to_list()
    [10000000000, 62, None, None, None]
    """
    return apply(partial(_decode, strict=strict), column, read_strings, pl.Int64(), may_fail=strict)


def _encode(given: pl.Series, strict: bool) -> pa.Array:
    ids = _unless_negative(as_array(given.cast(pl.Int64, strict=False)))
    if strict and (row := first_refused(given, ids)) is not None:
        raise ValueError(f"no code for the id {given[row]}: ids run from 0 to {MAX_ID:,}")

    places: list[pa.Array] = []
    while not places or pc.max(ids).as_py():
        rest = pc.divide(ids, BASE)
        places.append(_DIGIT_TEXT.take(pc.subtract(ids, pc.multiply(rest, BASE))))
        ids = rest
    padded = pc.binary_join_element_wise(*places, pa.scalar("", pa.large_string()))
    return pc.ascii_rpad(pc.ascii_rtrim(padded, "0"), 1, "0")


def _decode(given: pl.Series, strict: bool) -> pa.Array:
    text = valid_text(given)
    codes = pc.if_else(pc.match_substring_regex(text, _ID_CODE), text, None)
    width = pc.max(pc.binary_length(codes)).as_py() or 1
    padded = pc.ascii_rpad(codes, width, "0").cast(pa.binary(width))

    total = pa.scalar(0, pa.int64())
    for place in reversed(range(width)):
        digit = pc.index_in(pc.binary_slice(padded, place, place + 1), _DIGIT_BYTES)
        total = pc.add(pc.multiply(total, BASE), digit)
    ids = _unless_negative(total)  # A total past MAX_ID has wrapped.

    if strict and (row := first_refused(given, ids)) is not None:
        code = given.cast(pl.Binary)[row]
        raise ValueError(f"no id for the code '{redact(code)}': {_fault(code)}")
    return ids


def _unless_negative(ids: pa.Array) -> pa.Array:
    return pc.if_else(pc.less(ids, 0), None, ids)


def _fault(code: bytes) -> str:
    if not code:
        return "it is empty"
    if not code.isalnum():
        return "it has a character outside 0-9, a-z and A-Z"
    if code.endswith(b"0"):
        return "it ends in a needless 0"
    return f"it is past the largest id, {MAX_ID:,}"
