"""Ids as codes and back: base 62, least significant digit first. Each id has exactly one code."""

import string
from functools import partial
from typing import Any, overload

import polars as pl

from urlnorm_df.errors import redact
from urlnorm_df.links.columns import (
    MAX_ID,
    apply,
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

# No final 0 but in `0` itself. An eleventh digit past `a` is too large, and might wrap a UInt64.
_ID_CODE = r"\A(?:0|[0-9a-zA-Z]{0,9}[1-9a-zA-Z]|[0-9a-zA-Z]{10}[1-9a])\z"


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


def _encode(given: pl.Series, strict: bool) -> pl.Series:
    ids = given.cast(pl.Int64, strict=False)
    ids = ids.set(ids < 0, None)
    if strict and (row := first_refused(given, ids)) is not None:
        raise ValueError(f"no code for the id {given[row]}: ids run from 0 to {MAX_ID:,}")

    digits = pl.Series(list(DIGITS))
    places = [digits.gather(ids % BASE)]
    while ((ids := ids // BASE) > 0).any():
        places.append(digits.gather(ids % BASE).set(ids == 0, ""))
    return pl.select(pl.concat_str(map(pl.lit, places))).to_series()


def _decode(given: pl.Series, strict: bool) -> pl.Series:
    codes = valid_text(given)
    codes = codes.set(~codes.str.contains(_ID_CODE), None)
    values = {digit: value for value, digit in enumerate(DIGITS)} | {"": 0}

    total = pl.zeros(len(codes), pl.UInt64, eager=True)
    for place in reversed(range(MAX_CODE_LENGTH)):
        if place == 0 or (codes.str.len_bytes() > place).any():
            digit = codes.str.slice(place, 1)
            total = total * BASE + digit.replace_strict(values, return_dtype=pl.UInt64)
    ids = total.cast(pl.Int64, strict=False)

    if strict and (row := first_refused(given, ids)) is not None:
        code = given.cast(pl.Binary)[row]
        raise ValueError(f"no id for the code '{redact(code)}': {_fault(code)}")
    return ids


def _fault(code: bytes) -> str:
    if not code:
        return "it is empty"
    if not code.isalnum():
        return "it has a character outside 0-9, a-z and A-Z"
    if code.endswith(b"0"):
        return "it ends in a needless 0"
    return f"it is past the largest id, {MAX_ID:,}"
