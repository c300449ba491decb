"""What must hold for any rules."""

import copy
import pickle
import random
import tomllib

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import urlnorm_df as un
from tests.awkward_urls import awkward_urls
from tests.rules.generated import ACTIONS, mixed_urls, random_rules, url_for_rules
from tests.support import agreed_keys
from urlnorm_df import Profile, RuleError, kernel
from urlnorm_df.definition import COLUMNS
from urlnorm_df.rules import rules_of

SEEDS = st.integers(0, 2**32).map(random.Random)
ANY_VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.text("/{}ab*.:?%", max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("parser", ["browser", "go"])
@settings(max_examples=15)
@given(SEEDS, st.lists(awkward_urls(), max_size=5))
def test_the_kernel_agrees_with_the_definition(parser, rng, urls):
    agreed_keys(urls + mixed_urls(rng, 80), Profile(random_rules(rng) | {"parser": parser}))


@pytest.mark.slow
def test_the_kernel_agrees_under_many_profiles():
    rng = random.Random(1)
    for _ in range(600):
        agreed_keys(mixed_urls(rng, 200), Profile(random_rules(rng)))


@settings(max_examples=15)
@given(SEEDS)
def test_a_profile_survives_being_written_out_or_pickled(rng):
    profile = Profile(random_rules(rng))
    urls = mixed_urls(rng, 80)
    keys = un.normalize(urls, keys=COLUMNS, profile=profile)
    for twin in (Profile(tomllib.loads(profile.to_toml())), pickle.loads(pickle.dumps(profile))):
        assert twin == profile
        assert un.normalize(urls, keys=COLUMNS, profile=twin) == keys


@settings(max_examples=15)
@given(SEEDS)
def test_the_order_of_entries_does_not_matter(rng):
    rules = random_rules(rng)
    for kind in ACTIONS:
        rules[kind] = [entry for entry in rules[kind] if "path_holds" not in entry]
    reversed_rules = rules | {kind: rules[kind][::-1] for kind in ACTIONS}
    reversed_rules["aliases"] = dict(reversed(rules["aliases"].items()))
    assert Profile(reversed_rules) == Profile(rules)


@settings(max_examples=40)
@given(SEEDS, ANY_VALUE)
def test_any_value_anywhere_is_refused_or_works(rng, value):
    rules = copy.deepcopy(random_rules(rng))
    table = rng.choice([rules, *(entry for kind in ACTIONS for entry in rules[kind])])
    table[rng.choice(list(table))] = value
    try:
        profile = Profile(rules)
    except RuleError:
        return
    agreed_keys(mixed_urls(rng, 20), profile)


def test_own_rules_run_in_the_kernel():
    """Only the odd result is deferred: a wrapper that wraps itself, say, or `//` in a new path."""
    rng = random.Random(2)
    deferred = []
    for _ in range(40):
        rules = rules_of(Profile(random_rules(rng) | {"parser": "browser"}))
        urls = pa.array([url_for_rules(rng) for _ in range(100)])
        deferred.append(kernel.key_array(urls, COLUMNS, rules).deferred)
    assert sum(count == 0 for count in deferred) >= 30
