"""Keep true the copies of a schema that other writers leave in its metadata, and trust."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from urlnorm_df.formats.model import Source

_SPARK, _PANDAS = b"org.apache.spark.sql.parquet.row.metadata", b"pandas"
_UNREADABLE = ValueError, LookupError, TypeError, AttributeError
# Their readers do as well with Parquet's own schema.
_DROPPED = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
# The types of the columns that we add, as Spark, pandas and NumPy name them.
_TYPE_NAMES = {
    pa.string(): ("string", "unicode", "object"),
    pa.large_string(): ("string", "unicode", "object"),
    pa.int64(): ("long", "int64", "Int64"),
    pa.uint64(): ("decimal(20,0)", "uint64", "UInt64"),
    pa.bool_(): ("boolean", "bool", "boolean"),
}


def refreshed(
    metadata: Mapping[bytes, bytes], before: pa.Schema, after: pa.Schema
) -> dict[bytes, bytes]:
    """The metadata of `before`, made to describe `after`. A copy that cannot be read is dropped."""
    fresh = {key: value for key, value in metadata.items() if key not in _DROPPED}
    old_types = dict(zip(before.names, before.types, strict=True))
    for key, part, name in (_SPARK, "fields", "name"), (_PANDAS, "columns", "field_name"):
        with suppress(*_UNREADABLE):
            copy = json.loads(fresh.pop(key))
            entries = {entry.get(name, entry["name"]): entry for entry in copy[part]}
            for field in after:
                is_known = field.name in entries and old_types.get(field.name) == field.type
                if not is_known and field.type in _TYPE_NAMES:
                    entries[field.name] = _entries(field)[key]
            copy[part] = [entries[column] for column in after.names if column in entries]
            # pandas would parse a new name as the others were labelled: as a number, or a tuple.
            labels = [level["pandas_type"] for level in copy.get("column_indexes", [])]
            if labels and labels != ["unicode"] and after.names != before.names:
                copy["column_indexes"] = []
            fresh[key] = json.dumps(copy, separators=(",", ":")).encode()
    return fresh


def drop_range_index(source: Source) -> None:
    """pandas stores a RangeIndex as its ends alone, which fit only these rows in this file."""
    metadata = source.schema.metadata or {}
    with suppress(*_UNREADABLE):
        copy = json.loads(metadata[_PANDAS])
        (index,) = copy["index_columns"]
        if (index["name"], index["start"], index["step"]) != (None, 0, 1):
            without = json.dumps(copy | {"index_columns": []})
            source.schema = source.schema.with_metadata(metadata | {_PANDAS: without})
            source.notes.append("pandas' RangeIndex is lost; reset_index() before saving keeps it")


def _entries(field: pa.Field) -> dict[bytes, dict[str, Any]]:
    name, (spark, pandas, numpy) = field.name, _TYPE_NAMES[field.type]
    types = {"pandas_type": pandas, "numpy_type": numpy}
    return {
        _SPARK: {"name": name, "type": spark, "nullable": True, "metadata": {}},
        _PANDAS: {"name": name, "field_name": name, **types, "metadata": None},
    }
