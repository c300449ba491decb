"""Queries as lists of decoded pairs."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from urlnorm_df.syntax import chars, escapes

# What is left of `&amp;` when HTML was not unescaped, perhaps many times over.
_LEADING_AMPS = re.compile(rb"\A(?>amp;)++")

# A `;` that starts another parameter.
SEMICOLON = re.compile(rf";(?={chars.one_of(chars.UNRESERVED)}++=)".encode())

_NAME_WITH_VALUE = re.compile(rb"(?<![^&])[^&=]++(?==(?!(=|%3[Dd])?(&|\Z)))")
_ESCAPED_CAPITAL = re.compile(rb"(?i)%(4[1-9A-F]|5[0-9A])")
_PIECE_START = re.compile(rb"(?>amp;|\?)*+")
_JOIN = re.compile(rf"\?++(?:{chars.one_of(chars.UNRESERVED)}++(=))?|/|%2[Ff]".encode())


class Pair(NamedTuple):
    name: bytes
    value: bytes

    def __str__(self) -> str:
        return f"{escapes.encode_form(self.name)}={escapes.encode_form(self.value)}"


def without_leading_amps(piece: bytes) -> bytes:
    return _LEADING_AMPS.sub(b"", piece)


def read_pair(piece: bytes, parser: str) -> Pair | None:
    """The pair in one piece between `&`s, or None if the parser skips the piece."""
    if parser != "go":
        piece = without_leading_amps(piece)
    elif b";" in piece or escapes.has_bad_escape(piece):
        return None
    name, _, value = piece.partition(b"=")
    return Pair(escapes.decode_form(name), escapes.decode_form(value)) if piece else None


def read_pairs(query: bytes, parser: str) -> list[Pair]:
    return [pair for piece in query.split(b"&") if (pair := read_pair(piece, parser))]


def mend(query: bytes) -> bytes:
    """The query with `&` for each `?` that was meant as one."""
    return b"&".join(map(_mend_piece, query.split(b"&"))) if b"?" in query else query


def _mend_piece(piece: bytes) -> bytes:
    start = _PIECE_START.match(piece).end()  # type: ignore[union-attr]
    mended = bytearray(piece[:start].replace(b"?", b"&") + piece[start:])
    for found in _JOIN.finditer(piece, start):
        if not found[0].startswith(b"?"):
            break  # The value is a path or a URL, and any query after it is its own.
        if found[1]:
            mended[found.start() : found.end()] = found[0].replace(b"?", b"&")
    return bytes(mended)


def lower_names(query: bytes) -> bytes:
    """Only names that have a value: any other piece may be an id, or base64."""

    def lowered(name: re.Match[bytes]) -> bytes:
        letters = _ESCAPED_CAPITAL.sub(lambda found: b"%%%x" % (int(found[1], 16) + 32), name[0])
        return name[0] if b"eyJ" in name[0] else letters.lower()

    return _NAME_WITH_VALUE.sub(lowered, query)


def first_value(pairs: Sequence[Pair], name: bytes) -> bytes | None:
    return next((pair.value for pair in pairs if pair.name == name), None)


def first_as_written(query: bytes, name: bytes) -> bytes:
    """The value that `first_value` gives, before it was decoded. It must be there."""
    pieces = (
        p for p in query.split(b"&") if (pair := read_pair(p, "browser")) and pair.name == name
    )
    return next(pieces).partition(b"=")[2]


def without_names(query: bytes, names: frozenset[bytes], parser: str) -> bytes:
    """The pieces that hold a pair with some other name, as they came."""
    pieces = ((piece, read_pair(piece, parser)) for piece in query.split(b"&"))
    return b"&".join(piece for piece, pair in pieces if pair and pair.name not in names)


def write_sorted(pairs: Iterable[Pair]) -> str:
    """Sort by name alone: the order of one name's values can matter to a page."""
    return "&".join(map(str, sorted(pairs, key=lambda pair: pair.name)))
