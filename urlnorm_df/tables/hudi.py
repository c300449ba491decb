"""Hudi tables, by hudi."""

import posixpath
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from hudi import HudiFileGroupReader, HudiFileSlice, HudiTable

from urlnorm_df.storage.places import Place, TableRows
from urlnorm_df.tables.common import NO_ROWS, address


def parts(folder: Place) -> dict[str, TableRows]:
    table = HudiTable(*address(folder))
    has_meta = table.hudi_options().get("hoodie.populate.meta.fields", "true").lower() == "true"
    schema = table.get_schema_with_meta_fields() if has_meta else table.get_schema()
    reader = table.create_file_group_reader_with_options()
    found = {}
    for group in sorted(
        table.get_file_slices(), key=lambda s: (s.creation_instant_time, s.file_id)
    ):
        # A log file lies there before its commit is finished, and counts only afterwards.
        commit = table.get_timeline().get_latest_commit_timestamp() if group.log_file_names else ""
        name = posixpath.join(group.partition_path, f"{group.file_id}.parquet")
        read = partial(_read, reader, group, schema)
        found[name] = TableRows(schema, read, f"{group.base_file_name} {commit}")
    return found or {NO_ROWS: TableRows(schema, tuple, "")}


def _read(
    reader: HudiFileGroupReader, group: HudiFileSlice, schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    yield reader.read_file_slice(group).select(schema.names).cast(schema)
