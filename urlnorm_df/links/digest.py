"""Codes that follow from a URL's MD5, and so need no counter."""

import hashlib
import struct
from collections.abc import Iterator
from itertools import count
from typing import Any, overload

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.links.columns import apply, read_strings

ALPHABET = "abcdefghijklmnopqrstuvwxyz012345"

# Two characters for each ten bits, the lower five first.
_PAIRS = [low + high for high in ALPHABET for low in ALPHABET]
_FOUR_WORDS = struct.Struct(">4I")


@overload
def digest_codes(column: str | pl.Expr) -> pl.Expr: ...
@overload
def digest_codes(column: pl.Series) -> pl.Series: ...
@overload
def digest_codes(column: object) -> Any: ...
def digest_codes(column: object) -> Any:
    """A list of four six-character candidates for each URL, from the MD5 of its UTF-8 bytes.

    It takes and gives the same kinds of column as `encode_id`.

    >>> digest_codes(["https://example.com/", None]).to_pylist()
    [['1wtzcm', '5byt0z', 'sn4ar5', 'rrgu3e'], None]
    """
    return apply(_digest_codes, column, read_strings, pl.List(pl.String))


def candidates(url: str) -> Iterator[str]:
    """The URL's four codes, then those of `1:URL`, `2:URL` and so on, without end."""
    yield from _four_codes(url.encode())
    for attempt in count(1):
        yield from _four_codes(f"{attempt}:{url}".encode())


def first_candidate(url: str) -> str:
    return _code(_words(url.encode())[0])


def _four_codes(data: bytes) -> Iterator[str]:
    return map(_code, _words(data))


def _words(data: bytes) -> tuple[int, ...]:
    return _FOUR_WORDS.unpack(hashlib.md5(data, usedforsecurity=False).digest())


def _code(word: int) -> str:
    return _PAIRS[word & 1023] + _PAIRS[word >> 10 & 1023] + _PAIRS[word >> 20 & 1023]


def _digest_codes(urls: pl.Series) -> pa.Array:
    # Splitting a string column is faster than building a list column from Python lists.
    joined = [None if url is None else " ".join(_four_codes(url)) for url in urls.cast(pl.Binary)]
    return pc.split_pattern(pa.array(joined, pa.large_string()), " ")
