"""Write batches as CSV, TSV or JSON Lines, in UTF-8."""

import base64
import json
import math
from collections.abc import Iterable, Iterator, Sequence

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.formats.jsonl import VERBATIM
from urlnorm_df.kernel.layouts import pack

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^(?:-|[+-]?\d+(?:[.,]\d+)*(?:[eE][+-]?\d+)?%?)$"
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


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
    frame = pl.DataFrame({str(i): pl.Series(as_text(column)) for i, column in enumerate(columns)})
    cell = pl.all()
    if excel:
        frame = frame.select(map(_without_formulas, frame.columns))
    # Polars quotes an empty cell but not a null. Only a row of one cell needs those quotes.
    frame = frame.select(cell.fill_null("") if frame.width == 1 else cell.replace("", None))
    ending = "\r\n" if excel else "\n"
    return frame.write_csv(
        include_header=False, separator=delimiter, line_terminator=ending
    ).encode()


def _without_formulas(name: str) -> pl.Expr:
    cell = pl.col(name)
    is_formula = cell.str.contains(_FORMULA) & ~cell.str.contains(_HARMLESS)
    return pl.when(is_formula).then(pl.lit("'") + cell).otherwise(cell).alias(name)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as large strings: nested values as JSON, and bytes that are not UTF-8 escaped."""
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    if column.type in _BYTES or column.type in _TEXT:
        data = column.cast(pa.large_binary())
        try:
            return data.cast(pa.large_string())
        except pa.ArrowInvalid:
            values = [
                value and value.decode(errors="backslashreplace") for value in data.to_pylist()
            ]
            return pa.array(values, pa.large_string())
    is_simple = pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)
    if pa.types.is_null(column.type) or (is_simple and not pa.types.is_interval(column.type)):
        return pc.cast(column, pa.large_string())
    values = [_plain(value) for value in column.to_pylist()]
    texts = [v if v is None or isinstance(v, str) else _encode(v) for v in values]
    return pa.array(texts, pa.large_string())


def jsonl_chunks(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Lines that were read verbatim are kept, and only the columns after them are added."""
    start = schema.names.index(VERBATIM) + 1 if VERBATIM in schema.names else 0
    names = schema.names[start:]
    for batch in batches:
        lines = _json_lines(names, batch.columns[start:])
        if start:
            lines = list(map(_spliced, batch.column(start - 1).to_pylist(), lines))
        yield "\n".join([*lines, ""]).encode()


def _json_lines(names: Sequence[str], columns: Sequence[pa.Array]) -> list[str]:
    if all(column.type in _TEXT or pa.types.is_integer(column.type) for column in columns):
        valid = [as_text(column) if column.type in _TEXT else column for column in columns]
        frame = pl.DataFrame(dict(zip(names, map(pl.Series, valid), strict=True)))
        return frame.write_ndjson().split("\n")[:-1]
    rows = zip(*map(_json_values, columns), strict=True)
    return [_encode(dict(zip(names, row, strict=True))) for row in rows]


def _spliced(record: str, added: str) -> str:
    opening = record[:-1].rstrip()
    return added if opening == "{" else f"{opening},{added[1:]}"


def _json_values(column: pa.Array) -> list[object]:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return list(column.to_pylist())
    if pa.types.is_floating(kind) or pa.types.is_nested(kind):
        return list(map(_plain, column.to_pylist()))
    return list(as_text(column).to_pylist())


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
