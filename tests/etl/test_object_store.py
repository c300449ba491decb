"""Against an S3 server on loopback. Nothing is taken from the environment's own settings."""

import io
import os

import pyarrow.parquet as pq
import pytest

from tests.etl.support import N1URL, save, statuses
from urlnorm_df.etl import FormatError, OptionError, add_keys
from urlnorm_df.formats import publishing

pytestmark = pytest.mark.slow
NAMES = ["m=01/at=10%3A00/a b.parquet", "m=02/b.csv"]


@pytest.fixture(scope="module")
def endpoint():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        from moto.server import ThreadedMotoServer

        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        yield f"127.0.0.1:{server.get_host_and_port()[1]}"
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
def bucket(endpoint, tmp_path):
    bucket = Bucket(endpoint, f"lake-{os.urandom(4).hex()}")
    for name in NAMES:
        bucket.put(f"in/{name}", save(tmp_path / name).read_bytes())
    bucket.put("in/_SUCCESS", b"junk")
    yield bucket
    bucket.client.close()


def test_mirror_and_resume(bucket):
    lake = bucket.uri("in"), bucket.uri("out")
    assert "hush" not in str(add_keys(*lake).to_dict())
    assert bucket.keys("out/") == [NAMES[0], "m=02/.b.csv.urlnorm", NAMES[1]]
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
