"""Read JSON objects in two passes, so that a field or a type which comes late is not lost."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa

from urlnorm_df.errors import FormatError
from urlnorm_df.formats.batching import BATCH_CELLS
from urlnorm_df.formats.json.records import read_records
from urlnorm_df.formats.model import VERBATIM, ReadOptions, Source
from urlnorm_df.formats.parquet import MOST_CHUNKS

_DEEPEST = 32
_MOST_FIELDS = 10_000
# An object that would make more columns than this, nearly all null, is being used as a map.
_MOST_SPARSE_COLUMNS = 1000
_SURROGATE = re.compile("[\\ud800-\\udfff]")
_SCALARS = {str: pa.large_string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


@dataclass
class _Shape:
    """Every kind of value that was seen at one place in the records."""

    kinds: set[type] = field(default_factory=set)
    fields: dict[str, "_Shape"] = field(default_factory=dict)
    items: "_Shape | None" = None
    largest: int = 0
    count: int = 0

    def add(self, value: Any, depth: int = 0) -> None:
        self.count += 1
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

    def cells(self, slots: int) -> int:
        """How many values and nulls its columns take, for so many of itself."""
        if self.kinds == {list} and self.items:
            return slots + self.items.cells(self.items.count)
        inner = self.fields.values() if self.kinds == {dict} else []
        return sum(shape.cells(slots) for shape in inner) or slots

    def values(self) -> int:
        inner = [*self.fields.values(), *filter(None, [self.items])]
        return sum(shape.values() for shape in inner) or self.count

    def find_maps(self, path: str, wanted: Sequence[str], notes: list[str], most: int) -> int:
        """Have the maps in it read as text, unless a field is wanted. Returns its columns."""
        if object in self.kinds:
            return 1
        inner = {f"{path}.{name}": shape for name, shape in self.fields.items()}
        inner |= {path: self.items} if self.items else {}
        columns = sum(shape.find_maps(name, wanted, notes, most) for name, shape in inner.items())
        filled = sum(shape.count for shape in self.fields.values())
        is_map = columns > most and 10 * filled < self.count * len(self.fields)
        if is_map and not any(name.startswith(f"{path}.") for name in wanted):
            self.kinds.add(object)
            notes.append(f"{path!r} has too many different keys for columns, and is JSON text")
        return max(columns, 1) if self.kinds in ({dict}, {list}) else 1

    def expect(self, path: Sequence[str], name: str, notes: list[str]) -> None:
        """Lists that are all empty may still be asked for their structs' fields."""
        if list in self.kinds and len(self.kinds) > 1 and not path:
            notes.append(f"{name!r} mixes lists with other values, so it is read as JSON text")
        elif self.items:
            inner = self.items
            for field_name in () if inner.kinds else path:
                inner.kinds.add(dict)
                inner = inner.fields.setdefault(field_name, _Shape())
            self.items.expect(path, name, notes)
        elif path and path[0] in self.fields:
            self.fields[path[0]].expect(path[1:], name, notes)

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
    for _, records in read_records(file, options, notes):
        for record in records:
            shape.add(record)
    if len(shape.fields) > _MOST_FIELDS:
        raise FormatError(f"the records have more than {_MOST_FIELDS:,} different fields")
    for path in wanted or ["url"]:
        shape.expect(path.split("."), path, notes)
    # Many small maps may be as bad as a large one.
    for most in _MOST_SPARSE_COLUMNS, 10:
        width = sum(s.find_maps(key, wanted, notes, most) for key, s in shape.fields.items())
        cells = shape.cells(shape.count)
        is_sparse = width > _MOST_SPARSE_COLUMNS and 10 * shape.values() < cells
        if not (is_too_wide := is_sparse and width * cells > MOST_CHUNKS * BATCH_CELLS):
            break
    fields = [(name, inner.arrow_type()) for name, inner in shape.fields.items()]
    if not fields:
        fields = [(name, pa.large_string()) for name in wanted or ["url"]]
        notes.append("it is empty")
    schema = pa.schema(fields + [(VERBATIM, pa.large_string())] * verbatim)
    step = max(BATCH_CELLS * shape.count // max(cells, 1), 1)

    def batches() -> Iterator[pa.RecordBatch]:
        file.seek(0)
        for lines, records in read_records(file, options, []):
            for start in range(0, len(records), step):
                some = records[start : start + step]
                present = set[str]().union(*some)
                columns = [
                    _column([row.get(key) for row in some], kind)
                    if key in present
                    else pa.nulls(len(some), kind)
                    for key, kind in fields
                ]
                if verbatim:
                    columns.append(_column(lines[start : start + step], pa.large_string()))
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    return Source(name, "jsonl", schema, batches(), notes, too_wide_for_parquet=is_too_wide)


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
        return {name: _conform(inner, kind.field(name).type) for name, inner in value.items()}
    if pa.types.is_large_list(kind):
        return [_conform(item, kind.value_type) for item in value]
    return text_of(value) if kind in (pa.large_string(), pa.large_binary()) else value


def text_of(value: Any) -> bytes:
    """Any value as a column of text holds it."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # A lone surrogate stays, as bytes that are not UTF-8, so that its row gets that reason.
    return text.encode(errors="surrogatepass")
