import json

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import agreed_keys
from urlnorm_df.etl import add_keys

HASHES = ["n1hash", "n2hash"]
URLS = ["https://example.com/a", "-", None]
# As ClickHouse's xxHash64 gives it for `http://example.com/a/`.
EXPECTED = [-3243071495287936837, None, None]


def test_keys_of_every_size():
    rows = agreed_keys([f"http://{'h' * (size % 40)}a.jp/{'p' * size}" for size in range(200)])
    assert len({row["n1hash"] for row in rows}) == 200


@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_a_hash_alone(kind):
    hashes = un.normalize(pa.array(URLS).cast(kind), keys="n1hash")["n1hash"]
    assert hashes == pa.chunked_array([EXPECTED], pa.int64())


@pytest.mark.parametrize("urls", [[], pa.nulls(2)])
def test_a_column_with_no_url_has_the_same_type(urls):
    assert un.normalize(urls, keys=HASHES).schema.types == [pa.int64()] * 2


def test_a_lazy_frame_knows_the_type():
    plan = un.with_keys(pl.LazyFrame({"url": URLS}), "url", keys=HASHES)
    assert plan.collect_schema()["n2hash"] == pl.Int64
    assert plan.collect()["n1hash"].to_list() == EXPECTED


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("parquet", pl.read_parquet),
        ("csv", pl.read_csv),
        ("jsonl", lambda path: pl.DataFrame(list(map(json.loads, path.read_text().splitlines())))),
    ],
)
def test_files_keep_every_digit(suffix, read, tmp_path):
    pl.DataFrame({"id": [1, 2, 3], "url": URLS}).write_ndjson(tmp_path / "in.jsonl")
    add_keys(tmp_path / "in.jsonl", tmp_path / f"out.{suffix}", keys=HASHES)
    assert read(tmp_path / f"out.{suffix}")["n1hash"].to_list() == EXPECTED
