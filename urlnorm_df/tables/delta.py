"""Delta tables, by deltalake.

It checks the protocol, and gives the columns, the files, their partition values and their deleted
rows. pyarrow then reads each file. deltalake's own scan cannot: it gives the whole table in no sure
order, where commits must stay in theirs and a mirror is resumed file by file.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
from deltalake import DeltaTable

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place, TableRows
from urlnorm_df.tables.common import NO_ROWS, address

# A later deltalake may accept others, which would change what a file means.
_KNOWN_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"),
    *("vacuumProtocolCheck", "variantType"),
}
_PARQUET = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us", pre_buffer=False)


class _File(NamedTuple):
    place: Place
    partition: dict[str, Any]
    # Which rows are not deleted. It may end before the file does.
    kept: pa.BooleanArray | None


def parts(folder: Place) -> dict[str, TableRows]:
    uri, settings = address(folder)
    table = DeltaTable(uri, storage_options=settings)
    features = {name.removesuffix("-preview") for name in table.protocol().reader_features or ()}
    if unknown := features - _KNOWN_FEATURES:
        raise FormatError(f"it has the feature {min(unknown)}")
    mapped = pa.schema(table.schema().to_arrow())
    schema = pa.schema(_named(field, lambda field: field.name) for field in mapped)
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none")
    vectors = pa.table(table.deletion_vectors())
    kept = {
        unquote(path.as_py()).removeprefix(unquote(table.table_uri)).lstrip("/"): mask.values
        for path, mask in zip(vectors["filepath"], vectors["selection_vector"], strict=True)
    }
    adds = pa.table(table.get_add_actions())
    used = {"path", "size_bytes", "modification_time", "partition"} & set(adds.schema.names)
    found = {}
    # The newest commit is listed first, but a checkpoint keeps only each file's time.
    listed = adds.select(list(used)).to_pylist()[::-1]
    for add in sorted(listed, key=lambda add: add["modification_time"]):
        path = _inside(folder, add["path"])
        file = _File(folder.child(path), add.get("partition") or {}, kept.pop(path, None))
        deleted = hashlib.sha256(b"" if file.kept is None else bytes(file.kept.to_pylist()))
        stored_names = [_stored_name(field, mode, {}) for field in mapped]
        state = f"{add['size_bytes']} {file.partition} {stored_names} {deleted.hexdigest()}"
        read = partial(_read, file, mapped, mode, schema)
        found[path] = TableRows(schema, read, state, tuple(file.partition))
    if kept:
        raise FormatError(f"the deletions from {next(iter(kept))} fit none of its files")
    return found or {NO_ROWS: TableRows(schema, tuple, "")}


def _inside(folder: Place, uri: str) -> str:
    """A log gives each file as a URI. Most are relative, and a clone's lead to another table."""
    path = unquote(uri)
    if ":/" in uri or uri.startswith("/"):
        path = path.partition(f"/{folder.path.lstrip('/')}/")[2] or ".."
    if ".." in path.split("/"):
        raise FormatError("it has files outside its folder")
    return path


def _read(file: _File, mapped: pa.Schema, mode: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    fragment, kept = _PARQUET.make_fragment(file.place.path, file.place.filesystem), file.kept
    name_of = partial(_stored_name, mode=mode, by_id=dict(_ids(fragment.physical_schema)))
    stored = pa.schema(_named(field, name_of).with_nullable(True) for field in mapped)
    for group in fragment.split_by_row_group():
        for batch in group.to_batches(stored, use_threads=False):
            rows = len(batch)
            columns = [
                pa.repeat(pa.scalar(file.partition[field.name], field.type), rows)
                if field.name in file.partition
                else column.view(field.type)
                for field, column in zip(schema, batch.columns, strict=True)
            ]
            batch = pa.RecordBatch.from_arrays(columns, schema=schema)
            if kept is not None:
                mask, kept = kept[:rows], kept[rows:]
                batch = batch.filter(pa.concat_arrays([mask, pa.repeat(True, rows - len(mask))]))
            yield batch


def _stored_name(field: pa.Field, mode: str, by_id: dict[bytes, str]) -> str:
    about = {} if mode == "none" else field.metadata or {}
    name = str(about.get(b"delta.columnMapping.physicalName", field.name.encode()).decode())
    number = about.get(b"delta.columnMapping.id")
    # If the file has ids and not this one, the column is newer than the file.
    return by_id.get(number, f"\0{name}") if mode == "id" and number and by_id else name


def _ids(fields: Iterable[pa.Field]) -> Iterator[tuple[bytes, str]]:
    for field in fields:
        if number := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield number, field.name
        yield from _ids(map(field.type.field, range(field.type.num_fields)))


def _named(field: pa.Field, name_of: Callable[[pa.Field], str]) -> pa.Field:
    """The field and those inside it, under other names and with no metadata."""
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(_named(inner, name_of) for inner in kind)
    elif pa.types.is_map(kind):
        kind = pa.map_(_named(kind.key_field, name_of), _named(kind.item_field, name_of))
    elif pa.types.is_list(kind):
        kind = pa.list_(_named(kind.value_field, name_of))
    return pa.field(name_of(field), kind, field.nullable)
