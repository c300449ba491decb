"""Delta and Iceberg tables are written by their own libraries. Hudi's layout is made up here."""

import json
import shutil
import struct
import sys
import zlib

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.etl.support import files_in, save, statuses
from tests.support import ROOT
from urlnorm_df import report
from urlnorm_df.etl import FormatError, add_keys, dedupe_files


def rows(*numbers):
    urls = [f"https://example.com/{n}" for n in numbers]
    return pa.table({"n": numbers, "url": urls, "day": [f"a b:{n % 2}" for n in numbers]})


def numbers_in(folder):
    found = [row for f in folder.rglob("*.parquet") for row in pq.ParquetFile(f).read().to_pylist()]
    assert all(row["n1url"] == f"http://example.com/{row['n']}/" for row in found)
    return sorted(row["n"] for row in found)


@pytest.fixture
def keyed(tmp_path):
    def numbers(source):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        add_keys(source, f"{tmp_path}/out/")
        return numbers_in(tmp_path / "out")

    return numbers


@pytest.fixture
def delta(tmp_path):
    table = tmp_path / "lake/my table"
    for numbers in (1, 2), (3, 4):
        deltalake.write_deltalake(table, rows(*numbers), mode="append", partition_by=["day"])
    return table


def remove_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    monkeypatch.delitem(sys.modules, "urlnorm_df.formats.tables.delta_snapshot", raising=False)


def test_deleted_rows_stay_deleted_however_the_table_is_reached(delta, keyed):
    deltalake.DeltaTable(delta).delete("n = 3")
    assert keyed(delta) == keyed(delta.parent) == keyed(delta.parent / "my*") == [1, 2, 4]
    (link := delta.parent.with_name("link")).symlink_to(delta / "day=a%20b%3A1")
    assert keyed(link) == keyed(link.resolve()) == keyed(delta / "day=*1") == [1]
    assert keyed(delta / "day=*") == [1, 2, 4]
    assert keyed(delta / "**/*.parquet") == [1, 2, 3, 4]
    assert report(delta).summary["rows"].item() == 3
    assert keyed(delta.rename(delta.with_name("my%20table"))) == [1, 2, 4]


@pytest.mark.parametrize("is_cleaned", [False, True])
def test_appends_need_no_extra(delta, keyed, monkeypatch, is_cleaned):
    pq.write_table(rows(9), delta / "never-committed.parquet")
    deltalake.DeltaTable(delta).create_checkpoint()
    deltalake.write_deltalake(delta, rows(5), mode="append")
    if is_cleaned:
        (delta / f"_delta_log/{0:020}.json").unlink()
    remove_the_extra(monkeypatch)
    assert keyed(delta) == [1, 2, 3, 4, 5]


def test_a_removal_without_the_extra_gives_the_way_on(delta, keyed, monkeypatch):
    deltalake.write_deltalake(delta, rows(5), mode="overwrite")
    remove_the_extra(monkeypatch)
    with pytest.raises(FormatError, match=r"is a Delta table.*\[delta\].*table/\*\*/\*\.parquet'"):
        keyed(delta)


def test_a_missing_file_stops_the_run(delta, keyed):
    next(delta.rglob("part-*")).unlink()
    with pytest.raises(FormatError, match="in the table's log, but does not exist"):
        keyed(delta)


def test_a_mirror_follows_its_table(delta, tmp_path):
    out = tmp_path / "out"
    add_keys(delta, out)
    (out / "theirs.csv").write_text("url\n")
    deltalake.write_deltalake(delta, rows(5), mode="overwrite")
    with pytest.raises(FileExistsError, match="earlier version of the table"):
        add_keys(delta, out)
    with pytest.raises(FileExistsError, match="--overwrite removes it"):
        dedupe_files(delta, out, resume=True)
    assert "removed 4 outputs" in add_keys(delta, out, resume=True).notes[-1]
    assert (numbers_in(out), "theirs.csv" in files_in(out)) == ([5], True)


def test_a_mirror_with_released_receipts_follows_its_table(delta, tmp_path):
    out = tmp_path / "out"
    add_keys(delta, out)
    released = pq.read_metadata(ROOT / "testdata/released/0.1.0/out/log.parquet").metadata
    for file in list(out.rglob("*.parquet")):
        table = pq.ParquetFile(file).read()
        receipt = {"urlnorm.receipt": released[b"urlnorm.receipt"]}
        pq.write_table(table.replace_schema_metadata(receipt), file)
    deltalake.write_deltalake(delta, rows(5), mode="overwrite")
    shutil.copy(ROOT / "testdata/released/0.1.0/out/log.parquet", out)
    add_keys(delta, out, resume=True)
    (out / "log.parquet").unlink()  # It is from another input, and stays.
    assert numbers_in(out) == [5]


def test_the_partitions_of_a_table_may_share_a_mirror(delta, tmp_path):
    for partition in delta.glob("day=*"):
        add_keys(partition, tmp_path / "out", resume=True)
    add_keys(partition, tmp_path / "out", resume=True, to="csv")
    assert numbers_in(tmp_path / "out") == [1, 2, 3, 4]


