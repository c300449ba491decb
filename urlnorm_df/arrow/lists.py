"""Columns of lists, which are worked on item by item. A list may hold lists."""

import pyarrow as pa

_KINDS = (
    pa.types.is_list,
    pa.types.is_large_list,
    pa.types.is_fixed_size_list,
    pa.types.is_list_view,
    pa.types.is_large_list_view,
)


def is_list(kind: pa.DataType) -> bool:
    return any(test(kind) for test in _KINDS)


def item_type(kind: pa.DataType) -> pa.DataType:
    return item_type(kind.value_type) if is_list(kind) else kind


def type_like(kind: pa.DataType, items: pa.DataType) -> pa.DataType:
    return pa.large_list(type_like(kind.value_type, items)) if is_list(kind) else items


def items_of(column: pa.Array) -> pa.Array:
    """All of them, in order. Any other column is its own items."""
    return items_of(column.flatten()) if is_list(column.type) else column


def like(column: pa.Array, items: pa.Array) -> pa.Array:
    """One for each of the column's items, in lists such as it has."""
    if not is_list(column.type):
        return items
    import pyarrow.compute as pc  # It is slow to import.

    sizes = pc.list_value_length(column).cast(pa.int64()).fill_null(0)
    offsets = pc.cumulative_sum(pa.concat_arrays([pa.array([0], pa.int64()), sizes]))
    mask = column.is_null() if column.null_count else None
    return pa.LargeListArray.from_arrays(offsets, like(column.flatten(), items), mask=mask)


def rows_of_items(column: pa.Array) -> pa.Array:
    """The row of each item of a column of lists."""
    import pyarrow.compute as pc

    items = column.flatten()
    outer = like(column, items_of(column))  # A null of its own may hide items.
    rows = pc.list_parent_indices(outer)
    return rows.take(rows_of_items(items)) if is_list(items.type) else rows


def for_items(column: pa.Array, values: pa.Array) -> pa.Array:
    """Each row's value, once for each of that row's items."""
    return values.take(rows_of_items(column)) if is_list(column.type) else values
