"""Change a JSON object as text, so that the rest of it stays as it was written."""

import json
import re
from collections.abc import Iterator

from urlnorm_df.formats.json.reading import text_of

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_read_value = json.JSONDecoder().raw_decode
_PUNCTUATION = re.compile(r"[\s,:]*")


def spliced(record: str, added: str) -> str:
    """The fields of two objects in one."""
    opening = record[:-1].rstrip()
    return added if opening == "{" else f"{opening},{added[1:]}"


def with_field(name: str, record: str, value: object) -> str:
    """The record with one field's value changed or added, unless it already reads as that."""
    places = [(start, end) for key, start, end in _members(record) if key == name]
    if not places:
        return record if value is None else spliced(record, encode({name: value}))
    start, end = places[-1]  # Of two with one name, readers take the last.
    if text_of(json.loads(record[start:end])).decode(errors="backslashreplace") == value:
        return record
    return record[:start] + encode(value) + record[end:]


def _members(record: str) -> Iterator[tuple[str, int, int]]:
    """The name of each field of a JSON object, and where its value starts and ends."""

    def past_punctuation(position: int) -> int:
        gap = _PUNCTUATION.match(record, position)
        return gap.end() if gap else position

    end = 1
    while record[start := past_punctuation(end)] != "}":
        name, end = _read_value(record, start)
        start = past_punctuation(end)
        _, end = _read_value(record, start)
        yield name, start, end
