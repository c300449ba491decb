"""Change the names and types that a format cannot hold, and no others."""

from collections.abc import Callable, Iterable
from functools import reduce

import pyarrow as pa

from urlnorm_df.formats.model import Source
from urlnorm_df.formats.schema_copies import refreshed

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def storable(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], kind: str, like: Source | None
) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    """Without twin names, views, or dictionaries that change, if the format has none."""
    source_format = like.format if like else None
    if like:
        metadata = {**(like.footer if kind == "parquet" else {}), **(schema.metadata or {})}
        schema = schema.with_metadata(refreshed(metadata, like.schema, schema))
    if kind == source_format != "parquet":
        return schema, batches
    names = schema.names if kind == source_format else _distinct(schema.names)
    if like:
        pairs = zip(schema.names, names, strict=True)
        like.notes.extend(f"another column {a!r} is now {b!r}" for a, b in pairs if a != b)
    changes = {"parquet": [without_views], "arrow": [without_views, _without_dictionaries]}
    steps = [pa.schema(map(pa.Field.with_name, schema, names), schema.metadata)]
    for change in changes.get(kind, []):
        # A Parquet column that was read as a view can be written as one, but not inside a struct.
        fields = [
            field if kind == source_format and not field.type.num_fields else retyped(field, change)
            for field in steps[-1]
        ]
        steps.append(pa.schema(fields, schema.metadata))
    if steps[-1] == schema:
        return schema, batches
    renamed = (batch.rename_columns(names) for batch in batches)
    return steps[-1], (reduce(pa.RecordBatch.cast, steps, batch) for batch in renamed)


def retyped(field: pa.Field, change: Callable[[pa.DataType], pa.DataType]) -> pa.Field:
    """The field with `change` made to its type, or to each type that is nested in it."""
    kind = field.type
    before = [kind.field(index) for index in range(kind.num_fields)]
    if not before:
        return field.with_type(change(kind))
    inner = [retyped(child, change) for child in before]
    if inner == before:
        return field
    if pa.types.is_struct(kind):
        kind = pa.struct(inner)
    elif pa.types.is_map(kind):
        kind = pa.map_(*inner[0].type, keys_sorted=kind.keys_sorted)
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(*inner)
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = pa.list_(*inner, getattr(kind, "list_size", -1))
    return field.with_type(kind)


def without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def _without_dictionaries(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        if name in distinct:
            # Never take the name of a column that is yet to come.
            while name in distinct or name in names:
                name = f"{name}_{position}"
        distinct[name] = None
    return list(distinct)
