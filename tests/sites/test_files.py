"""A site list is a table or lines by what each file holds, whatever lies around it."""

import shutil

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from urlnorm_df.errors import FormatError
from urlnorm_df.sites.files import read_files

TABLE = pa.table({"rank": [1, 2], "domain": ["example.com", "example.org"]})
ENTRIES = ["example.com", "example.org"]


def entries(path):
    return read_files([path], None, None)["line"].cast(pa.string()).to_pylist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("top.csv", "rank,domain\n1,example.com\n2,example.org\n"),
        ("top.csv", "1,example.com\n2,example.org\n"),
        ("top.txt", "# rank,domain\nexample.com\nexample.org\n"),
        ("top", "example.com\nexample.org\n"),
    ],
)
def test_a_file_in_a_folder_or_a_zip(tmp_path, name, text):
    (folder := tmp_path / "lists").mkdir()
    (folder / name).write_text(text)
    assert entries(folder) == entries(shutil.make_archive(folder, "zip", folder)) == ENTRIES


def test_a_folder_of_parquet_and_lines(tmp_path):
    pq.write_table(TABLE, tmp_path / "part-0")
    assert entries(tmp_path) == ENTRIES
    (tmp_path / "more.txt").write_text("example.net\n")
    assert entries(tmp_path) == ["example.net", *ENTRIES]


def test_a_delta_table(tmp_path):
    deltalake.write_deltalake(tmp_path, TABLE)
    deltalake.DeltaTable(tmp_path).delete("rank = 2")
    assert entries(tmp_path) == ENTRIES[:1]


def test_bytes_that_do_not_decode(tmp_path):
    (tmp_path / "a.txt").write_bytes("example.com".encode("utf-16")[:-1])
    with pytest.raises(FormatError, match="Save it as UTF-8"):
        entries(tmp_path / "a.txt")
