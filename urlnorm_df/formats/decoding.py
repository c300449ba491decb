"""Bytes to text: UTF-8, or what a BOM or the user says. No guess is safe on URLs."""

import codecs
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from urlnorm_df.errors import FormatError
from urlnorm_df.formats.model import ReadOptions

BLOCK_BYTES = 1 << 22
# A longer line or quoted cell is taken for a broken file, before it fills the memory.
LONGEST_ROW = 1 << 26
# What `allow_broken_bytes` puts for them.
BROKEN = "\ufffd"

_BOMS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
# Stands for bytes that do not decode, so that the lines above them can be counted.
_UNDECODED = "\udfff"
codecs.register_error("urlnorm.mark", lambda error: (_UNDECODED, error.end))
# UTF-16 and ISO-2022-JP can pass for UTF-8, but for these.
_NOT_PLAIN = ("\0", "\x1b$")


def decoded(stream: BinaryIO, options: ReadOptions) -> Iterator[str]:
    """Pieces of text with no BOM, none of which ends inside a CRLF."""
    data, line, held = stream.read(BLOCK_BYTES), 1, ""
    marked = (name for name, boms in _BOMS.items() if data.startswith(boms))
    encoding = next(marked, options.encoding or "utf-8")
    faults = (_UNDECODED, *(() if options.encoding else _NOT_PLAIN))
    decoder = codecs.getincrementaldecoder(encoding)("urlnorm.mark")
    text = decoder.decode(data, not data).lstrip("\ufeff")
    while True:
        for fault in (fault for fault in faults if fault in text):
            if not options.allow_broken_bytes:
                raise _undecoded(line + count_lines(text[: text.index(fault)]), encoding, fault)
            text = text.replace(fault, BROKEN)
        text, held = (text[:-1], text[-1]) if data and text.endswith(("\r", "\x1b")) else (text, "")
        line += count_lines(text)
        yield text
        if not data:
            return
        data = stream.read(BLOCK_BYTES)
        text = held + decoder.decode(data, not data)


def _undecoded(line: int, encoding: str, fault: str) -> FormatError:
    cause = "" if fault == _UNDECODED else f"holds {fault!r}, so it "
    return FormatError(
        f"line {line:,}: the text {cause}is not valid {encoding.upper()}. Save it as UTF-8, "
        "or for an input give --encoding: Excel saves cp932 in Japan and cp1252 in the West. "
        "If only a few bytes are broken, give --allow-broken-bytes"
    )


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


def lines_of(block: str) -> list[str]:
    return block.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def count_lines(text: str) -> int:
    return text.count("\n") + ("\r" in text and text.count("\r") - text.count("\r\n"))