def joined(table):
    add_keys(table.with_name("tab?e"), table.with_name("all.jsonl"), keys="n2url")
    found = [json.loads(line) for line in table.with_name("all.jsonl").read_text().splitlines()]
    assert {row.pop("n2url") for row in found} == {"http://example.com"}
    return sorted(found, key=lambda row: row["n"])


def test_mapped_columns_have_the_tables_names(tmp_path):
    nested = rows(1, 2).append_column("ads", pa.array([[{"id": 7}], None]))
    mapped = {"delta.columnMapping.mode": "name"}
    deltalake.write_deltalake(tmp_path / "table", nested, partition_by="day", configuration=mapped)
    assert joined(tmp_path / "table") == nested.to_pylist()
    add_keys(next(tmp_path.glob("table/??")), tmp_path / "out")
    assert numbers_in(tmp_path / "out") in ([1], [2], [1, 2])


def test_a_column_that_was_added_is_null_in_older_files(tmp_path):
    table, wider = tmp_path / "table", rows(2).append_column("note", [["new"]])
    for _ in range(2):
        deltalake.write_deltalake(table, rows(1), mode="overwrite")
    deltalake.write_deltalake(table, wider, mode="append", schema_mode="merge")
    assert [row["note"] for row in joined(table)] == [None, "new"]


def test_an_appended_column_needs_no_extra(tmp_path, monkeypatch):
    table, wider = tmp_path / "table", rows(1, 2).append_column("rank", [[5, 6]])
    deltalake.write_deltalake(table, rows(1))
    add_keys(table, tmp_path / "mirror")
    deltalake.write_deltalake(table, wider, mode="append", schema_mode="merge")
    remove_the_extra(monkeypatch)
    assert {(row["n"], row["rank"]) for row in joined(table)} == {(1, None), (1, 5), (2, 6)}
    assert add_keys(table, tmp_path / "mirror", resume=True).files_skipped == 1
    for skipped in 0, 2:
        run = dedupe_files(table, tmp_path / "best", keep="max", by="rank", resume=True)
        assert run.files_skipped == skipped
    assert pq.read_table(tmp_path / "best")["rank"].to_pylist() == [5, 6]


@pytest.mark.parametrize("job", [add_keys, dedupe_files])
def test_a_table_whose_rows_were_all_deleted(delta, tmp_path, job):
    runs = [(delta, tmp_path / "out"), (delta.with_name("my*"), tmp_path / "all.parquet")]
    assert [job(*run).rows for run in runs] == [4, 4]
    deltalake.DeltaTable(delta).delete()
    for run in runs:
        assert "has no rows" in job(*run, resume=True).notes[0]
    assert (files_in(tmp_path / "out"), len(pq.read_table(tmp_path / "all.parquet"))) == ([], 0)
    assert report(delta).summary["rows"].item() == 0


def delete_by_vector(table, *positions):
    """As the Delta protocol has it: a Roaring bitmap in a file that is named by a zero UUID."""
    bitmap = struct.pack("<IQI", 1681511377, 1, 0)
    bitmap += struct.pack("<IIHHI", 12346, 1, 0, len(positions) - 1, 16)
    bitmap += struct.pack(f"<{len(positions)}H", *positions)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / "deletion_vector_00000000-0000-0000-0000-000000000000.bin").write_bytes(stored)
    actions = map(json.loads, (table / f"_delta_log/{0:020}.json").read_text().splitlines())
    (add,) = (action["add"] for action in actions if "add" in action)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": len(positions)}
    commit = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    (table / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, commit)))


def test_deletion_vectors(tmp_path):
    lake = tmp_path / "my table", tmp_path / "out"
    settings = {"delta.enableDeletionVectors": "true"}
    deltalake.write_deltalake(lake[0], rows(1, 3, 5, 7), partition_by="day", configuration=settings)
    add_keys(*lake)
    delete_by_vector(lake[0], 0, 2)
    assert statuses(add_keys(*lake, resume=True)) == ["written"]
    assert numbers_in(lake[1]) == [3, 7]
    assert statuses(add_keys(*lake, resume=True)) == ["skipped"]


def test_a_deleted_row_is_no_earlier_row_to_dedupe(tmp_path):
    earlier = rows(1, 3).append_column("n1url", [[f"http://example.com/{n}/" for n in (1, 3)]])
    settings = {"delta.enableDeletionVectors": "true"}
    deltalake.write_deltalake(tmp_path / "seen", earlier, configuration=settings)
    delete_by_vector(tmp_path / "seen", 0)
    pq.write_table(earlier, tmp_path / "new.parquet")
    dedupe_files(tmp_path / "new.parquet", f"{tmp_path}/out/", against=tmp_path / "seen")
    assert numbers_in(tmp_path / "out") == [1]


