"""A Python function of a column as an expression that Polars can stream, name and type."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import polars as pl

_DtypeFrom: TypeAlias = Callable[[pl.DataType], pl.DataType]


def map_rows(
    column: str | pl.Expr,
    function: Callable[[pl.Series], pl.Series],
    dtype: pl.DataType | _DtypeFrom,
    name: str | None = None,
    *,
    may_fail: bool = False,
) -> pl.Expr:
    """An element-wise function as an expression, called `name` or else as its input is.

    `dtype` may be a function of the input's.
    With `may_fail`, it never sees a row that an earlier filter or join removes.
    """
    if name is not None:
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            # Polars would read such a field's name as a pattern.
            return map_rows(column, function, dtype, may_fail=may_fail).alias(name)
        # A join key may hold no alias, but it may take its name from a struct's field.
        in_struct = partial(_in_struct, function=function, name=name)
        mapped = map_rows(
            column, in_struct, _around(dtype, partial(_struct_of_one, name)), may_fail=may_fail
        )
        return mapped.struct.field(name)
    if may_fail:
        # Polars moves a Python function ahead of filters and joins, but not a lookup that can be
        # out of bounds. A strict cast to the same type would not do: it is optimized away.
        in_array = partial(_in_array, function=function)
        return map_rows(column, in_array, _around(dtype, partial(pl.Array, shape=1))).arr.get(
            0, null_on_oob=False
        )
    values = as_expression(column)
    if isinstance(dtype, pl.DataType):
        return values.map_batches(function, dtype, is_elementwise=True)
    if not _has_one_type(values):
        on_text = partial(_on_text, function)
        return values.map_batches(on_text, dtype(pl.String()), is_elementwise=True)
    # Polars learns a type by trying a function on made-up rows, so it gets one that reads none.
    nulls = values.map_batches(partial(_nulls_of, dtype), is_elementwise=True)
    return values.map_batches(function, pl.dtype_of(nulls), is_elementwise=True)


def _has_one_type(values: pl.Expr) -> bool:
    """`dtype_of` takes no selector, and no element or field of another expression's scope."""
    is_from_column = any(values.meta.root_names()) and "pl.field(" not in str(values)
    return is_from_column and not values.meta.has_multiple_outputs()


def _on_text(function: Callable[[pl.Series], pl.Series], values: pl.Series) -> pl.Series:
    if item_dtype(values.dtype) != values.dtype:
        raise TypeError(
            "to key lists, name their column; a selector, a field or a literal will not do"
        )
    return function(values)


def _around(dtype: pl.DataType | _DtypeFrom, outer: _DtypeFrom) -> pl.DataType | _DtypeFrom:
    return outer(dtype) if isinstance(dtype, pl.DataType) else partial(_in_turn, dtype, outer)


def _in_turn(first: _DtypeFrom, then: _DtypeFrom, given: pl.DataType) -> pl.DataType:
    return then(first(given))


def _nulls_of(dtype: _DtypeFrom, values: pl.Series) -> pl.Series:
    return pl.Series(values.name, dtype=dtype(values.dtype)).clear(len(values))


def _struct_of_one(name: str, dtype: pl.DataType) -> pl.DataType:
    return pl.Struct({name: dtype})


def dtype_like(given: Any, items: Any = pl.String) -> Any:
    """`items`, in as many lists as the given type has."""
    return (
        pl.List(dtype_like(given.inner, items)) if isinstance(given, pl.List | pl.Array) else items
    )


def struct_like(given: pl.DataType, fields: dict[str, Any]) -> pl.DataType:
    return pl.Struct({name: dtype_like(given, items) for name, items in fields.items()})


def item_dtype(dtype: Any) -> Any:
    return item_dtype(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else dtype


def as_expression(column: str | pl.Expr) -> pl.Expr:
    if isinstance(column, pl.Expr):
        return column
    if not isinstance(column, str):
        raise TypeError(f"expected a column name or an expression, not {type(column).__name__}")
    return pl.col(column)


def _in_struct(
    batch: pl.Series, function: Callable[[pl.Series], pl.Series], name: str
) -> pl.Series:
    return function(batch).to_frame(name).to_struct()


def _in_array(batch: pl.Series, function: Callable[[pl.Series], pl.Series]) -> pl.Series:
    return function(batch).reshape((len(batch), 1))
