"""Write batches as CSV, TSV or JSON Lines, in UTF-8.

Polars has writers for them, but hangs in a forked child. pyarrow's quotes every cell of text.
"""

import base64
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.formats.json_text import encode, spliced, with_field
from urlnorm_df.formats.model import VERBATIM
from urlnorm_df.formats.retyping import TEXT_TYPES, retyped
from urlnorm_df.kernel.layouts import pack

_FORMULA = r"^(?:[\s\v\x85\pZ]*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^(?:-|[+-]?\p{Nd}+(?:[.,]\p{Nd}+)*(?:[eE][+-]?\p{Nd}+)?%?)$"
# In JSON. The backslash is first, since the other escapes hold one.
_ESCAPED = ["\\", '"', *map(chr, range(32))]
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


def delimited_chunks(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], delimiter: str, excel: bool
) -> Iterator[bytes]:
    header = [pack([name.encode()], pa.large_string()) for name in schema.names]
    opening = b"\xef\xbb\xbf" * excel + _delimited(header, delimiter, excel)
    for batch in batches:
        yield opening + _delimited(batch.columns, delimiter, excel)
        opening = b""
    yield opening


def _delimited(columns: Sequence[pa.Array], delimiter: str, excel: bool) -> bytes:
    texts = map(as_text, columns)
    # Only a row of one cell needs quotes around an empty one.
    cells = [
        _quoted(_without_formulas(text) if excel else text, delimiter, len(columns) == 1)
        for text in texts
    ]
    parts = [part for cell in cells for part in (cell, delimiter)][:-1]
    return _bytes_of(_joined(*parts, "\r\n" if excel else "\n")) if cells else b""


def _quoted(cells: pa.Array, delimiter: str, if_empty: bool) -> pa.Array:
    data = _bytes_of(cells)
    signs = [re.escape(char) for char in f'"\r\n{delimiter}' if char.encode() in data]
    if if_empty:
        cells, signs = cells.fill_null(_scalar("")), [*signs, "^$"]
    if not signs:
        return cells
    needs_quotes = pc.match_substring_regex(cells, "|".join(signs))
    doubled = pc.replace_substring(cells.filter(needs_quotes), '"', '""')
    return pc.replace_with_mask(cells, needs_quotes, _joined('"', doubled, '"'))


