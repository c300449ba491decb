"""A DuckDB relation, out to Arrow and back with every value and type as it was."""

import re
from collections.abc import Callable, Sequence
from typing import Any, cast
from uuid import uuid4

import duckdb
import pyarrow as pa

# Arrow would be given these rounded, cut short or garbled, so they travel as text.
_NOT_IN_ARROW = re.compile(r"\b(U?HUGEINT|BIT|TIME WITH TIME ZONE)\b")


def columns(relation: duckdb.DuckDBPyRelation, places: Sequence[int]) -> pa.RecordBatchReader:
    names, types = relation.columns, relation.types
    chosen = (
        _column(n, names[n], "VARCHAR" if _NOT_IN_ARROW.search(str(types[n])) else None)
        for n in places
    )
    return pa.RecordBatchReader.from_stream(relation.select(*chosen))


def changed(
    relation: duckdb.DuckDBPyRelation, change: Callable[[pa.Table], pa.Table]
) -> duckdb.DuckDBPyRelation:
    """On the same connection, so that it joins with that connection's tables."""
    names, types = relation.columns, relation.types
    urlnorm_rows = change(columns(relation, range(len(names))).read_all().rename_columns(names))
    for added in urlnorm_rows.column_names[len(names) :]:
        if added.lower() in map(str.lower, names):  # To DuckDB these are one name.
            raise ValueError(f"there is already a column {added!r}; drop it, or give a prefix")
    # A relation does not tell its connection, but runs SQL there, in which a local is a table.
    view = f"urlnorm_{uuid4().hex}"
    try:
        result = cast(duckdb.DuckDBPyRelation, relation.query(view, "FROM urlnorm_rows"))
    finally:
        relation.query(view, f"DROP VIEW {view}")
    as_they_were = (
        _column(n, name, types[n] if n < len(types) else None)
        for n, name in enumerate(urlnorm_rows.column_names)
    )
    return result.select(*as_they_were).set_alias(view)


def _column(place: int, name: str, kind: Any) -> duckdb.Expression:
    """By position, because names may repeat, or hold anything."""
    column = duckdb.SQLExpression(f"#{place + 1}")
    return (column if kind is None else column.cast(kind)).alias(name)
