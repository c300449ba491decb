"""Iceberg tables, by pyiceberg. It has no catalog here, so the newest metadata file counts."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFile, PyArrowFileIO, schema_to_pyarrow
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place, TableRows
from urlnorm_df.tables.common import NO_ROWS, OUTSIDE

_METADATA = re.compile(r"v?(\d+).*\.metadata\.json(?:\.gz)?")


class _Files(PyArrowFileIO):
    """Metadata names files in full. A table that was copied has its own, where it now is."""

    def __init__(self, folder: Place, location: str) -> None:
        super().__init__()
        self._folder, self.start = folder, location.rstrip("/") + "/"

    def new_input(self, location: str) -> PyArrowFile:
        if location.startswith(self.start):
            path = self._folder.child(location.removeprefix(self.start)).path
        else:
            path = self.parse_location(location)[2]
        return PyArrowFile(location, path, self._folder.filesystem)


def parts(where: Place) -> dict[str, TableRows]:
    """`where` is the table's folder, or one of its metadata files."""
    file = _newest(where.child("metadata")) if where.is_folder() else where
    metadata = _metadata(file)
    files = _Files(file.parent().parent(), metadata.location)
    table = StaticTable(("table",), metadata, file.path, files, NoopCatalog("none"))
    schema = schema_to_pyarrow(table.schema(), include_field_ids=False)
    columns, snapshot = table.schema().model_dump_json(), table.current_snapshot()
    times = {each.snapshot_id: each.timestamp_ms for each in table.snapshots()}
    # Version 1 of the format has no sequence numbers.
    commits = {
        entry.data_file.file_path: (entry.sequence_number, times.get(entry.snapshot_id or 0, 0))
        for manifest in (snapshot.manifests(files) if snapshot else ())
        for entry in manifest.fetch_manifest_entry(files)
    }
    found = {}
    for task in sorted(table.scan().plan_files(), key=lambda task: commits[task.file.file_path]):
        path = task.file.file_path.removeprefix(files.start)
        if path == task.file.file_path or ".." in path.split("/"):
            path = f"{OUTSIDE}{zlib.crc32(path.encode()):08x}-{posixpath.basename(path)}"
        if (name := posixpath.splitext(path)[0] + ".parquet") in found:
            raise FormatError(f"two of its files are named {name}")
        deletes = sorted(f"{each.file_path} {each.record_count}" for each in task.delete_files)
        state = f"{task.file.file_size_in_bytes} {deletes} {columns}"
        found[name] = TableRows(schema, partial(_read, table, task, schema), state)
    return found or {NO_ROWS: TableRows(schema, tuple, "")}


def _read(table: StaticTable, task: FileScanTask, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    scan = ArrowScan(table.metadata, table.io, table.schema(), AlwaysTrue())
    return (batch.cast(schema) for batch in scan.to_record_batches([task]))


def _newest(folder: Place) -> Place:
    versions: dict[int, list[Place]] = {}
    for found in filter(None, map(_METADATA.fullmatch, folder.contents())):
        versions.setdefault(int(found[1]), []).append(folder.child(found[0]))
    newest, *rivals = versions[max(versions)]
    # A table that is made again in the same place counts its versions from the start.
    tables = {_metadata(file).table_uuid for file in (newest, *versions[min(versions)])}
    if rivals or len(tables) > 1:
        raise FormatError(
            "only its catalog knows which metadata file counts. "
            f"Give that file as the input, such as {newest.name}"
        )
    return newest


def _metadata(file: Place) -> TableMetadata:
    return FromInputFile.table_metadata(PyArrowFile(file.path, file.path, file.filesystem))
