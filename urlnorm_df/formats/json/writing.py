"""Write batches as JSON Lines, in UTF-8."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.formats.as_text import as_text, bytes_of, concatenated, plain_values, text_scalar
from urlnorm_df.formats.json.editing import encode, spliced, with_field
from urlnorm_df.formats.model import VERBATIM
from urlnorm_df.formats.retyping import TEXT_TYPES

# In JSON. The backslash is first, since the other escapes hold one.
_ESCAPED = ["\\", '"', *map(chr, range(32))]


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
        return list(concatenated(*parts, "}").to_pylist()) if parts else []
    rows = zip(*map(_json_values, columns), strict=True)
    return [encode(dict(zip(names, row, strict=True))) for row in rows]


def _json_texts(column: pa.Array) -> pa.Array:
    """Text or integers, each as JSON."""
    texts = as_text(column)
    if column.type in TEXT_TYPES:
        data = bytes_of(texts)
        for char in _ESCAPED:
            if char.encode() in data:
                texts = pc.replace_substring(texts, char, encode(char)[1:-1])
        texts = concatenated('"', texts, '"')
    return pc.if_else(column.is_valid(), texts, text_scalar("null")) if column.null_count else texts


def _json_values(column: pa.Array) -> list[object]:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return list(column.to_pylist())
    if pa.types.is_float32(kind):  # Widened directly, 0.1 would be 0.10000000149011612.
        column = as_text(column).cast(pa.float64())
    if pa.types.is_floating(kind) or pa.types.is_nested(kind):
        return plain_values(column)
    return list(as_text(column).to_pylist())
