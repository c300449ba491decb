"""Whatever holds a column of URLs, as a list of Arrow arrays."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from urlnorm_df.kernel.layouts import LAYOUTS, pack


def as_chunks(
    values: object, *, also: Callable[[pa.DataType], bool] = lambda _: False
) -> list[pa.Array]:
    """Arrays of text, of nulls, or dictionaries of either. TypeError for anything else.

    `also` tells which other types of Arrow column to let through.
    """
    # Whoever holds a Hugging Face column has imported its module, so there is no need to.
    if isinstance(values, getattr(sys.modules.get("datasets.arrow_dataset"), "Column", ())):
        values = _from_dataset(values)
    if isinstance(values, list | tuple):
        return [_pack_list(values)]
    if isinstance(values, pa.Array | pa.ChunkedArray):
        column = values
    elif hasattr(values, "__arrow_c_stream__"):
        column = pa.chunked_array(values)
    elif hasattr(values, "__arrow_c_array__"):
        column = pa.array(values)
    else:
        hint = "; use first_normalize_url for one URL" if isinstance(values, str) else ""
        name = f"{type(values).__module__}.{type(values).__name__}".removeprefix("builtins.")
        raise TypeError(f"expected an Arrow column or a list of URLs, not {name}{hint}")

    if not (holds_text(column.type) or also(column.type)):
        is_frame = pa.types.is_struct(column.type) and column is not values
        hint = f"; pass one column of the {type(values).__name__}" if is_frame else ""
        raise TypeError(f"expected a column of strings, not one of {column.type}{hint}")
    return [column] if isinstance(column, pa.Array) else column.chunks


def holds_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind.id in LAYOUTS or pa.types.is_null(kind)


def cast_text(chunk: pa.Array, kind: pa.DataType) -> pa.Array:
    """`chunk.cast(kind)`, also for a dictionary of views, which pyarrow cannot cast."""
    if pa.types.is_dictionary(chunk.type):
        return chunk.dictionary.cast(kind).take(chunk.indices)
    return chunk.cast(kind)


def as_bytes(value: object) -> bytes | None:
    """A lone surrogate is kept, as bytes that are not UTF-8, so that its row gets that reason."""
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass")
    if value is None or isinstance(value, bytes):
        return value
    raise TypeError(f"expected a URL as a str, or None, not {type(value).__name__}")


def _pack_list(values: Sequence[object]) -> pa.Array:
    return pack(list(map(as_bytes, values)), pa.large_binary())


def _from_dataset(column: Any) -> object:
    """Its Arrow column, unless it is a struct's field or a transform makes its values."""
    dataset = column.source
    if hasattr(dataset, "with_format") and dataset.format["type"] != "custom":
        return dataset.with_format("arrow")[column.column_name]
    return list(column[:])
