"""Delta tables, and what holds for every kind of table."""

import json
import shutil
import sys
from datetime import UTC, datetime
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.etl.support import files_in, numbers_in, printed, rows, save, statuses
from tests.support import ROOT
from tests.tables.support import delete_by_vector
from urlnorm_df import report
from urlnorm_df.etl import FormatError, add_keys, dedupe_files
from urlnorm_df.formats import open_source


@pytest.fixture
def delta(tmp_path):
    table = tmp_path / "lake/my table"
    for numbers in (1, 2), (3, 4):
        deltalake.write_deltalake(table, rows(*numbers), mode="append", partition_by=["day"])
    return table


def test_deleted_rows_stay_deleted_however_the_table_is_reached(delta, keyed):
    deltalake.DeltaTable(delta).delete("n = 3")
    assert keyed(delta) == keyed(delta.parent) == keyed(delta.parent / "my*") == [1, 2, 4]
    (link := delta.parent.with_name("link")).symlink_to(delta / "day=a%20b%3A1")
    assert keyed(link) == keyed(link.resolve()) == keyed(delta / "day=*1") == [1]
    assert keyed(delta / "day=*") == [1, 2, 4]
    assert keyed(delta / "**/*.parquet") == [1, 2, 3, 4]
    assert report(delta).summary["rows"].item() == 3
    shutil.copytree(delta, twin := delta.with_name("my%20table"))
    with pytest.raises(FormatError, match="would take the % in its path for an escape"):
        keyed(twin)


@pytest.mark.parametrize(
    ("sign", "kind", "library"),
    [
        ("_delta_log/0.json", "delta", "deltalake"),
        ("metadata/v1.metadata.json", "iceberg", "pyiceberg"),
        (".hoodie/hoodie.properties", "hudi", "hudi"),
    ],
)
def test_a_table_needs_its_extra_and_sound_metadata(
    tmp_path, keyed, monkeypatch, sign, kind, library
):
    pq.write_table(rows(1), save(tmp_path / "table/data/a.parquet"))
    save(tmp_path / "table" / sign)
    with pytest.raises(FormatError, match=f"{kind.title()} table that cannot be read: ."):
        keyed(tmp_path / "table")
    for name in [name for name in sys.modules if name.partition(".")[0] == library]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"urlnorm_df.tables.{kind}")
    with pytest.raises(FormatError, match=rf"{library} is not installed.*\[{kind}\]"):
        keyed(tmp_path / "table")
    assert keyed(tmp_path / "table/**/*.parquet") == [1]


def test_a_missing_file_stops_the_run(delta, keyed):
    (file := next(delta.rglob("part-*"))).unlink()
    with pytest.raises(FormatError, match=f"{file.name}: cannot be read"):
        keyed(delta)


