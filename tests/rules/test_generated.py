"""What must hold for any rules."""

import copy
import pickle
import random
import tomllib
from urllib.parse import unquote

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import urlnorm_df as un
from tests.rules.generated import ACTIONS, mixed_urls, random_rules, url_for_rules
from tests.support import agreed_keys, agreed_task
from tests.support.awkward_urls import awkward_urls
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
    for _ in range(250):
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


@pytest.mark.slow
@pytest.mark.parametrize("parser", ["browser", "go"])
@pytest.mark.parametrize("strip_www", [True, False])
def test_each_of_many_hosts_finds_its_rules(parser, strip_www):
    rng = random.Random(3)
    names = [f"{'h' * rng.randrange(1, 40)}{number}.jp" for number in range(3000)]
    actions = {
        "wrappers": {"take": "http://in.example{rest}"},
        "rewrites": {"to_path": "/new"},
        "app_stores": {"take": "{rest}", "app": "ios"},
        "trackers": {"drop": "x"},
        "sites": {"segments": 1},
    }
    rules = {"parser": parser, "strip_www": strip_www, "aliases": {}} | {k: [] for k in actions}
    for name in names:
        for start in rng.sample(["", "*.", "a.", "*.a."], 2):
            kind = rng.choice(["aliases", *actions])
            if kind == "aliases":
                rules[kind][start + name] = "desktop.example"
            else:
                where = {"hosts": start + name, "path_starts": rng.choice(["/", "/a/", "/Z/"])}
                rules[kind].append(where | actions[kind])
    profile = Profile(rules)
    starts = ["", "www.", "a.", "b.a.", "c.b.a.", "x", ".", ".a.", "b.."]
    ends = ["", "/a/1", "/Z/1", "/b/1", "/a/1?x=1"]
    urls = [f"http://{rng.choice(starts)}{name}{rng.choice(ends)}" for name in names]

    keys = agreed_keys(urls, profile)
    assert sum(a != b for a, b in zip(keys, agreed_keys(urls), strict=True)) > 500
    sites = un.SiteList(["desktop.example", "in.example"], profile=profile)
    agreed_task(urls, sites._task())
    assert "desktop.example" in sites.match_arrow(urls).to_pylist()


def test_own_rules_run_in_the_kernel():
    """Only the odd result is deferred: a wrapper that wraps itself, say, or `//` in a new path."""
    rng = random.Random(2)
    deferred = []
    for _ in range(40):
        rules = rules_of(Profile(random_rules(rng) | {"parser": "browser"}))
        # The definition takes the password out of a URL inside another.
        urls = pa.array(
            [url for _ in range(200) if "u:p" not in unquote(url := url_for_rules(rng))]
        )
        deferred.append(kernel.key_array(urls, COLUMNS, rules).deferred)
    assert sum(count == 0 for count in deferred) >= 30
