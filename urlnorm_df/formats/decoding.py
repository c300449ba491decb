"""Bytes to text, in the encoding that is given or else the one that chardet guesses."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice
from typing import BinaryIO

from urlnorm_df.errors import FormatError

BLOCK_BYTES = 1 << 22
# A longer line or quoted cell is taken for a broken file, before it fills the memory.
LONGEST_ROW = 1 << 26

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp932", "euc_jp", "iso2022_jp", "cp1250", "cp1251", "cp1252", "cp949", "big5", "gb18030"),
)
_WITH_BOM = {"utf-8-sig": "UTF-8", "utf-16": "UTF-16", "utf-32": "UTF-32"}
_NAMES = {
    "cp932": "Shift_JIS (cp932)",
    **{f"cp{page}": f"Windows-{page}" for page in (1250, 1251, 1252)},
    "euc_jis_2004": "EUC-JP",
    "iso2022_jp_2": "ISO-2022-JP",
    "big5hkscs": "Big5",
}
# More guess no better, and are likelier to hold a broken byte that spoils the guess.
_SAMPLE_PIECES = 20
_CELL = re.compile(rb'[^\t,;/=?&"]+')
_GUESS = "which is a guess: if it is wrong, give --encoding"
# Stands for bytes that do not decode, so that the lines above them can be counted.
_UNDECODED = "\udfff"
codecs.register_error("urlnorm.mark", lambda error: (_UNDECODED, error.end))


def decoded(stream: BinaryIO, given: str | None, notes: list[str]) -> Iterator[str]:
    """Pieces of text with no BOM, none of which ends inside a CRLF."""
    encoding, line, held, at_start = given, 1, "", True
    decoder = codecs.getincrementaldecoder(encoding or "ascii")("urlnorm.mark")
    while True:
        data = stream.read(BLOCK_BYTES)
        if encoding is None and not _is_plain(data):
            data += stream.read(BLOCK_BYTES)  # What tells may start at a block's very end.
            encoding = _guess(data, notes)
            decoder = codecs.getincrementaldecoder(encoding)("urlnorm.mark")
        text = held + decoder.decode(data, not data)
        if at_start and text:
            text, at_start = text.lstrip("\ufeff"), False
        faults = {_UNDECODED: f"the text is not valid {_name(encoding or '')}"}
        faults |= {} if given else {"\0": "a NUL byte, so this is not plain text"}
        for mark, cause in faults.items():
            if (place := text.find(mark)) >= 0:
                line += count_lines(text[:place])
                remedy = "mend the file, or name one with --encoding"
                raise FormatError(f"line {line:,}: {cause}; {remedy}")
        text, held = (text[:-1], "\r") if data and text.endswith("\r") else (text, "")
        line += count_lines(text)
        yield text
        if not data:
            return


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """The text in blocks that end at the end of a line, with their line ends as they were."""
    rest, line = "", 1
    for piece in pieces:
        if end := max(piece.rfind("\n"), piece.rfind("\r")) + 1:
            yield rest + piece[:end]
            rest, line = "", line + count_lines(piece)
        rest += piece[end:]
        if len(rest) > LONGEST_ROW:
            raise FormatError(f"line {line:,}: a line is longer than 64 MiB")
    if rest := rest.removesuffix("\x1a"):  # DOS ends a file with this.
        yield rest


def count_lines(text: str) -> int:
    return text.count("\n") + ("\r" in text and text.count("\r") - text.count("\r\n"))


def guesses(notes: Iterable[str]) -> list[str]:
    """The notes that even a quiet run must show, since a wrong guess gives wrong keys."""
    return [note for note in notes if note.endswith(_GUESS)]


def _is_plain(data: bytes) -> bool:
    """Whether the bytes mean the same in all of the encodings."""
    return data.isascii() and b"\0" not in data and b"\x1b" not in data


def _guess(data: bytes, notes: list[str]) -> str:
    import chardet  # Slow to load, and ASCII does without it.

    found = chardet.detect(
        _sample(data), include_encodings=_ENCODINGS, compat_names=False, no_match_encoding=None
    )
    encoding = found["encoding"] or "utf-8"
    if encoding in _WITH_BOM:
        notes.append(f"{_name(encoding)} with a BOM")
    elif encoding != "utf-8":
        notes.append(f"read as {_name(encoding)}, {_GUESS}")
    return encoding.removesuffix("-sig")


def _sample(data: bytes) -> bytes:
    """What tells. chardet overlooks it among much plain text, and is misled by what repeats."""
    if b"\0" in data:  # UTF-16 has no plain text.
        return data
    if data.isascii():  # ISO-2022-JP spells its letters with the delimiters too.
        escaped = (line for line in data.splitlines(keepends=True) if not _is_plain(line))
        return b"".join(islice(escaped, _SAMPLE_PIECES))
    lines = list(islice(filterfalse(bytes.isascii, data.splitlines()), _SAMPLE_PIECES))
    cells = filterfalse(bytes.isascii, (cell[0] for line in lines for cell in _CELL.finditer(line)))
    sample = b"\n".join([*dict.fromkeys(islice(cells, _SAMPLE_PIECES)), b""])
    # A lone sign, such as a currency's, is not taken for text without its line.
    return sample if len(sample) > 4 else sample + lines[0] + b"\n"


def _name(encoding: str) -> str:
    return (_NAMES | _WITH_BOM).get(encoding, encoding.upper())