def by_hand(table, file, protocol, fields, partition=(), **settings):
    """A Delta table of one file, which lies under a prefix that names no partition."""
    pq.write_table(file, stored := save(table / "Qx/1.parquet"))
    columns = [{"name": n, "type": t, "nullable": True, "metadata": m} for n, t, m in fields]
    metadata = {
        "id": "made-up",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": columns}),
        "partitionColumns": list(partition),
        "configuration": settings,
    }
    add = {"path": "Qx/1.parquet", "partitionValues": dict(partition), "dataChange": True}
    add |= {"size": stored.stat().st_size, "modificationTime": 0}
    actions = [{"protocol": protocol}, {"metaData": metadata}, {"add": add}]
    save(table / f"_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return table


def with_features(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return versions | {"readerFeatures": features[:1], "writerFeatures": features}


ONE_URL, URL_FIELD = pa.table({"url": ["a.jp"]}), ("url", "string", {})
KEYED = {"url": "a.jp", "n2url": "http://a.jp"}


@pytest.mark.parametrize("features", [["madeUp"], ["catalogManaged", "inCommitTimestamp"]])
def test_what_deltalake_refuses_is_refused(tmp_path, keyed, features):
    settings = {"delta.enableInCommitTimestamps": "true"}
    table = by_hand(tmp_path / "t", ONE_URL, with_features(*features), [URL_FIELD], **settings)
    with pytest.raises(FormatError, match=r"(?i)cannot be read: .*(madeUp|catalog)"):
        keyed(table)


def test_partition_values_come_from_the_log(tmp_path):
    fields = [URL_FIELD, ("day", "date", {}), ("n", "long", {})]
    protocol, partition = {"minReaderVersion": 1, "minWriterVersion": 2}, {"day": "2024-01-31"}
    table = by_hand(tmp_path / "t", ONE_URL, protocol, fields, partition | {"n": None})
    assert printed(add_keys, table, keys="n2url") == [KEYED | partition | {"n": None}]
    add_keys(table, tmp_path / "out")
    assert pq.read_schema(tmp_path / "out/Qx/1.parquet").field("day").type == pa.date32()


def test_a_mirror_reads_as_a_partitioned_folder(delta, tmp_path):
    dedupe_files(delta, tmp_path / "out", on="n2url", keep="max", by="n", within="day")
    kept = pq.read_table(tmp_path / "out").sort_by("n")
    assert kept.to_pylist() == rows(3, 4).to_pylist()


def test_columns_are_found_by_field_id(tmp_path):
    stored = pa.schema([pa.field("old", pa.string(), metadata={"PARQUET:field_id": "1"})])
    mapping = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"}
    table = by_hand(
        tmp_path / "t",
        pa.table([["a.jp"]], schema=stored),
        {"minReaderVersion": 2, "minWriterVersion": 5},
        [("url", "string", mapping)],
        **{"delta.columnMapping.mode": "id", "delta.columnMapping.maxColumnId": "1"},
    )
    assert printed(add_keys, table, keys="n2url") == [KEYED]


@pytest.mark.parametrize("settings", [{}, {"delta.columnMapping.mode": "name"}], ids=str)
def test_first_and_last_follow_the_commits(tmp_path, settings):
    table = tmp_path / "table"
    for n in range(0, 24, 2):
        deltalake.write_deltalake(table, rows(n, n + 1), mode="append", configuration=settings)
        if n == 10:
            deltalake.DeltaTable(table).create_checkpoint()
    assert [row["n"] for row in printed(dedupe_files, table)] == list(range(24))
    for keep, n in ("first", 0), ("last", 23):
        assert [row["n"] for row in printed(dedupe_files, table, on="n2url", keep=keep)] == [n]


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


@pytest.mark.parametrize("glob", ["", "day=*"])
def test_so_does_one_whose_receipts_give_paths(delta, tmp_path, glob):
    add_keys(delta / glob, out := tmp_path / "out")
    released = pq.read_metadata(ROOT / "testdata/released/0.2.0/out/log.parquet").metadata
    for name in files_in(out):
        receipt = json.loads(released[b"urlnorm.receipt"]) | {"input": [str(delta / name)]}
        table = pq.ParquetFile(out / name).read()
        footer = {"urlnorm.receipt": json.dumps(receipt)}
        pq.write_table(table.replace_schema_metadata(footer), out / name)
    deltalake.write_deltalake(delta, rows(5), mode="overwrite")
    add_keys(delta / glob, out, resume=True)
    assert numbers_in(out) == [5]


def test_the_partitions_of_a_table_may_share_a_mirror(delta, tmp_path):
    for partition in delta.glob("day=*"):
        add_keys(partition, tmp_path / "out", resume=True)
    add_keys(partition, tmp_path / "out", resume=True, to="csv")
    assert numbers_in(tmp_path / "out") == [1, 2, 3, 4]


def joined(table):
    found = printed(add_keys, table, keys="n2url")
    assert {row.pop("n2url") for row in found} == {"http://example.com"}
    return sorted(found, key=lambda row: row["n"])


def test_mapped_columns_have_the_tables_names(tmp_path):
    nested = rows(1, 2).append_column("ads", pa.array([[{"id": 7}], None]))
    mapped = {"delta.columnMapping.mode": "name"}
    deltalake.write_deltalake(tmp_path / "table", nested, partition_by="day", configuration=mapped)
    assert joined(tmp_path / "table") == nested.to_pylist()
    add_keys(tmp_path / "table", tmp_path / "out")
    deltalake.write_deltalake(tmp_path / "table", nested[:1], mode="append")
    assert add_keys(tmp_path / "table", tmp_path / "out", resume=True).files_skipped == 2
    assert numbers_in(tmp_path / "out") == [1, 1, 2]


@pytest.mark.parametrize("mode", ["none", "name", "id"])
def test_the_rows_are_those_of_deltalake_s_own_scan(tmp_path, mode):
    inner = pa.struct({"at": pa.timestamp("us", "UTC"), "cost": pa.decimal128(9, 2)})
    item = {"at": datetime(1969, 1, 1, tzinfo=UTC), "cost": Decimal("1.50")}
    columns = {
        "ads": pa.array([[item, None], None], pa.list_(inner)),
        "by_slot": pa.array([{"top": item}, {}], pa.map_(pa.string(), inner)),
        "page": pa.array([None, {"first": item}], pa.struct({"first": inner})),
    }
    written = pa.table(rows(1, 2).to_pydict() | columns)
    settings = {"partition_by": "day", "configuration": {"delta.columnMapping.mode": mode}}
    for _ in range(2):
        deltalake.write_deltalake(tmp_path, written, mode="append", **settings)
    (table := deltalake.DeltaTable(tmp_path)).delete("n = 1 and ads is null")
    with open_source(tmp_path) as source:
        ours = pa.Table.from_batches(source.batches).sort_by("n").to_pylist()
    assert ours == sorted(pa.table(table.scan()).to_pylist(), key=lambda row: row["n"])
    assert len(ours) == 4


def test_a_partition_that_is_gone_leaves_the_mirror(delta, tmp_path):
    add_keys(delta / "day=*", tmp_path / "out")
    deltalake.DeltaTable(delta).delete("day = 'a b:0'")
    shutil.rmtree(delta / "day=a%20b%3A0")
    add_keys(delta / "day=*1", tmp_path / "out", resume=True)
    assert numbers_in(tmp_path / "out") == [1, 2, 3, 4]
    add_keys(delta / "day=*", tmp_path / "out", resume=True)
    assert numbers_in(tmp_path / "out") == [1, 3]


def test_tables_and_files_in_one_tree(tmp_path):
    for n in 2, 10:
        deltalake.write_deltalake(tmp_path / f"lake/month={n}/t", rows(n), partition_by="url")
    pq.write_table(rows(11), save(tmp_path / "lake/month=11/a.parquet"))
    found = printed(add_keys, tmp_path / "lake")
    assert [(row["n"], row["month"]) for row in found] == [(2, "2"), (10, "10"), (11, "11")]


def test_a_column_that_was_added_is_null_in_older_files(tmp_path):
    table, wider = tmp_path / "table", rows(2).append_column("note", [["new"]])
    for _ in range(2):
        deltalake.write_deltalake(table, rows(1), mode="overwrite")
    deltalake.write_deltalake(table, wider, mode="append", schema_mode="merge")
    assert [row["note"] for row in joined(table)] == [None, "new"]


def test_a_mirror_gains_the_columns_that_its_table_does(tmp_path):
    table, wider = tmp_path / "table", rows(1, 2).append_column("rank", [[5, 6]])
    deltalake.write_deltalake(table, rows(1))
    add_keys(table, tmp_path / "mirror")
    deltalake.write_deltalake(table, wider, mode="append", schema_mode="merge")
    assert {(row["n"], row["rank"]) for row in joined(table)} == {(1, None), (1, 5), (2, 6)}
    assert add_keys(table, tmp_path / "mirror", resume=True).files_written == 2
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
        assert job(*run, resume=True).rows == 0
        left = pq.read_table(run[1])
        assert (len(left), left.column_names[:3]) == (0, ["n", "url", "day"])
    assert report(delta).summary["rows"].item() == 0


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
