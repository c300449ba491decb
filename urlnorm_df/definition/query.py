"""Queries as lists of decoded pairs."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from urlnorm_df.syntax import escapes

# What is left of `&amp;` when HTML was not unescaped, perhaps many times over.
_LEADING_AMPS = re.compile(rb"\A(?>amp;)++")


class Pair(NamedTuple):
    name: bytes
    value: bytes

    def __str__(self) -> str:
        return f"{escapes.encode_form(self.name)}={escapes.encode_form(self.value)}"


def read_pair(piece: bytes, parser: str) -> Pair | None:
    """The pair in one piece between `&`s, or None if the parser skips the piece."""
    if parser != "go":
        piece = _LEADING_AMPS.sub(b"", piece)
    elif b";" in piece or escapes.has_bad_escape(piece):
        return None
    name, _, value = piece.partition(b"=")
    return Pair(escapes.decode_form(name), escapes.decode_form(value)) if piece else None


def read_pairs(query: bytes, parser: str) -> list[Pair]:
    return [pair for piece in query.split(b"&") if (pair := read_pair(piece, parser))]


def first_value(pairs: Sequence[Pair], name: bytes) -> bytes | None:
    return next((pair.value for pair in pairs if pair.name == name), None)


def without_names(query: bytes, names: frozenset[bytes], parser: str) -> bytes:
    """The pieces that hold a pair with some other name, as they came."""
    pieces = ((piece, read_pair(piece, parser)) for piece in query.split(b"&"))
    return b"&".join(piece for piece, pair in pieces if pair and pair.name not in names)


def write_sorted(pairs: Iterable[Pair]) -> str:
    """Sort by name alone: the order of one name's values can matter to a page."""
    return "&".join(map(str, sorted(pairs, key=lambda pair: pair.name)))
