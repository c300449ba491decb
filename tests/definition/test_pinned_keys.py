"""The cases in testdata/keys. Users have stored these keys: never edit one to make a test pass."""

import tomllib

import pytest

import urlnorm_df as un
from tests.support import TESTDATA, agreed_keys
from urlnorm_df.definition import COLUMNS

CASES = [
    pytest.param(case, profile, id=f"{path.stem}-{number}-{profile}")
    for path in sorted((TESTDATA / "keys").glob("*.toml"))
    for number, case in enumerate(tomllib.loads(path.read_text("utf-8"))["case"], 1)
    for profile in case.get("profiles", ["standard"])
]


@pytest.mark.parametrize(("case", "profile"), CASES)
def test_case(case, profile):
    assert set(case) <= {"shows", "in", "profiles", *COLUMNS}
    expected = dict.fromkeys(["n1url", "n2url", "url_error"])
    expected |= {column: case[column] for column in COLUMNS if column in case}
    (row,) = agreed_keys([case["in"]], profile)
    assert {column: row[column] for column in expected} == expected, case["shows"]
    assert un.first_normalize_url(case["in"], profile=profile) == expected["n1url"]
    assert un.second_normalize_url(case["in"], profile=profile) == expected["n2url"]


def test_there_are_cases():
    assert len(CASES) > 100
