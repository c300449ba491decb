"""Delta tables, by deltalake."""

import hashlib
from collections.abc import Iterator
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place, TableRows
from urlnorm_df.storage.scratch import Buckets
from urlnorm_df.tables.common import WHOLE, address

# Under these a data file reads as plain Parquet. Anything else is left to deltalake's engine.
_PLAIN_FEATURES = {"deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}
_PARQUET = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us", pre_buffer=False)


def parts(folder: Place, by_commit: bool) -> dict[str, TableRows]:
    uri, settings = address(folder)
    table = DeltaTable(uri, storage_options=settings)
    schema = pa.schema(field.remove_metadata() for field in pa.schema(table.schema().to_arrow()))
    adds = pa.table(table.get_add_actions())
    used = {"path", "size_bytes", "modification_time", "partition"} & set(adds.schema.names)
    files = adds.select(sorted(used)).to_pylist()
    vectors = pa.table(table.deletion_vectors())
    kept = {
        unquote(path.as_py()).removeprefix(unquote(table.table_uri)).lstrip("/"): mask.values
        for path, mask in zip(vectors["filepath"], vectors["selection_vector"], strict=True)
    }
    for place, file in enumerate(files):
        file["path"] = _inside(folder, file["path"])
        file |= {"kept": kept.pop(file["path"], None), "place": place}
    if kept:
        raise FormatError(f"the deletions from {next(iter(kept))} fit none of its files")
    # The newest commit is listed first, but a checkpoint keeps only each file's time.
    oldest_first = sorted(files, key=lambda file: (file["modification_time"], -file["place"]))

    is_mapped = table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
    if files and (is_mapped or set(table.protocol().reader_features or ()) - _PLAIN_FEATURES):
        by_file = cache(lambda: _by_file(_scan(table, schema), folder, files))

        def in_order() -> Iterator[pa.RecordBatch]:
            for file in oldest_first:
                for piece in by_file().read(file["place"]):
                    yield pa.ipc.read_record_batch(pa.py_buffer(piece), schema)

        read = in_order if by_commit else partial(_scan, table, schema)
        return {WHOLE: TableRows(schema, read, f"{table.metadata().id} {table.version()}")}
    in_log = tuple(table.metadata().partition_columns)
    return {
        file["path"]: TableRows(schema, partial(_read, folder, file, schema), _state(file), in_log)
        for file in oldest_first
    } or {WHOLE: TableRows(schema, tuple, "")}


def _inside(folder: Place, uri: str) -> str:
    """A log gives each file as a URI. Most are relative, and a clone's lead to another table."""
    path = unquote(uri)
    if ":/" in uri or uri.startswith("/"):
        path = path.partition(f"/{folder.path.lstrip('/')}/")[2] or ".."
    if ".." in path.split("/"):
        raise FormatError("it has files outside its folder")
    return path


def _state(file: dict[str, Any]) -> str:
    deleted = b"" if file["kept"] is None else bytes(file["kept"].to_pylist())
    return f"{file['size_bytes']} {file.get('partition')} {hashlib.sha256(deleted).hexdigest()}"


def _read(folder: Place, file: dict[str, Any], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """As deltalake's own pyarrow dataset does, which refuses a table that may have deletions."""
    partition = ds.scalar(True)
    for name, value in (file.get("partition") or {}).items():
        given = pa.scalar(value, schema.field(name).type)
        partition &= ds.field(name).is_null() if value is None else ds.field(name) == given
    path, kept = folder.child(file["path"]).path, file["kept"]
    for group in _PARQUET.make_fragment(path, folder.filesystem, partition).split_by_row_group():
        for batch in group.to_batches(schema, use_threads=False):
            if kept is not None:  # It may end before the file does.
                mask, kept = kept[: len(batch)], kept[len(batch) :]
                batch = batch.filter(
                    pa.concat_arrays([mask, pa.repeat(True, len(batch) - len(mask))])
                )
            yield batch


def _scan(table: DeltaTable, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """On one thread the engine goes through the files as they are listed."""
    engine = QueryBuilder({"datafusion.execution.target_partitions": "1"}).register("t", table)
    yield from pa.RecordBatchReader.from_stream(engine.execute("SELECT * FROM t")).cast(schema)


def _by_file(batches: Iterator[pa.RecordBatch], folder: Place, files: list[Any]) -> Buckets:
    buckets, batch = Buckets(), pa.record_batch([])
    for file in files:
        stored = pq.read_metadata(folder.child(file["path"]).path, filesystem=folder.filesystem)
        rows = stored.num_rows - (0 if file["kept"] is None else file["kept"].false_count)
        while rows:
            batch = batch if len(batch) else next(batches)
            piece, batch = batch[:rows], batch[rows:]
            buckets.add(file["place"], piece.serialize())
            rows -= len(piece)
    if len(batch) or any(map(len, batches)):
        raise FormatError("it has more rows than its files")
    return buckets
