"""A DuckDB relation, out to Arrow and back with its values and types as they were."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa

# Arrow would be given these rounded, cut short or garbled, so they travel as text.
_NOT_IN_ARROW = re.compile(r"\b(U?HUGEINT|BIT|INTERVAL|TIME WITH TIME ZONE)\b")


def columns(relation: duckdb.DuckDBPyRelation, places: Sequence[int]) -> pa.RecordBatchReader:
    names, types = relation.columns, relation.types
    chosen = (
        _column(n, names[n], "VARCHAR" if _NOT_IN_ARROW.search(str(types[n])) else None)
        for n in places
    )
    # Positions in a join also count the hidden copies of its key.
    return pa.RecordBatchReader.from_stream(relation.select("*").select(*chosen))


def changed(
    relation: duckdb.DuckDBPyRelation, change: Callable[[pa.Table], pa.Table]
) -> duckdb.DuckDBPyRelation:
    names, types = relation.columns, relation.types
    rows = change(_with_ordered_enums(columns(relation, range(len(names))).read_all(), names))
    for added in rows.column_names[len(names) :]:
        if added.lower() in map(str.lower, names):  # To DuckDB these are one name.
            raise ValueError(f"there is already a column {added!r}; drop it, or give a prefix")
    as_they_were = (
        _column(n, name, types[n] if n < len(types) else None)
        for n, name in enumerate(rows.column_names)
    )
    numbered = rows.rename_columns([f"c{n}" for n in range(rows.num_columns)])
    result: duckdb.DuckDBPyRelation = _beside(relation, numbered)
    return result.select(*as_they_were).set_alias(_unique_name())


def _with_ordered_enums(rows: pa.Table, names: list[str]) -> pa.Table:
    def ordered(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if not pa.types.is_dictionary(kind := column.type):
            return column
        return column.cast(pa.dictionary(kind.index_type, kind.value_type, ordered=True))

    return pa.table(list(map(ordered, rows.columns)), names)


def _beside(relation: duckdb.DuckDBPyRelation, _urlnorm_df_rows: pa.Table) -> Any:
    """On the same connection, if that may read Python's tables, so that it joins with its own."""
    # A relation does not tell its connection, but runs SQL there, in which a local is a table.
    view = _unique_name()
    try:
        return relation.query(view, "FROM _urlnorm_df_rows")
    except duckdb.CatalogException:
        return duckdb.from_arrow(_urlnorm_df_rows)
    finally:
        relation.query(view, f"DROP VIEW {view}")


def _unique_name() -> str:
    return f"urlnorm_{uuid4().hex}"


def _column(place: int, name: str, kind: Any) -> duckdb.Expression:
    """By position, because names may repeat, or hold anything."""
    column = duckdb.SQLExpression(f"#{place + 1}")
    return (column if kind is None else column.cast(kind)).alias(name)