def _without_formulas(cells: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    if not is_formula.true_count:
        return cells
    is_harmless = pc.match_substring_regex(cells, _HARMLESS)
    return pc.if_else(pc.and_not(is_formula, is_harmless), _joined("'", cells), cells)


def _joined(*parts: pa.Array | str) -> pa.Array:
    """Row by row, with nothing for a null."""
    texts = [_scalar(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*texts, null_handling="replace")


def _scalar(text: str) -> pa.Scalar:
    return pack([text.encode()], pa.large_string())[0]  # pa.scalar would import pandas.


def _bytes_of(texts: pa.Array) -> bytes:
    """All the values of large strings, end to end."""
    _, offsets, data = texts.buffers()
    if not (len(texts) and data):
        return b""
    ends = memoryview(offsets)[8 * texts.offset :][: 8 * (len(texts) + 1)].cast("q")
    return bytes(data[ends[0] : ends[-1]].to_pybytes())


def as_text(column: pa.Array) -> pa.Array:
    """Any column as large strings: nested values as JSON, and bytes that are not UTF-8 escaped."""
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    if column.type in _BYTES or column.type in TEXT_TYPES:
        data = column.cast(pa.large_binary())
        try:
            return data.cast(pa.large_string())
        except pa.ArrowInvalid:
            values = [
                value and value.decode(errors="backslashreplace") for value in data.to_pylist()
            ]
            return pa.array(values, pa.large_string())
    if pa.types.is_timestamp(column.type) or pa.types.is_date32(column.type):
        return _dates_as_text(column)
    is_simple = pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)
    if pa.types.is_null(column.type) or (is_simple and not pa.types.is_interval(column.type)):
        return pc.cast(column, pa.large_string())
    texts = [v if v is None or isinstance(v, str) else encode(v) for v in _plain_values(column)]
    return pa.array(texts, pa.large_string())


def _dates_as_text(column: pa.Array) -> pa.Array:
    """DuckDB and PostgreSQL store an infinite date as the largest count of its unit."""
    counts = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    largest, texts = (1 << column.type.bit_width - 1) - 1, column.cast(pa.large_string())
    texts = pc.if_else(pc.equal(counts, largest), "infinity", texts)
    return pc.if_else(pc.less_equal(counts, -largest), "-infinity", texts)


def jsonl_chunks(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Lines that were read verbatim are kept, but for the fields that were set since."""
    if VERBATIM not in schema.names:
        for batch in batches:
            yield "\n".join([*_json_lines(batch), ""]).encode()
        return
    place = schema.names.index(VERBATIM)
    were_set = [name.decode() for name in schema.field(place).metadata or {}]
    replaced = [name for name in schema.names[:place] if name in were_set]
    for batch in batches:
        lines = batch.column(place).to_pylist()
        for name in replaced:
            lines = list(map(partial(with_field, name), lines, _json_values(batch[name])))
        if added := schema.names[place + 1 :]:
            lines = list(map(spliced, lines, _json_lines(batch.select(added))))
        yield "\n".join([*lines, ""]).encode()


def _json_lines(batch: pa.RecordBatch) -> list[str]:
    names, columns = batch.schema.names, batch.columns
    if all(column.type in TEXT_TYPES or pa.types.is_integer(column.type) for column in columns):
        parts: list[pa.Array | str] = []
        for name, column in zip(names, columns, strict=True):
            parts += [f"{',' if parts else '{'}{encode(name)}:", _json_texts(column)]
        return list(_joined(*parts, "}").to_pylist()) if parts else []
    rows = zip(*map(_json_values, columns), strict=True)
    return [encode(dict(zip(names, row, strict=True))) for row in rows]


def _json_texts(column: pa.Array) -> pa.Array:
    """Text or integers, each as JSON."""
    texts = as_text(column)
    if column.type in TEXT_TYPES:
        data = _bytes_of(texts)
        for char in _ESCAPED:
            if char.encode() in data:
                texts = pc.replace_substring(texts, char, encode(char)[1:-1])
        texts = _joined('"', texts, '"')
    return pc.if_else(column.is_valid(), texts, _scalar("null")) if column.null_count else texts


def _json_values(column: pa.Array) -> list[object]:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return list(column.to_pylist())
    if pa.types.is_float32(kind):  # Widened directly, 0.1 would be 0.10000000149011612.
        column = as_text(column).cast(pa.float64())
    if pa.types.is_floating(kind) or pa.types.is_nested(kind):
        return _plain_values(column)
    return list(as_text(column).to_pylist())


def _plain_values(column: pa.Array) -> list[object]:
    return list(map(_plain, _with_times_as_text(column).to_pylist()))


def _with_times_as_text(column: pa.Array) -> pa.Array:
    """Python's own times hold neither nanoseconds nor years past 9999."""
    kind = retyped(pa.field("", column.type), _times_as_text).type
    if kind == column.type:
        return column
    if not kind.num_fields:
        return as_text(column)
    if pa.types.is_struct(kind):
        fields = [_with_times_as_text(column.field(place)) for place in range(kind.num_fields)]
        mask = column.is_null() if column.null_count else None  # A map's entries may have none.
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=mask)
    buffers, items = column.buffers()[: kind.num_buffers], _with_times_as_text(column.values)
    return pa.Array.from_buffers(kind, len(column), buffers, -1, column.offset, [items])


def _times_as_text(kind: pa.DataType) -> pa.DataType:
    is_time = pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    return pa.large_string() if is_time else kind


def _plain(value: object) -> object:
    """A value as JSON can hold it."""
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and math.isfinite(value):
        return value
    return value if value is None or isinstance(value, int | str) else str(value)
