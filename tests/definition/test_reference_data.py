"""Against other people's cases and real URLs, where they are at hand."""

import gzip
import json
import re

import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import SHARED, agreed_keys, needs_reference_data
from urlnorm_df import kernel
from urlnorm_df.rules import BUILT_IN, rules_of

pytestmark = needs_reference_data

CORPORA = [
    "reddit_links",
    "lighthouse_requests",
    pytest.param("jser_links", marks=pytest.mark.slow),
    pytest.param("jp_gov_crawl", marks=pytest.mark.slow),
    pytest.param("pagexray_requests", marks=pytest.mark.slow),
]


def lines(name):
    data = (SHARED / name).read_bytes()
    return (gzip.decompress(data) if name.endswith(".gz") else data).decode().split("\n")[:-1]


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["standard", "momentum"])
def test_generated_cases(profile):
    cases = list(map(json.loads, lines("cases/generated.jsonl.gz")))
    for case, row in zip(cases, agreed_keys([c["in"] for c in cases], profile), strict=True):
        assert {key: row[key] for key in case[profile]} == case[profile], case["in"]


@pytest.mark.parametrize(("profile", "differences"), [("momentum", 0), ("standard", 17)])
def test_cases_of_bs_url_normalizer(profile, differences):
    files = (SHARED / "cases/bs-url-normalizer").glob("*.json")
    cases = [case for path in files for case in json.loads(path.read_bytes())["tests"]]
    rows = agreed_keys([case["in"] for case in cases], profile)
    differing = [
        case
        for case, row in zip(cases, rows, strict=True)
        if any(case[key] != (row[key] or "") for key in row.keys() & case.keys())
    ]
    assert (len(cases), len(differing)) == (187, differences)


@pytest.mark.parametrize("profile", [name for name in BUILT_IN if name != "momentum"])
def test_pairs(profile):
    cases = lines("cases/pairs.jsonl") + lines("cases/web-2-pairs.jsonl")
    cases += lines("cases/pairs-3.jsonl")
    pairs = [pair for pair in map(json.loads, cases) if pair["profile"] == profile]
    assert pairs
    for pair in pairs:
        keys = {row[pair["key"]] for row in agreed_keys(pair["in"], profile)}
        assert None not in keys
        assert len(keys) == (1 if pair["relation"] == "same" else len(pair["in"])), pair["why"]


def test_url_standard_cases():
    cases = [
        case
        for case in json.loads((SHARED / "cases/whatwg-urltestdata.json").read_bytes())
        if isinstance(case, dict)
        and re.match(r"(?i)[\0- ]*https?:" + "//" * bool(case["base"]), case["input"])
    ]
    assert len(cases) > 300
    for case, row in zip(cases, agreed_keys([case["input"] for case in cases]), strict=True):
        name = case.get("hostname", "").removesuffix(".")
        is_usable = re.fullmatch(r"\[.*\]|[a-z0-9_-]+(\.[a-z0-9_-]+)*", name) and name != "http"
        expected = None
        if is_usable:
            port = case["port"] and ":" + case["port"]
            expected = f"{case['protocol']}//{name}{port}{case['pathname']}{case['search']}"
        assert row["curl"] == expected, case["input"]


@pytest.mark.parametrize("profile", BUILT_IN)
@pytest.mark.parametrize("corpus", CORPORA)
def test_the_kernel_keys_real_urls_as_the_definition_does(corpus, profile, pytestconfig):
    urls = lines(f"corpora/{corpus}.txt.gz")
    rules = rules_of(un.Profile.load(profile))
    assert kernel.key_array(pa.array(urls), ["n1url"], rules).deferred < 0.002 * len(urls)
    # The definition takes milliseconds a URL, and the corpora hold 350,000.
    sample = 6000 if pytestconfig.option.thorough else 1000
    agreed_keys(urls[:: max(1, len(urls) // sample)], profile)
