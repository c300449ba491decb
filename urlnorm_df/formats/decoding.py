"""Bytes to blocks of whole lines, in an encoding that is detected and then held to."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from urlnorm_df.formats.model import FormatError

BLOCK_BYTES = 1 << 22
# A longer line or quoted cell is taken for a broken file, before it fills the memory.
LONGEST_ROW = 1 << 26

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_NAMES = {"cp932": "Shift_JIS (cp932)", "cp1252": "Windows-1252"}
_HIGH = re.compile(rb"[\x80-\xff]")
# Kana, or a common kanji beside another two-byte character. Accented Latin text has neither.
_JAPANESE = re.compile(
    rb"\x82[\x9f-\xf1]|\x83[\x40-\x96]|\x81[\x40-\xfc]|[\x88-\x98][\x80-\xfc][\x81-\x9f\xe0-\xea]"
    rb"|[\x88-\x98][\x40-\x7e][\x88-\x98][\x80-\xfc]|[\x88-\x90\x95\x98][\x40-\xfc][\x88-\x98]"
    rb"|[\x88-\x98][\x40-\x7e][\x88-\x90\x98]"
    rb"|[\x88-\x98][\x81-\x90\x95\x98-\x9f]|[\xa6-\xdd]{2}[\xde\xdf][\xa6-\xaf\xb0-\xbf]"
)
_WESTERN = re.compile(
    rb"(?<![\x80-\xff])(?:[\x80\xa0-\xff](?![\x80-\xff])|[\xc0-\xff]{2}[A-Za-z])|[a-z]\x92[a-z]"
)
_NOT_WESTERN = re.compile(rb"[\x81\x8d\x8f\x90\x9d]|[\xa1-\xff]{4}|\x82[\x9f-\xf1]|(?:\x83.){2}")
# Accented letters, punctuation or kana in UTF-8, which Windows-1252 would garble without a word.
_SOME_UTF8 = re.compile(rb"\xc3[\x80-\xbf]|[\xe2\xe3][\x80-\x83][\x80-\xbf]")


def text_blocks(stream: BinaryIO, encoding: str | None, notes: list[str]) -> Iterator[str]:
    """Blocks that end at the end of a line, with their line ends as they were, and no BOM."""
    data = stream.read(BLOCK_BYTES)
    if marked := _marked_encoding(data, encoding):
        encoding = marked
        notes.append(marked.upper() + " with a BOM" * data.startswith(tuple(_MARKS)))
    decoder, rest, at_start = _Decoder(encoding, notes), "", True
    while True:
        text = rest + decoder.decode(data)
        if at_start and text:
            text, at_start = text.lstrip("\ufeff"), False
        if not data:
            break
        # A last CR may be half of a CRLF.
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        rest = text[end:]
        if len(rest) > LONGEST_ROW:
            raise FormatError(f"line {decoder.line:,}: a line is longer than 64 MiB")
        if end:
            yield text[:end]
        data = stream.read(BLOCK_BYTES)
    if text := text.removesuffix("\x1a"):  # DOS ends a file with this.
        yield text


def count_lines(text: str) -> int:
    return text.count("\n") + ("\r" in text and text.count("\r") - text.count("\r\n"))


def _marked_encoding(head: bytes, given: str | None) -> str | None:
    if given:
        return None
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[:4096:2], head[1:4096:2]
    for zeros, others, encoding in (odd, even, "utf-16-le"), (even, odd, "utf-16-be"):
        if zeros.count(0) > len(zeros) / 4 + others.count(0):
            return encoding
    return None


class _Decoder:
    """With no encoding given, the first bytes past ASCII decide, however late they come."""

    def __init__(self, encoding: str | None, notes: list[str]) -> None:
        self.encoding, self.notes, self.line = encoding, notes, 1
        self._guessed = encoding is None
        self._decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        self._held, self._after_cr = b"", False

    def decode(self, data: bytes) -> str:
        """Empty `data` marks the end."""
        last = not data
        if self._guessed:
            data = self._whole_lines(data)
            self._judge(data)
        try:
            text = self._decoder.decode(data, last) if self._decoder else data.decode("ascii")
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding or "ascii", "replace")
            raise self._broken(before, f"the text is not valid {self._name}") from None
        except UnicodeError as error:
            raise self._broken("", str(error)) from None
        if "\0" in text and self._guessed:
            raise self._broken(text[: text.index("\0")], "a NUL byte, so this is not plain text")
        self.line += count_lines(text) - (self._after_cr and text.startswith("\n"))
        self._after_cr = text.endswith("\r")
        return text

    @property
    def _name(self) -> str:
        return _NAMES.get(self.encoding or "", (self.encoding or "").upper())

    def _whole_lines(self, data: bytes) -> bytes:
        joined = self._held + data
        end = max(joined.rfind(b"\n"), joined.rfind(b"\r")) + 1
        if not data or len(joined) > LONGEST_ROW:
            end = len(joined)
        self._held = joined[end:]
        return joined[:end]

    def _judge(self, data: bytes) -> None:
        """Choose the encoding if that is still to do, and check that no line belies it."""
        if self.encoding == "utf-8" or data.isascii():
            return
        if self.encoding is None:
            self.encoding = self._guess(data)
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
            if self.encoding == "utf-8":
                return
            self.notes.append(self._name)
        for number, line in enumerate(data.splitlines()):
            if not line.isascii() and (other := _other_encoding(line, self.encoding)):
                cause = f"the encoding changes from {self._name} to {other}"
                raise self._broken("\n" * number, cause)

    def _guess(self, data: bytes) -> str:
        if _decodes(data, "utf-8"):
            return "utf-8"
        lines = [line for line in data.splitlines() if not line.isascii()][:1000]
        if _decodes(lines[0], "utf-8"):
            return "utf-8"
        # The earliest line that tells decides, so that a later change is reported where it is.
        for line in lines:
            shift_jis = _decodes(line, "cp932")
            if shift_jis and _JAPANESE.search(line):
                return "cp932"
            if _NOT_WESTERN.search(line):
                continue
            if not shift_jis or _WESTERN.search(line):
                return "cp1252"
        before = data[: data.index(lines[0])].decode("ascii")
        raise self._broken(before, "the text is not UTF-8, and its encoding is not clear")

    def _broken(self, before: str, cause: str) -> FormatError:
        line = self.line + count_lines(before) - (self._after_cr and before.startswith("\n"))
        return FormatError(f"line {line:,}: {cause}; mend the file, or name one with --encoding")


def _other_encoding(line: bytes, encoding: str) -> str | None:
    if _decodes(line, "utf-8") or (encoding == "cp1252" and _SOME_UTF8.search(line)):
        return "UTF-8"
    if encoding == "cp1252" and _NOT_WESTERN.search(line):
        return "another"
    if encoding == "cp932" and re.search(rb"[a-z][\xe0-\xfc][a-z]", line):
        return None if len(_HIGH.findall(line)) > len(_WESTERN.findall(line)) else "Windows-1252"
    return None


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
