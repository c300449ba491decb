"""Against Azurite on loopback: an account without a hierarchical namespace, and a made-up key."""

import base64
import io
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import deltalake
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import AzureFileSystem

from tests.etl.support import N1URL, files_in, numbers_in, rows, save, statuses
from urlnorm_df.etl import FormatError, OptionError, add_keys

pytestmark = pytest.mark.slow
AZURITE = Path(sys.prefix, "azurite/node_modules/.bin/azurite-blob")
ACCOUNTS, KEY = ("madeup", "another"), base64.b64encode(b"made up").decode()
NAMES = ["m=01/a b.parquet", "m=02/b.csv"]


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    if not AZURITE.exists():
        pytest.skip("`make test ARGS=--thorough` installs Azurite")
    flags = "--blobHost 127.0.0.1 --blobPort 0 --inMemoryPersistence --silent --disableTelemetry"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AZURE_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AZURITE_ACCOUNTS", ";".join(f"{name}:{KEY}" for name in ACCOUNTS))
        with subprocess.Popen(
            [AZURITE, *flags.split(), "--skipApiVersionCheck"],
            cwd=tmp_path_factory.mktemp("azurite"),
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                ready = next(line for line in server.stdout if "successfully listens" in line)
                yield re.search(r"127\.0\.0\.1:\d+", ready)[0]
            finally:
                server.kill()


class Container:
    def __init__(self, endpoint, account, name):
        from azure.storage.blob import ContainerClient, generate_account_sas

        credential = {"account_name": account, "account_key": KEY}
        self.client = ContainerClient(f"http://{endpoint}/{account}", name, credential)
        self.client.create_container()
        expiry = datetime.now(UTC) + timedelta(hours=1)
        self.token = generate_account_sas(account, KEY, "sco", "rwdlac", expiry)
        self.name, self.start = name, f"abfs://{account}@{endpoint}/{name}"

    def uri(self, key):
        return f"{self.start}/{key}?enable_tls=false&{self.token}"

    def keys(self, prefix):
        found = self.client.list_blobs(prefix)
        return [blob.name.removeprefix(prefix) for blob in found if blob.size]


@pytest.fixture
def containers(endpoint, tmp_path):
    name = f"lake-{os.urandom(4).hex()}"
    both = [Container(endpoint, account, name) for account in ACCOUNTS]
    for key in NAMES:
        both[0].client.upload_blob(f"in/{key}", save(tmp_path / key).read_bytes())
    yield both
    for container in both:
        container.client.close()


def test_mirror_resume_and_overwrite(containers):
    container = containers[0]
    lake = container.uri("in"), container.uri("out")
    assert "sig=" not in str(add_keys(*lake).to_dict())
    assert statuses(add_keys(*lake, resume=True)) == ["skipped", "skipped"]
    assert statuses(add_keys(*lake, overwrite=True, keys="n1url")) == ["written", "written"]
    assert container.keys("out/") == [NAMES[0], "m=02/.urlnorm/b.csv.receipt", NAMES[1]]
    stored = container.client.download_blob(f"out/{NAMES[0]}").readall()
    assert pq.read_table(io.BytesIO(stored)).drop(["url"]).to_pydict() == {"n1url": [N1URL, None]}


def test_a_file_system_with_the_accounts_key(containers, endpoint):
    store = AzureFileSystem(
        ACCOUNTS[0],
        account_key=KEY,
        blob_storage_authority=endpoint,
        dfs_storage_authority=endpoint,
        blob_storage_scheme="http",
        dfs_storage_scheme="http",
    )
    name = containers[0].name
    assert add_keys(f"{name}/in/*/*.csv", f"{name}/all.parquet", filesystem=store).rows == 2
    assert containers[0].keys("all") == [".parquet"]


def test_another_account_is_another_place(containers):
    ours, theirs = containers
    with pytest.raises(OptionError, match="input"):
        add_keys(ours.uri("in"), ours.uri("in"))
    assert add_keys(ours.uri("in"), theirs.uri("in")).rows == 4
    assert NAMES[0] in theirs.keys("in/")


def test_a_failed_upload_leaves_no_blob(containers):
    container = containers[0]
    container.client.upload_blob("bad.csv", b'n,url\n1,example.com\n2,"example.org\n')
    with pytest.raises(FormatError, match="line 3"):
        add_keys(container.uri("bad.csv"), container.uri("out/bad.parquet"))
    assert container.keys("out/") == []


def test_a_delta_table(containers, tmp_path):
    deltalake.write_deltalake(tmp_path / "table", rows(1, 2))
    deltalake.DeltaTable(tmp_path / "table").delete("n = 1")
    for name in files_in(tmp_path / "table"):
        containers[0].client.upload_blob(f"table/{name}", (tmp_path / "table" / name).read_bytes())
    add_keys(containers[0].uri("table"), tmp_path / "out")
    assert numbers_in(tmp_path / "out") == [2]
