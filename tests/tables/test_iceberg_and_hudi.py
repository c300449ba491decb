"""Iceberg tables are written by pyiceberg. The Hudi table is made up here."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.etl.support import numbers_in, printed, rows, save, statuses
from urlnorm_df.etl import FormatError, add_keys, dedupe_files


@pytest.fixture
def catalog(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("made_up", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("lake")
    yield catalog
    catalog.close()


@pytest.mark.parametrize(
    ("change", "left"), [("delete", [1, 3]), ("roll back", [1, 2]), ("orphan", [1, 2, 3])]
)
def test_iceberg(tmp_path, catalog, keyed, change, left):
    table, folder = catalog.create_table("lake.log", rows(1).schema), tmp_path / "lake/log"
    table.append(rows(1, 2))
    table.append(rows(3))
    add_keys(folder, tmp_path / "mirror")
    if change == "delete":
        table.delete("n = 2")
    elif change == "roll back":
        table.manage_snapshots().rollback_to_snapshot(table.history()[0].snapshot_id).commit()
    else:
        pq.write_table(rows(9), folder / "data/never-committed.parquet")
    for source in folder, folder / "data", folder.parent, tmp_path / "lake/*/data":
        assert keyed(source) == left
    assert add_keys(folder, tmp_path / "mirror", resume=True).files_skipped >= 1
    assert numbers_in(tmp_path / "mirror") == left
    assert set(keyed(folder / "data/**/*.parquet")) >= {1, 2, 3}
    assert keyed(folder.rename(tmp_path / "moved")) == left


def test_iceberg_columns_are_the_table_s(tmp_path, catalog):
    from pyiceberg.types import LongType, StringType

    first = pa.table({"old name": ["a.jp"], "n": pa.array([1], pa.int32()), "gone": [0]})
    table = catalog.create_table("lake.log", first.schema)
    table.append(first)
    with table.update_schema() as update:
        update.rename_column("old name", "url").delete_column("gone").update_column("n", LongType())
        update.add_column("country", StringType(), default_value="JP", required=True)
    add_keys(tmp_path / "lake/log", tmp_path / "out", keys="n2url")
    found = pq.read_table(tmp_path / "out")
    assert (found.to_pylist(), found["n"].type) == (
        [{"url": "a.jp", "n2url": "http://a.jp", "n": 1, "country": "JP"}],
        pa.int64(),
    )


@pytest.mark.parametrize("version", ["1", "2"])
def test_iceberg_rows_follow_the_commits(tmp_path, catalog, version):
    table = catalog.create_table("lake.log", rows(1).schema, properties={"format-version": version})
    assert printed(dedupe_files, tmp_path / "lake/log") == []
    for n in range(6):
        table.append(rows(n))
    assert [row["n"] for row in printed(dedupe_files, tmp_path / "lake/log")] == list(range(6))


@pytest.mark.parametrize("doubt", ["made again", "failed commit"])
def test_where_only_the_catalog_knows_the_metadata_file_is_named(tmp_path, catalog, keyed, doubt):
    table, folder = catalog.create_table("lake.log", rows(1).schema), tmp_path / "lake/log"
    table.append(rows(1))
    if doubt == "made again":
        table.append(rows(1))
        catalog.drop_table("lake.log")
        table = catalog.create_table("lake.log", rows(1).schema)
        table.append(rows(2))
    else:
        table.overwrite(rows(2))
        (appended,) = folder.glob("metadata/00001-*.json")
        shutil.copy(appended, appended.with_name("00002-z.metadata.json"))
    with pytest.raises(FormatError, match="only its catalog knows"):
        keyed(folder)
    assert keyed(table.metadata_location) == [2]


def test_a_hashed_folder_is_part_of_its_iceberg_table(tmp_path, catalog, keyed):
    hashed = {"write.object-storage.enabled": "true"}
    table = catalog.create_table("lake.log", rows(1).schema, properties=hashed)
    table.append(rows(1))
    (file,) = (tmp_path / "lake").rglob("*.parquet")
    assert keyed(file.parent) == [1]
    table.overwrite(rows(2))
    assert (keyed(file.parent), keyed(tmp_path / "lake/log/data/*")) == ([], [2])


@pytest.mark.parametrize("folder", ["lake/log/files", "far"])
def test_iceberg_files_outside_the_data_folder(tmp_path, catalog, keyed, folder):
    settings = {"write.data.path": (tmp_path / folder).as_uri()}
    catalog.create_table("lake.log", rows(1).schema, properties=settings).append(rows(1))
    assert keyed(tmp_path / "lake/log") == [1]
    if folder == "far":
        with pytest.raises(FormatError, match="whose files may be among the others here"):
            add_keys(tmp_path / "[fl]*", tmp_path / "out.csv")


def test_files_that_were_added_to_an_iceberg_table(tmp_path, catalog, keyed):
    table = catalog.create_table("lake.log", rows(1).schema)
    for n, name in enumerate(["raw/1/a.parquet", "raw/2/a.parquet", "lake/log/data/_b.parquet"]):
        pq.write_table(rows(n), file := save(tmp_path / name))
        table.add_files([file.as_uri()])
    add_keys(tmp_path / "lake/log", tmp_path / "mirror")
    assert pq.read_table(tmp_path / "mirror").num_rows == 3


HUDI_SETTINGS = """hoodie.table.name=log
hoodie.table.type=COPY_ON_WRITE
hoodie.table.version=6
hoodie.timeline.layout.version=1
hoodie.table.partition.fields=day
hoodie.populate.meta.fields=false
hoodie.datasource.write.drop.partition.columns=false
"""


def commit_to_hudi(table, second, group, numbers, state="commit"):
    instant = f"202401310900{second:02}000"
    path = f"2024/{group}_0-1-2_{instant}.parquet"
    pq.write_table(rows(*numbers), save(table / path))
    kinds = {"n": "long", "url": "string", "day": "string"}
    fields = [{"name": name, "type": ["null", kind]} for name, kind in kinds.items()]
    schema = json.dumps({"type": "record", "name": "log", "fields": fields})
    written = {"2024": [{"fileId": group, "path": path, "partitionPath": "2024"}]}
    commit = {"partitionToWriteStats": written, "extraMetadata": {"schema": schema}}
    save(table / f".hoodie/{instant}.{state}").write_text(json.dumps(commit))


def test_hudi(tmp_path, keyed):
    table = tmp_path / "table"
    save(table / ".hoodie/hoodie.properties").write_text(HUDI_SETTINGS)
    save(table / "2024/.hoodie_partition_metadata").write_text("partitionDepth=1\n")
    commit_to_hudi(table, 1, "a-0", [1, 2])
    commit_to_hudi(table, 2, "b-0", [3])
    add_keys(table, tmp_path / "mirror")
    commit_to_hudi(table, 3, "a-0", [1])
    commit_to_hudi(table, 4, "c-0", [9], "inflight")
    assert keyed(table) == keyed(table / "2024") == [1, 3]
    assert statuses(add_keys(table, tmp_path / "mirror", resume=True)) == ["skipped", "written"]
    assert numbers_in(tmp_path / "mirror") == [1, 3]
