"""A batch is bounded by the bytes of its values, however little room they took in the file."""

import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from urlnorm_df.formats import batching, decoding, open_source, parquet
from urlnorm_df.formats.delimited import reading as delimited
from urlnorm_df.formats.json import reading as jsonl

A, WIDE, LIMIT = "https://example.com/a", "x" * 5000, 100_000
CELLS = ["short"] * 2000 + [WIDE] * 300


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module, name in [
        (batching, "BATCH_BYTES"),
        (parquet, "BATCH_BYTES"),
        (decoding, "BLOCK_BYTES"),
        (delimited, "_SAMPLE_CHARACTERS"),
    ]:
        monkeypatch.setattr(module, name, LIMIT)
    monkeypatch.setattr(parquet, "_LONG_VALUE", 1000)
    for module in batching, jsonl:
        monkeypatch.setattr(module, "BATCH_CELLS", LIMIT // 16)


def rows_of(path):
    with open_source(path) as source:
        batches = [batch.to_pylist() for batch in source.batches]
    assert max(len(repr(batch)) for batch in batches) < 5 * LIMIT
    return [row for batch in batches for row in batch]


@pytest.mark.parametrize(
    "column",
    [
        pa.array(CELLS),
        pa.array(CELLS).dictionary_encode(),
        pa.chunked_array(pl.Series(["short", WIDE]).gather([0] * 2000 + [1] * 300)),
        pa.array([{"body": [cell]} for cell in CELLS]),
        pa.array([[("body", cell)] for cell in CELLS], pa.map_(pa.string(), pa.string())),
    ],
    ids=lambda column: str(column.type),
)
@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_wide_value_that_comes_late_and_repeats(tmp_path, kind, column):
    table, path = pa.table({"cell": column}), tmp_path / f"a.{kind}"
    if kind == "parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)
    assert rows_of(path) == table.to_pylist()


def test_views_that_share_nothing_stay_together():
    table = pa.table({"cell": pa.array(CELLS, pa.string_view())})
    assert [len(batch) for batch in batching.split(table.to_batches()[0])] == [len(CELLS)]


def test_wide_rows_of_text(tmp_path):
    (tmp_path / "a.csv").write_text("url,body\n" + f"{A},{WIDE}\n" * 300)
    assert rows_of(tmp_path / "a.csv") == [{"url": A, "body": WIDE}] * 300


def test_short_rows_under_a_wide_header(tmp_path):
    names = ["url", *map(str, range(200))]
    (tmp_path / "a.csv").write_text(",".join(names) + f"\n{A},1" * 500)
    assert [row["url"] for row in rows_of(tmp_path / "a.csv")] == [A] * 500


def test_records_that_each_have_few_of_many_fields(tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({n: n}) for n in range(300)))
    assert [row[str(n)] for n, row in enumerate(rows_of(tmp_path / "a.jsonl"))] == [*range(300)]
