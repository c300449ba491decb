"""What must hold for any input: the kernel agrees with the definition, and keys are stable."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import urlnorm_df as un
from tests.definition.support import check_invariants
from tests.support import agreed_keys
from tests.support.awkward_urls import SECRET, awkward_url, awkward_urls, secretive_url
from urlnorm_df.definition import COLUMNS
from urlnorm_df.rules import BUILT_IN
from urlnorm_df.syntax import punycode

STABLE_PROFILES = [name for name in BUILT_IN if name != "momentum"]
KEYS = ("n1url", "n2url", "r1url", "r2url")


@pytest.mark.parametrize("profile", BUILT_IN)
@given(st.lists(awkward_urls() | st.text() | st.binary(), max_size=20))
def test_the_kernel_agrees_with_the_definition(profile, values):
    for row in agreed_keys(values, profile):
        assert (row["n1url"] is None) == (row["n2url"] is None) == (row["url_error"] is not None)
        assert (row["n1url"] is None) == (row["clean_url"] is None)


@pytest.mark.parametrize("profile", STABLE_PROFILES)
@given(st.lists(awkward_urls(), max_size=20))
def test_keys_are_their_own_keys(profile, urls):
    check_invariants(urls, profile)


@pytest.mark.parametrize("count", [2000, pytest.param(12_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("profile", ["standard-2", "web-3"])
def test_no_secret_reaches_a_key(count, profile):
    rng = random.Random(3)
    urls = [secretive_url(rng) for _ in range(count)]
    assert sum(SECRET in url for url in urls) > count / 2
    check_invariants(urls, profile)
    rows = un.normalize(urls, keys=KEYS, profile=profile).to_pylist()
    for url, row in zip(urls, rows, strict=True):
        assert SECRET.lower() not in "".join(row.values()).lower(), url


@pytest.mark.slow
@pytest.mark.parametrize("profile", BUILT_IN)
def test_many_awkward_urls(profile):
    rng = random.Random(1)
    urls = [awkward_url(rng) for _ in range(20_000)]
    (check_invariants if profile in STABLE_PROFILES else agreed_keys)(urls, profile)


@pytest.mark.slow
@pytest.mark.parametrize("profile", BUILT_IN)
def test_a_key_does_not_depend_on_which_others_are_asked_for(profile):
    rng = random.Random(2)
    urls = [awkward_url(rng) for _ in range(3000)]
    together = un.normalize(urls, keys=COLUMNS, profile=profile)
    for key in COLUMNS:
        assert un.normalize(urls, keys=key, profile=profile)[key].equals(together[key])


@given(st.text())
def test_punycode_is_that_of_python(label):
    assert punycode.encode(label) == label.encode("punycode").decode()
