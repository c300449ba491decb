"""Read JSON Lines in two passes, so that a field or a type which comes late is not lost."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa

from urlnorm_df.formats.decoding import text_blocks
from urlnorm_df.formats.model import VERBATIM, FormatError, ReadOptions, Source

_DEEPEST = 32
_MOST_FIELDS = 10_000
_SURROGATE = re.compile("[\\ud800-\\udfff]")
_SCALARS = {str: pa.large_string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


@dataclass
class _Shape:
    """Every kind of value that was seen at one place in the records."""

    kinds: set[type] = field(default_factory=set)
    fields: dict[str, "_Shape"] = field(default_factory=dict)
    items: "_Shape | None" = None
    largest: int = 0

    def add(self, value: Any, depth: int = 0) -> None:
        if value is None:
            return
        kind = type(value)
        self.kinds.add(kind if depth < _DEEPEST else object)
        if kind is str and not value.isascii() and _SURROGATE.search(value):
            self.kinds.add(bytes)
        elif kind is int:
            self.largest = max(self.largest, value if value >= 0 else ~value)
        elif kind is dict and depth < _DEEPEST and len(self.fields) <= _MOST_FIELDS:
            for name, inner in value.items():
                if name not in self.fields:
                    self.fields[name] = _Shape()
                self.fields[name].add(inner, depth + 1)
        elif kind is list and depth < _DEEPEST:
            self.items = self.items or _Shape()
            for inner in value:
                self.items.add(inner, depth + 1)

    def arrow_type(self) -> pa.DataType:
        """Text, where no other type can hold every value, and bytes where even text cannot."""
        if bytes in self.kinds:
            return pa.large_binary()
        if self.kinds == {dict} and 0 < len(self.fields) <= _MOST_FIELDS:
            return pa.struct([(name, shape.arrow_type()) for name, shape in self.fields.items()])
        if self.kinds == {list} and self.items:
            return pa.large_list(self.items.arrow_type())
        if self.kinds == {int, float} and self.largest < 1 << 53:
            return pa.float64()
        if len(self.kinds) == 1 and self.largest < 1 << 63:
            return _SCALARS.get(next(iter(self.kinds)), pa.large_string())
        return pa.large_string()


def read_jsonl(
    name: str, file: BinaryIO, options: ReadOptions, wanted: Sequence[str], verbatim: bool
) -> Source:
    notes: list[str] = []
    shape = _Shape()
    for _, records in _blocks(file, options, notes):
        for record in records:
            shape.add(record)
    if len(shape.fields) > _MOST_FIELDS:
        raise FormatError(f"the records have more than {_MOST_FIELDS:,} different fields")
    fields = [(name, inner.arrow_type()) for name, inner in shape.fields.items()]
    if not fields:
        fields = [(name, pa.large_string()) for name in wanted or ["url"]]
        notes.append("it is empty")
    schema = pa.schema(fields + [(VERBATIM, pa.large_string())] * verbatim)

    def batches() -> Iterator[pa.RecordBatch]:
        file.seek(0)
        for lines, records in _blocks(file, options, []):
            columns = [
                _column([record.get(key) for record in records], kind) for key, kind in fields
            ]
            columns += [_column(lines, pa.large_string())] if verbatim else []
            yield pa.RecordBatch.from_arrays(columns, schema=schema)

    return Source(name, "jsonl", schema, batches(), notes)


def _blocks(
    file: BinaryIO, options: ReadOptions, notes: list[str]
) -> Iterator[tuple[list[str], list[dict[str, Any]]]]:
    number = 0
    for block in text_blocks(file, options.encoding, notes):
        lines, records = [], []
        for line in block.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n"):
            number += 1
            if number > (options.skip_lines or 0) and (line := line.strip()):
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


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    try:
        if not pa.types.is_nested(kind):
            return pa.array(values, kind)
    except (pa.ArrowException, UnicodeError, OverflowError):
        pass
    return pa.array([_conform(value, kind) for value in values], kind)


def _conform(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {inner.name: _conform(value.get(inner.name), inner.type) for inner in kind}
    if pa.types.is_large_list(kind):
        return [_conform(item, kind.value_type) for item in value]
    return text_of(value) if kind in (pa.large_string(), pa.large_binary()) else value


def text_of(value: Any) -> bytes:
    """Any value as a column of text holds it."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # A lone surrogate stays, as bytes that are not UTF-8, so that its row gets that reason.
    return text.encode(errors="surrogatepass")
