"""Percent escapes. Decoding gives bytes, because an escape need not be UTF-8."""

import binascii
import re
from urllib.parse import quote_from_bytes, unquote_to_bytes

from urlnorm_df.syntax import chars

_BAD_ESCAPE = re.compile(rb"%(?![0-9A-Fa-f]{2})")
_ESCAPE_OR_UNSAFE = re.compile(f"%[0-9A-Fa-f]{{2}}|{chars.none_of(chars.PATH)}")
_PATH_DATA = chars.PATH.replace("/", "").replace(";", "")
_ESCAPE_OR_RUN = re.compile("%..|[A-Za-z0-9]++")
_WORD = re.compile("[A-Z]++|[A-Za-z][a-z]*+(?>[A-Z][a-z]{2,})*+")
_BASE64 = re.compile(rb"[A-Za-z0-9+/]*+")
_TO_STANDARD_BASE64 = bytes.maketrans(b"-_ ", b"+/+")
_ASCII = "".join(map(chr, range(128)))
_ESCAPED_BYTES_AS_REPLACEMENT = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")


def decode(text: str | bytes) -> bytes:
    """Turn each `%XX` into its byte; any other `%` stays."""
    return unquote_to_bytes(text)


def encode(data: bytes, kept: str) -> str:
    """Write every byte that is neither unreserved nor in `kept` as upper-case `%XX`."""
    return quote_from_bytes(data, kept)


def has_bad_escape(text: bytes) -> bool:
    return _BAD_ESCAPE.search(text) is not None


def decode_form(text: bytes) -> bytes:
    """Decode a query's name or value, where `+` is a space."""
    return decode(text.replace(b"+", b" "))


def encode_form(data: bytes) -> str:
    """Write a query's name or value as keys do."""
    return encode(data, " ").replace(" ", "+")


def canonical_path(path: str) -> str:
    """Give a path its one spelling. An escaped `/` or `;` is data, so it stays escaped."""
    return _ESCAPE_OR_UNSAFE.sub(lambda found: encode(decode(found[0]), _PATH_DATA), path)


def lower_letters(text: str) -> str:
    """Lower the letters of canonical text, but not the hex digits of its escapes."""
    plain, *escaped = text.split("%")
    return "%".join([plain.lower(), *(part[:2] + part[2:].lower() for part in escaped)])


def lower_words(text: str) -> str:
    """Lower the words of canonical text, such as `Tea`, `USA` and `iPhone`, but no `aB3x`."""

    def lowered(run: re.Match[str]) -> str:
        return run[0].lower() if _WORD.fullmatch(run[0]) else run[0]

    return _ESCAPE_OR_RUN.sub(lowered, text)


def decode_base64(text: bytes) -> bytes | None:
    """Either alphabet, with or without padding, where a space is a `+`. None for other text."""
    digits = text.rstrip(b"=").translate(_TO_STANDARD_BASE64)
    if len(digits) % 4 == 1 or not _BASE64.fullmatch(digits):
        return None
    return binascii.a2b_base64(digits + b"==")


def text_or_escapes(data: bytes) -> str:
    """The text that `data` spells or, if it is not UTF-8, every byte above 127 as `%XX`."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return encode(data, _ASCII)


def text_or_replacements(data: bytes) -> str:
    """Decode as Go does: U+FFFD for each bad byte, where Python gives one for a bad run."""
    return data.decode(errors="surrogateescape").translate(_ESCAPED_BYTES_AS_REPLACEMENT)
