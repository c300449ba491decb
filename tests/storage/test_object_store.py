"""Against an S3 server on loopback. Nothing is taken from the environment's own settings."""

import io
import os

import deltalake
import pyarrow.parquet as pq
import pytest

from tests.etl.support import N1URL, URL, files_in, numbers_in, rows, save, statuses
from tests.tables.support import delete_by_vector
from urlnorm_df.etl import FormatError, OptionError, add_keys
from urlnorm_df.formats import open_source
from urlnorm_df.storage import publishing

pytestmark = pytest.mark.slow
NAMES = ["m=01/at=10%3A00/a b.parquet", "m=02/b.csv"]


@pytest.fixture(scope="module")
def endpoints():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        from moto.server import ThreadedMotoServer

        servers = [ThreadedMotoServer("127.0.0.1", 0, verbose=False) for _ in range(2)]
        for server in servers:
            server.start()
        yield [f"127.0.0.1:{server.get_host_and_port()[1]}" for server in servers]
        for server in servers:
            server.stop()


class Bucket:
    def __init__(self, endpoint, name):
        import boto3

        self.endpoint, self.name = endpoint, name
        self.client = boto3.client(
            "s3",
            endpoint_url=f"http://{endpoint}",
            region_name="us-east-1",
            aws_access_key_id="made-up",
            aws_secret_access_key="hush",
        )
        self.client.create_bucket(Bucket=name)

    def uri(self, key):
        options = f"endpoint_override={self.endpoint}&scheme=http&region=us-east-1"
        return f"s3://made-up:hush@{self.name}/{key}?{options}"

    def put(self, key, data):
        self.client.put_object(Bucket=self.name, Key=key, Body=data)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self, prefix):
        found = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])
        return [item["Key"].removeprefix(prefix) for item in found if item["Size"]]


@pytest.fixture
def bucket(endpoints, tmp_path):
    bucket = Bucket(endpoints[0], f"lake-{os.urandom(4).hex()}")
    for name in NAMES:
        bucket.put(f"in/{name}", save(tmp_path / name).read_bytes())
    bucket.put("in/_SUCCESS", b"junk")
    yield bucket
    bucket.client.close()


def test_mirror_and_resume(bucket):
    lake = bucket.uri("in"), bucket.uri("out")
    assert "hush" not in str(add_keys(*lake).to_dict())
    assert bucket.keys("out/") == [NAMES[0], "m=02/.urlnorm/b.csv.receipt", NAMES[1]]
    keyed = pq.read_table(io.BytesIO(bucket.get(f"out/{NAMES[0]}")))
    assert keyed["n1url"].to_pylist() == [N1URL, None]
    with pytest.raises(FileExistsError):
        add_keys(*lake)
    assert statuses(add_keys(*lake, resume=True)) == ["skipped", "skipped"]
    bucket.put(f"in/{NAMES[1]}", bucket.get(f"in/{NAMES[1]}").replace(b"-", b"?"))
    assert statuses(add_keys(*lake, resume=True)) == ["skipped", "written"]
    with pytest.raises(OptionError, match="inside"):
        add_keys(lake[0], bucket.uri("in/keyed"))


def test_a_glob_to_a_local_file(bucket, tmp_path):
    assert add_keys(bucket.uri("in/**/*.parquet"), tmp_path / "all.jsonl").rows == 2


def test_a_failed_upload_leaves_no_object(bucket):
    bucket.put("bad.csv", b'n,url\n1,example.com\n2,"example.org\n')
    with pytest.raises(FormatError, match=f"s3://{bucket.name}/bad.csv, line 3"):
        add_keys(bucket.uri("bad.csv"), bucket.uri("out/bad.parquet"))
    assert bucket.keys("out/") == []


def test_an_object_too_large_to_rename_is_copied(bucket, monkeypatch):
    monkeypatch.setattr(publishing, "_LARGEST_MOVE", 1)
    add_keys(bucket.uri(f"in/{NAMES[0]}"), bucket.uri("out/a.parquet"))
    assert bucket.keys("out/") == ["a.parquet"]
    assert pq.read_metadata(io.BytesIO(bucket.get("out/a.parquet"))).num_rows == 2


@pytest.mark.parametrize("source", ["in", "in/", "in/*"])
def test_an_empty_object_may_mark_a_folder(bucket, source):
    for marker in "in", "in/m=01", "in/m=02", "in/m=02/", "in/m=03", "out":
        bucket.put(marker, b"")
    run = add_keys(bucket.uri(source), bucket.uri("out"))
    assert (run.rows, len(run.files)) == (4, 2)
    assert bucket.keys("out/") == [NAMES[0], "m=02/.urlnorm/b.csv.receipt", NAMES[1]]


def test_a_bucket_of_the_same_name_on_another_server_is_another_place(bucket, endpoints):
    # Both servers keep their objects in this process, so the output has a name of its own.
    here = bucket.uri("in/m=02")
    inside = bucket.uri("in/m=02/keyed")
    for spelling in endpoints[0], endpoints[0].replace("127.0.0.1", "localhost"):
        with pytest.raises(OptionError, match="inside"):
            add_keys(here, inside.replace(endpoints[0], spelling))
    assert add_keys(here, inside.replace(*endpoints)).rows == 2

    one = bucket.uri(f"in/{NAMES[0]}")
    add_keys(one, bucket.uri("out.parquet"))
    with pytest.raises(FileExistsError, match="was made from") as refusal:
        add_keys(one.replace(*endpoints), bucket.uri("out.parquet"), resume=True)
    assert "hush" not in str(refusal.value)


def test_an_object_that_is_replaced_while_it_is_read(bucket):
    key = f"in/{NAMES[1]}"

    def read():
        with open_source(bucket.uri(key)) as source:
            bucket.put(key, bucket.get(key).replace(URL.encode(), URL.upper().encode()))
            return list(source.batches)

    with pytest.raises(FormatError, match="replaced"):
        read()


def test_a_delta_table(bucket, tmp_path):
    table, settings = tmp_path / "table", {"delta.enableDeletionVectors": "true"}
    deltalake.write_deltalake(table, rows(1, 3, 5), partition_by="day", configuration=settings)
    delete_by_vector(table, 1)
    deltalake.write_deltalake(table, rows(2), mode="append")
    deltalake.write_deltalake(table, rows(4), mode="overwrite", predicate="day = 'a b:0'")
    for name in files_in(table):
        bucket.put(f"table/{name}", (table / name).read_bytes())
    add_keys(bucket.uri("table"), tmp_path / "out")
    assert numbers_in(tmp_path / "out") == [1, 4, 5]
    add_keys(bucket.uri("table/day=a%20b%3A0"), tmp_path / "part")
    assert numbers_in(tmp_path / "part") == [4]


def test_an_iceberg_table_that_was_copied_there(bucket, tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    with SqlCatalog("made_up", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("lake")
        table = catalog.create_table("lake.log", rows(1).schema)
        table.append(rows(1, 2))
        table.delete("n = 1")
    for name in files_in(tmp_path / "lake"):
        bucket.put(name, (tmp_path / "lake" / name).read_bytes())
        (tmp_path / "lake" / name).unlink()
    add_keys(bucket.uri("log"), tmp_path / "out")
    assert numbers_in(tmp_path / "out") == [2]