@pytest.fixture
def catalog(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("made_up", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("lake")
    yield catalog
    catalog.close()


@pytest.mark.slow
@pytest.mark.parametrize("change", ["delete", "roll back", "orphan"])
def test_iceberg(tmp_path, catalog, keyed, change):
    table, folder = catalog.create_table("lake.log", rows(1).schema), tmp_path / "lake/log"
    table.append(rows(1, 2))
    table.append(rows(3))
    assert keyed(folder) == keyed(folder / "data") == keyed(folder.parent) == [1, 2, 3]
    if change == "delete":
        table.delete("n = 2")
    elif change == "roll back":
        table.manage_snapshots().rollback_to_snapshot(table.history()[0].snapshot_id).commit()
    else:
        pq.write_table(rows(9), folder / "data/never-committed.parquet")
    for source in folder, folder / "data", tmp_path / "lake/*/data":
        with pytest.raises(FormatError, match=r"is an Iceberg table.*log/data/\*\*/\*\.parquet'"):
            keyed(source)
    assert set(keyed(folder / "data/**/*.parquet")) >= {1, 2, 3}


@pytest.mark.slow
@pytest.mark.parametrize("change", ["rename", "drop", "expire"])
def test_iceberg_columns_that_the_files_name_wrongly(tmp_path, catalog, keyed, change):
    first = rows(1).append_column("ads", pa.array([[{"id": 7, "to": "x"}]]))
    table = catalog.create_table("lake.log", first.rename_columns({"n": "unused"}).schema)
    table.update_schema().rename_column("unused", "n").commit()
    table.append(first)
    assert keyed(tmp_path / "lake/log") == [1]
    if change == "rename":
        table.update_schema().rename_column("url", "old_url").commit()
    else:
        table.update_schema().delete_column("ads.to").commit()
    if change == "expire":
        table.append(rows(2))
        table.maintenance.expire_snapshots().by_id(table.history()[0].snapshot_id).commit()
    with pytest.raises(FormatError, match=r"column '\w+' was renamed or dropped"):
        keyed(tmp_path / "lake/log")


@pytest.mark.slow
def test_an_iceberg_table_made_again_over_a_dropped_one(tmp_path, catalog, keyed):
    catalog.create_table("lake.log", rows(1).schema).append(rows(1))
    catalog.drop_table("lake.log")
    catalog.create_table("lake.log", rows(1).schema)
    with pytest.raises(FormatError, match="holds the metadata of another table too"):
        keyed(tmp_path / "lake/log")


@pytest.mark.slow
@pytest.mark.parametrize("failed", ["00002-0.metadata.json", "00002-z.metadata.json"])
def test_an_iceberg_commit_that_failed_hides_no_deletion(tmp_path, catalog, keyed, failed):
    table, folder = catalog.create_table("lake.log", rows(1).schema), tmp_path / "lake/log"
    table.append(rows(1))
    (appended,) = folder.glob("metadata/00001-*.json")
    shutil.copy(appended, appended.with_name(failed))
    assert keyed(folder) == [1]
    table.delete("n = 1")
    with pytest.raises(FormatError, match="does not show that its files were only appended"):
        keyed(folder)


@pytest.mark.slow
def test_a_hashed_folder_is_part_of_its_iceberg_table(tmp_path, catalog, keyed):
    hashed = {"write.object-storage.enabled": "true"}
    table = catalog.create_table("lake.log", rows(1).schema, properties=hashed)
    table.append(rows(1))
    (file,) = (tmp_path / "lake").rglob("*.parquet")
    assert keyed(file.parent) == [1]
    table.overwrite(rows(2))
    for source in file.parent, tmp_path / "lake/log/data/*":
        with pytest.raises(FormatError, match="is an Iceberg table"):
            keyed(source)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "end"), [("lake/log/files", r"log/\*\*/\*\.parquet'$"), ("far", "reads Iceberg$")]
)
def test_iceberg_files_outside_the_data_folder(tmp_path, catalog, keyed, folder, end):
    settings = {"write.data.path": (tmp_path / folder).as_uri()}
    catalog.create_table("lake.log", rows(1).schema, properties=settings).append(rows(1))
    with pytest.raises(FormatError, match=f"of 1 data file, whose data folder holds 0.*{end}"):
        keyed(tmp_path / "lake/log")


@pytest.mark.parametrize(
    "more",
    [
        ["2024/01/a-0_1-2-3_300.parquet", ".hoodie/300.commit"],
        ["2024/01/c-0_1-2-3_300.parquet", ".hoodie/300.inflight"],
        ["2024/01/.a-0_100.log.1_1-2-3", ".hoodie/300.deltacommit"],
        [".hoodie/timeline/300_301.replacecommit"],
    ],
)
def test_hudi(tmp_path, keyed, more):
    table = tmp_path / "table"
    for n, name in enumerate(["a-0_0-1-2_100.parquet", "b-0_0-1-2_200.parquet"]):
        pq.write_table(rows(n), save(table / "2024/01" / name))
    for name in ".hoodie/100.commit", ".hoodie/timeline/200_201.commit":
        save(table / name)
    save(table / "2024/01/.hoodie_partition_metadata")
    assert keyed(table) == keyed(table / "2024") == [0, 1]
    for name in more:
        save(table / name)
    for source in table, table / "2024/01":
        with pytest.raises(FormatError, match=r"is a Hudi table.*\*\*/\*\.parquet'"):
            keyed(source)
