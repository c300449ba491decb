"""The objects of a JSON file, one a line or in one array, each with the text that it had."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from urlnorm_df.errors import FormatError
from urlnorm_df.formats.decoding import LONGEST_ROW, count_lines, decoded, lines_of, whole_lines
from urlnorm_df.formats.model import ReadOptions

Block = tuple[list[str], list[dict[str, Any]]]

_read_value = json.JSONDecoder().raw_decode
_NEXT_MARK = re.compile(r"[^\s\x1a]")
# No JSON string holds a line break.
_LINE_BREAK = re.compile(r"[\r\n]\s*")
# The marks that may follow each mark of an array. `{` stands for a whole object.
_FOLLOWERS = {"": "[", "[": "{]", "{": ",]", ",": "{", "]": ""}


def read_records(file: BinaryIO, options: ReadOptions, notes: list[str]) -> Iterator[Block]:
    pieces, head = decoded(file, options), ""
    while (
        not head.strip() and len(head) < LONGEST_ROW and (piece := next(pieces, None)) is not None
    ):
        head += piece
    if head.lstrip().startswith("[") and not options.skip_lines:
        notes.append("a JSON array")
        return _from_array(chain([head], pieces))
    return _from_lines(whole_lines(chain([head], pieces)), options.skip_lines or 0)


def _from_lines(blocks: Iterable[str], skipped: int) -> Iterator[Block]:
    number = 0
    for block in blocks:
        lines, records = [], []
        for line in lines_of(block):
            number += 1
            if number > skipped and (line := line.strip()):
                lines.append(line)
                records.append(_parse(line, number))
        yield lines, records


def _parse(line: str, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is too deep or large"
        raise FormatError(f"line {number:,}: not one JSON object a line ({cause})") from None
    if not isinstance(record, dict):
        raise FormatError(f"line {number:,}: not one JSON object a line")
    return record


def _from_array(pieces: Iterable[str]) -> Iterator[Block]:
    """The array may be one line, and larger than memory."""
    text, line, last = "", 1, ""

    def broken(place: int, cause: str) -> FormatError:
        number = line + count_lines(text[:place])
        return FormatError(f"line {number:,}: not a JSON array of objects ({cause})")

    for piece in chain(pieces, [None]):
        text, done, lines, records = text + (piece or ""), 0, [], []
        while mark := _NEXT_MARK.search(text, done):
            start, end = mark.span()
            if mark[0] not in _FOLLOWERS[last]:
                raise broken(start, f"unexpected {mark[0]!r}")
            if mark[0] == "{":
                try:
                    record, end = _read_value(text, start)
                except json.JSONDecodeError as error:
                    if piece is not None and len(text) - start <= LONGEST_ROW:
                        break  # The next piece may have the rest of it.
                    raise broken(error.pos, error.msg) from None
                except (ValueError, RecursionError):
                    raise broken(start, "it is too deep or large") from None
                lines.append(_LINE_BREAK.sub("", text[start:end]))
                records.append(record)
            done, last = end, mark[0]
        done = mark.start() if mark else len(text)
        text, line = text[done:], line + count_lines(text[:done])
        yield lines, records
    if last != "]":
        raise broken(0, "it is never closed")
