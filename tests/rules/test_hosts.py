"""How a host finds its rules, through wildcards and chains of aliases."""

import itertools
import random

import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import agreed_keys, agreed_task

PATHS = ["", "/", "/A", "/A/", "/A/b", "/A/b/c/", "//A", "/A//b", "/~k/b", "/x/1", "/A/b?id=1&t=2"]
PATHS += [f"/{'s' * size}/b/c" for size in (30, 31, 32, 33, 64)] + ["/" + "s" * 32]
# After some of these, the host is not the run that it seemed to be.
PATHS += [
    "/%41 b/c",
    "/x/../A/é",
    "?é",
    "#é",
    "\\A",
    ":8080/A/b",
    ":80/A",
    "@to.example/A",
    "\tx/A",
]


@pytest.fixture(
    params=[
        ("browser", True),
        ("go", False),
        pytest.param(("browser", False), marks=pytest.mark.slow),
        pytest.param(("go", True), marks=pytest.mark.slow),
    ],
    ids=str,
)
def check(request):
    """Holds every way into the kernel against the definition, and gives the keys of each URL."""
    parser, strip_www = request.param

    def check(rules, names):
        profile = un.Profile(rules | {"parser": parser, "strip_www": strip_www})
        urls = [f"http://{name}{path}" for name in names for path in PATHS]
        rows = agreed_keys(urls, profile)
        for key, one in (("n1url", un.first_normalize_url), ("n2url", un.second_normalize_url)):
            expected = [row[key] for row in rows]
            assert un.normalize(urls, keys=[key], profile=profile)[key].to_pylist() == expected
            assert [one(url, profile=profile) for url in urls] == expected
        agreed_task(urls, un.SiteList(["to.example", urls[0]], profile=profile)._task())
        return {url: (row["n1url"], row["n2url"]) for url, row in zip(urls, rows, strict=True)}

    return check


def test_site_depths(check):
    sites = [{"hosts": f"depth{depth}.example", "segments": depth} for depth in (0, 1, 2, 64)]
    sites += [
        {"hosts": "*", "segments": 3},
        {"hosts": "depth1.example", "path_starts": "/x/", "segments": 2},
        {"hosts": "lower.example", "segments": 1, "lowercase": True},
        {"hosts": "param.example", "segments": 1, "param": "id"},
        {"hosts": "some.example", "path_starts": "/x/", "segments": 1},
        {"hosts": "*.wild.example", "segments": 2},
    ]
    names = ["depth0", "depth1", "depth2", "depth64", "lower", "param", "some", "none", "a.b.wild"]
    keys = check({"sites": sites}, [f"{name}.example" for name in names])
    assert keys["http://depth1.example/A/b"][1] == "http://depth1.example/A"
    assert keys["http://depth1.example/x/1"][1] == "http://depth1.example/x/1"
    assert keys["http://none.example/A/b/c/"][1] == "http://none.example/A/b/c"


def test_aliases_lead_to_the_rules_of_their_target(check):
    chain = [f"step{number}.example" for number in range(10)] + ["to.example"]
    aliases = dict(itertools.pairwise(chain)) | {
        "*.wild.example": "to.example",
        "*.near.wild.example": "near.example",
        "exact.wild.example": "exact.example",
        "*.old.example": "*.wild.example",
        "*.moved.example": "*.new.example",
        "*.self.example": "a.self.example",
        "numbered.example": "www7.to.example",
        "long.example": "l" * 60 + ".example",
    }
    rules = {
        "aliases": aliases,
        "sites": [{"hosts": ["to.example", "www.to.example", "a.new.example"], "segments": 1}],
        "trackers": [{"hosts": "to.example", "drop": "t"}],
        "rewrites": [{"hosts": ["to.example", "step9.example"], "path": "/x/1", "to_path": "/y"}],
    }
    starts = ["a.", "b.a.", "www.", "www7.", ""]
    keys = check(rules, [start + name.removeprefix("*.") for name in aliases for start in starts])
    assert keys["http://b.a.wild.example/A/b"] == ("http://to.example/A/b/", "http://to.example/A")
    assert keys["http://a.moved.example/A/b"][1] == "http://a.new.example/A"


