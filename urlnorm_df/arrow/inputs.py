"""Whatever holds a column of URLs, as a list of Arrow arrays."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from urlnorm_df.arrow.lists import is_list, item_type, like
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
        return [_pack_list(values, may_nest=also(pa.list_(pa.string())))]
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
    if isinstance(column, pa.Array):
        return [column]
    # Without a chunk, nothing would say that its keys are lists.
    return column.chunks or [pa.nulls(0, column.type)] * is_list(column.type)


def holds_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind.id in LAYOUTS or pa.types.is_null(kind)


def holds_texts(kind: pa.DataType) -> bool:
    """Whether it is a list of text. Keys are made of those too."""
    return is_list(kind) and holds_text(item_type(kind))


def as_strings(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Large strings, in which a value that is not UTF-8 is empty."""

    def checked(chunk: pa.Array) -> pa.Array:
        raw = cast_text(chunk, pa.large_binary())
        try:
            return raw.cast(pa.large_string())
        except pa.ArrowInvalid:
            return pack(list(map(_if_utf8, raw.to_pylist())), pa.large_string())

    return pa.chunked_array(map(checked, chunks), pa.large_string())


def _if_utf8(value: bytes | None) -> bytes | None:
    return value if not value or value.decode(errors="ignore").encode() == value else b""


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


def _pack_list(values: Sequence[Any], may_nest: bool) -> pa.Array:
    first = next((value for value in values if value is not None), None)
    if may_nest and _is_sequence(first):
        for value in values:
            if not (value is None or _is_sequence(value)):
                raise TypeError(f"expected a list in every row, not {type(value).__name__}")
        sizes = (None if value is None else [None] * len(value) for value in values)
        items = [None if _is_gap(i) else i for value in values if value is not None for i in value]
        return like(pa.array(sizes, pa.large_list(pa.null())), _pack_list(items, may_nest))
    return pack(list(map(as_bytes, values)), pa.large_binary())


def _is_gap(item: object) -> bool:
    """pandas leaves its own kinds of missing value in lists."""
    is_nan = isinstance(item, float) and math.isnan(item)
    return is_nan or item is getattr(sys.modules.get("pandas"), "NA", None)


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _from_dataset(column: Any) -> object:
    """Its Arrow column, unless it is a struct's field or a transform makes its values."""
    dataset = column.source
    if hasattr(dataset, "with_format") and dataset.format["type"] != "custom":
        return dataset.with_format("arrow")[column.column_name]
    return list(column[:])
