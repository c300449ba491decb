"""Columns of any type as text, for the formats that hold nothing else."""

import base64
import math

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.formats.json.editing import encode
from urlnorm_df.formats.retyping import TEXT_TYPES, retyped
from urlnorm_df.kernel.layouts import pack

_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


def concatenated(*parts: pa.Array | str) -> pa.Array:
    """Row by row, with nothing for a null."""
    texts = [text_scalar(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*texts, null_handling="replace")


def text_scalar(text: str) -> pa.Scalar:
    return pack([text.encode()], pa.large_string())[0]  # pa.scalar would import pandas.


def bytes_of(texts: pa.Array) -> bytes:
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
    texts = [v if v is None or isinstance(v, str) else encode(v) for v in plain_values(column)]
    return pa.array(texts, pa.large_string())


def _dates_as_text(column: pa.Array) -> pa.Array:
    """DuckDB and PostgreSQL store an infinite date as the largest count of its unit."""
    counts = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    largest, texts = (1 << column.type.bit_width - 1) - 1, column.cast(pa.large_string())
    texts = pc.if_else(pc.equal(counts, largest), "infinity", texts)
    return pc.if_else(pc.less_equal(counts, -largest), "-infinity", texts)


def plain_values(column: pa.Array) -> list[object]:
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