def test_a_moved_host_takes_the_rules_of_its_new_name(check):
    aliases = {
        "*.old.example": "*.new.example",
        "*.m.new.example": "*.new.example",
        "*.older.example": "*.old.example",
        "*.lost.example": "*.wild.example",
        "*.wild.example": "to.example",
        "again.new.example": "to.example",
    }
    depths = {"*.new": 1, "new": 2, "exact.new": 3, "*.deep.er.new": 0, "own.old": 3}
    rules = {
        "aliases": aliases,
        "sites": [{"hosts": f"{name}.example", "segments": n} for name, n in depths.items()],
        "trackers": [
            {"hosts": "*.new.example", "drop": "t"},
            {"hosts": "new.example", "drop": "id"},
        ],
        "rewrites": [{"hosts": "*.old.example", "path": "/x/1", "to_path": "/y"}],
    }
    starts = ["", "a.", "b.a.", "www.", "www7.", "m.", "a.m.", "own.", "again.", "exact.", "t."]
    starts += ["a.exact.", "er.", "deep.er.", "a.deep.er."]
    ends = ["old.example", "m.new.example", "older.example", "lost.example"]
    keys = check(rules, [start + end for start in starts for end in ends])
    for end in ends[:3]:
        sites = [keys[f"http://{start}.{end}/A/b/c/"][1] for start in ("b.a", "a.m", "exact")]
        assert sites == [
            "http://b.a.new.example/A",
            "http://a.new.example/A",
            "http://exact.new.example/A/b/c",
        ]
        assert keys[f"http://again.{end}/"][1] == "http://to.example"


@pytest.mark.parametrize("size", [32, 33, 200])
def test_a_host_is_not_moved_past_the_longest_name(check, size):
    def name_of(size):
        return "n" * (1 + (size - 1) % 10) + ".ninechars" * ((size - 1) // 10)

    target = name_of(size)
    starts = [name_of(n) for n in (30, 31, 32, 125, 126, 252 - size, 253 - size)]
    keys = check({"aliases": {"*.a.example": f"*.{target}"}}, [f"{s}.a.example" for s in starts])
    assert [keys[f"http://{start}.a.example/"][1] for start in starts[-2:]] == [
        f"http://{starts[-2]}.{target}",
        f"http://{starts[-1]}.a.example",
    ]


def test_a_moved_host_may_lose_a_www_that_it_had_kept(check):
    keys = check({"aliases": {"*.test": "*.to.example"}}, ["www.test", "a.test", "www.a.test"])
    assert keys["http://a.test/"][1] == "http://a.to.example"


@pytest.mark.slow
@pytest.mark.parametrize("strip_www", [False, True])
def test_random_aliases_among_a_few_labels(strip_www):
    """So few that aliases often chain, and move hosts onto names with rules."""
    rng = random.Random(5)
    labels = ["a", "b", "ba", "www"]
    names = [
        ".".join([*start, "test"])
        for count in range(4)
        for start in itertools.product(labels, repeat=count)
    ]
    urls = [f"http://{name}/1/2/3{query}" for name in names for query in ("", "?t=1")]

    def pattern(wild_share):
        return "*." * (rng.random() < wild_share) + rng.choice(names[: rng.choice([5, 21])])

    loaded = 0
    while loaded < 60:
        rules = {
            "strip_www": strip_www,
            "aliases": {pattern(0.9): pattern(0.8) for _ in range(rng.randint(1, 3))},
            "sites": [{"hosts": pattern(0.5), "segments": depth} for depth in (1, 2, 3)],
            "trackers": [{"hosts": pattern(0.5), "drop": "t"}],
        }
        try:
            profile = un.Profile(rules)
        except un.RuleError:
            continue
        agreed_keys(urls, profile)
        loaded += 1


def test_names_that_differ_in_one_byte_keep_their_own_rules(check):
    names = [f"{'s' * at}{letter}{'s' * (40 - at)}.jp" for at in (0, 7, 16, 39) for letter in "ab"]
    keys = check({"aliases": dict.fromkeys(names[::2], "to.example")}, names)
    sites = [keys[f"http://{name}/"][1].removeprefix("http://") for name in names]
    assert (set(sites[::2]), sites[1::2]) == ({"to.example"}, names[1::2])


@pytest.mark.slow
def test_rows_that_each_end_their_buffer():
    """Such rows are copied, for the sake of their padding."""
    sizes = [0, 1, 65_000, 65_000, 500, 65_518, 65_519, 3] * 10
    urls = [f"http://{number:02}.example/{'p' * size}" for number, size in enumerate(sizes)]
    expected = [row["n1url"] for row in agreed_keys(urls)]
    views = pa.concat_arrays([pa.array([url, None], pa.string_view()) for url in urls])
    keys = un.normalize(views)["n1url"].to_pylist()
    assert (keys[::2], set(keys[1::2])) == (expected, {None})
