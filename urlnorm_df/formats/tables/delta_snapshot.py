"""What `deltalake` says of a table's latest version, applied to our own reading of its files."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from urlnorm_df.errors import FormatError
from urlnorm_df.formats.model import Source
from urlnorm_df.formats.tables.delta import relative_name
from urlnorm_df.storage.places import Place

_STORED_NAME = "delta.columnMapping.physicalName"


def snapshot_files(table: Place) -> dict[str, Place]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.path.realpath(table.path))
        if not table.is_local or "%" in str(folder):  # deltalake would decode the name.
            folder = Path(scratch).resolve()
            _copy_log(table, folder)
        try:
            snapshot = DeltaTable(folder.as_uri())
            adds = pa.table(snapshot.get_add_actions())
            vectors = pa.table(snapshot.deletion_vectors())
        except (DeltaError, pa.ArrowException) as error:
            raise FormatError(f"a Delta table that deltalake cannot read: {error}") from None
    kept = {
        Path(unquote(urlsplit(uri.as_py()).path)).relative_to(folder).as_posix(): mask.values
        for uri, mask in zip(vectors["filepath"], vectors["selection_vector"], strict=True)
    }
    schema = pa.schema(snapshot.schema().to_arrow())
    files = {}
    wanted = [name for name in adds.schema.names if name in ("path", "partition")]
    for add in adds.select(wanted).to_pylist():
        name = relative_name(add["path"], table)
        view = _FileView(name, schema, add.get("partition") or {}, kept.get(name))
        files[name] = replace(table.child(name), as_in_table=view)
    return files


def _copy_log(table: Place, folder: Path) -> None:
    """So that deltalake needs no settings or credentials of its own for the store."""
    for name, info in table.contents(recursive=True).items():
        is_log = name.startswith("_delta_log/") or info.base_name.startswith("deletion_vector_")
        if is_log and info.size and ".." not in name.split("/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(table.child(name).read())


@dataclass(frozen=True)
class _FileView:
    """One file with the table's columns, and without its deleted rows. `kept` may end early."""

    name: str
    table: pa.Schema
    partition: dict[str, Any]
    kept: pa.BooleanArray | None

    def __repr__(self) -> str:
        """All that it changes, so that `--resume` can tell when the file must be keyed again."""
        deleted = [] if self.kept is None else pc.indices_nonzero(pc.invert(self.kept)).to_pylist()
        return json.dumps([[f"{_stored_name(f)} {f}" for f in self.table], deleted])

    def __call__(self, file: Source) -> Source:
        # As in any tree, a partition's value stays in the name of its folder.
        fields = [field for field in self.table if f"/{field.name}=" not in f"/{self.name}"]
        places = [file.schema.get_field_index(_stored_name(field)) for field in fields]
        schema = pa.schema(
            [
                field.remove_metadata() if place < 0 else _renamed(file.schema[place], field)
                for field, place in zip(fields, places, strict=True)
            ]
        )
        batches = self._batches(file.batches, schema, places)
        if schema.equals(file.schema):
            return replace(file, batches=batches)
        # The footer speaks of the columns as they were stored.
        return replace(file, schema=schema, batches=batches, footer={})

    def _batches(
        self, batches: Iterator[pa.RecordBatch], schema: pa.Schema, places: list[int]
    ) -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in batches:
            rows = len(batch)
            columns = [
                pa.repeat(pa.scalar(self.partition.get(field.name), field.type), rows)
                if place < 0
                else batch[place].view(field.type)
                for field, place in zip(schema, places, strict=True)
            ]
            shown = pa.RecordBatch.from_arrays(columns, schema=schema)
            if self.kept is not None:
                mask = self.kept[start : start + rows]
                shown = shown.filter(pa.concat_arrays([mask, pa.repeat(True, rows - len(mask))]))
            start += rows
            yield shown


def _stored_name(field: pa.Field) -> str:
    return str((field.metadata or {}).get(_STORED_NAME.encode(), field.name.encode()).decode())


def _renamed(stored: pa.Field, field: pa.Field) -> pa.Field:
    """A file's field, under the names that the table gives it and its parts."""
    kind, wanted = stored.type, field.type
    if pa.types.is_struct(kind) and pa.types.is_struct(wanted):
        known = {_stored_name(part): part for part in wanted}
        kind = pa.struct([_renamed(part, known.get(part.name, part)) for part in kind])
    elif pa.types.is_map(kind) and pa.types.is_map(wanted):
        kind = pa.map_(kind.key_field, _renamed(kind.item_field, wanted.item_field))
    elif pa.types.is_list(kind) and pa.types.is_list(wanted):
        kind = pa.list_(_renamed(kind.value_field, wanted.value_field))
    return stored.with_name(field.name).with_type(kind)
