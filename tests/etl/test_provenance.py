"""`footers/` holds what 0.1.0 wrote under `web`: from `out/log.parquet`, and from a new file."""

import duckdb
import pytest

from tests.etl.support import save
from tests.support import TESTDATA
from urlnorm_df import Profile
from urlnorm_df.etl import add_keys
from urlnorm_df.formats import open_source
from urlnorm_df.formats.provenance import fingerprint_of

RELEASED = TESTDATA / "released/0.1.0"
DEFAULT, STANDARD, WEB = (Profile.load(n).fingerprint for n in ("standard-2", "standard", "web"))


def fingerprints(path, *columns):
    with open_source(path) as source:
        return [fingerprint_of(source, column) for column in columns]


def test_another_engine_reads_the_profile_of_each_column(tmp_path):
    add_keys(save(tmp_path / "in.csv"), tmp_path / "1.parquet", keys="n1url")
    again = tmp_path / "2.parquet"
    add_keys(tmp_path / "1.parquet", again, column={"url": "web_"}, keys="n1url", profile="web")
    query = "SELECT decode(key), decode(value) FROM parquet_kv_metadata(?)"
    with duckdb.connect() as connection:
        footer = dict(connection.execute(query, [str(again)]).fetchall())
    assert {key: text for key, text in footer.items() if key.endswith(("profile", "print"))} == {
        "urlnorm.profile": "web",
        "urlnorm.fingerprint": WEB,
        "urlnorm.column.n1url.profile": "standard-2",
        "urlnorm.column.n1url.fingerprint": DEFAULT,
        "urlnorm.column.web_n1url.profile": "web",
        "urlnorm.column.web_n1url.fingerprint": WEB,
    }


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_a_replaced_column_takes_the_new_profile(tmp_path, kind):
    first, second = tmp_path / f"1.{kind}", tmp_path / f"2.{kind}"
    add_keys(save(tmp_path / "in.csv"), first)
    add_keys(first, second, keys="n2url", profile="web", replace_keys=True)
    assert fingerprints(second, "n1url", "n2url", "url", "absent") == [DEFAULT, WEB, None, None]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("out/log.parquet", {"n1url": STANDARD, "n2url": STANDARD, "url": None}),
        ("out/log.csv", {"n1url": None}),
        ("footers/two_columns.parquet", {"n1url": WEB, "ref_n1url": WEB}),
        ("footers/keyed_twice.parquet", {"n1url": None, "web_n1url": None}),
    ],
)
def test_a_released_footer_tells_what_it_can(tmp_path, name, expected):
    assert fingerprints(RELEASED / name, *expected) == list(expected.values())
    again = tmp_path / "again.parquet"
    add_keys(RELEASED / name, again, column={"url": "new_"}, profile="momentum")
    assert fingerprints(again, *expected) == list(expected.values())


@pytest.mark.parametrize(("second", "expected"), [("standard", STANDARD), ("web", None)])
def test_joined_files_must_agree(tmp_path, second, expected):
    for number, profile in enumerate(["standard", second]):
        add_keys(save(tmp_path / "in.csv"), tmp_path / f"parts/{number}.parquet", profile=profile)
    run = add_keys(tmp_path / "parts/*.parquet", tmp_path / "all.parquet", column={"url": "new_"})
    assert fingerprints(tmp_path / "all.parquet", "n1url", "new_n1url") == [expected, DEFAULT]
    assert bool(run.files[0].notes) == (expected is None)
