"""That the kernel is there, does the work, and can be done without."""

import json
import random
from urllib.parse import unquote_to_bytes

import pyarrow as pa
import pytest

import urlnorm_df as un
from benchmarks import adlog
from tests.support import agreed_keys, agreed_task, run_python
from urlnorm_df import kernel
from urlnorm_df.definition import COLUMNS
from urlnorm_df.definition.columns import TEXT, Column
from urlnorm_df.kernel.tasks import Task
from urlnorm_df.rules import BUILT_IN, rules_of


def test_the_kernel_loaded():
    assert kernel.LOADED


@pytest.mark.parametrize("profile", BUILT_IN)
@pytest.mark.parametrize("kind", adlog.KINDS)
def test_what_logs_are_full_of_is_not_deferred(kind, profile):
    urls = adlog.urls(200, kind=kind)
    agreed_keys(urls, profile)
    rules = rules_of(un.Profile.load(profile))
    # A link has its host as a browser writes it, and Go's parser writes these otherwise.
    spared = {"clean_url"} if (kind, profile) == ("IDN hosts", "momentum") else set()
    assert kernel.key_array(pa.array(urls), list(COLUMNS.keys() - spared), rules).deferred == 0


def test_queries_of_every_length_sort_by_name_and_keep_the_order_of_values():
    rng = random.Random(1)
    names = ["a", "B", "long_name_1", "long_name_2", "long_nam", "long_na", "%00", "%7F", "%FF", ""]
    queries = [[f"{rng.choice(names)}={n}" for n in range(count)] for count in range(1, 140)]
    rows = agreed_keys(["http://a.jp/?" + "&".join(pairs) for pairs in queries])
    for pairs, row in zip(queries, rows, strict=True):
        in_order = sorted(pairs, key=lambda pair: unquote_to_bytes(pair.partition("=")[0]))
        assert row["n1url"] == "http://a.jp/?" + "&".join(in_order)


@pytest.mark.parametrize("shortest", ["i", "index", "index.js", "index.html"])
def test_index_pages_and_wildcards_are_found_whatever_the_shortest_is(shortest):
    pages = [shortest, "default.aspx"]
    aliases = {f"*.{name}": "b.jp" for name in pages}
    profile = un.Profile({"extends": "standard", "index_pages": pages, "aliases": aliases})
    for name in pages:
        urls = [f"http://a.jp/{name}", f"http://a.jp/{name}/{name}/", f"http://x.{name}"]
        urls += [f"http://a.jp/x{name}", f"http://x.x{name}"]
        expected = ["a.jp", "a.jp", "b.jp", f"a.jp/x{name}", f"x.x{name}"]
        keys = un.normalize(urls, profile=profile)["n1url"].to_pylist()
        assert keys == [f"http://{key}/" for key in expected]


@pytest.mark.slow
def test_without_the_kernel_keys_are_the_same_with_one_warning():
    urls = [*adlog.urls(200), None, "\ud800"]
    result = run_python(
        """
import json, sys, warnings
warnings.simplefilter("always")
sys.modules["urlnorm_df.kernel._kernel"] = None
import polars as pl, urlnorm_df as un
urls = json.loads(sys.argv[1])
assert un.first_normalize_url("a.jp") == "http://a.jp/"
assert pl.select(un.n2url(pl.lit("a.jp/b"))).item() == "http://a.jp"
print(json.dumps(un.normalize(urls, keys=sys.argv[2:]).to_pydict()))
""",
        json.dumps(urls),
        *COLUMNS,
    )
    assert json.loads(result.stdout) == un.normalize(urls, keys=COLUMNS).to_pydict()
    assert result.stderr.count("compiled kernel is not available") == 1


def test_a_column_without_a_writer_comes_from_the_definition():
    size = Column("size", pa.int64(), lambda keys: keys.n1url and len(keys.n1url))
    loud = Column("loud", TEXT, lambda keys: keys.n1url and keys.n1url.upper() * 500)
    task = Task(rules_of(un.Profile.load("standard")), (COLUMNS["url_via"], size, loud))
    rows = agreed_task(["a.jp", "-", *adlog.urls(300)], task)
    assert rows[:2] == [(None, 12, "HTTP://A.JP/" * 500), (None, None, None)]


def test_importing_and_keying_load_no_optional_library():
    code = "import sys, urlnorm_df as un; un.normalize(['a.jp']); print(*sys.modules)"
    loaded = set(run_python(code).stdout.split())
    assert not loaded & {"pandas", "duckdb", "pyspark", "click", "pyarrow.compute"}


def test_only_ascii_letters_lose_their_case():
    names = ["a", "z", "`", "{", "ã", "long_name_of_az"]
    rules = {"extends": "standard", "trackers": [{"ignore_case": True, "drop": names}]}
    dropped, kept = ["A", "Z", "`", "{", "ã", "LONG_NAME_OF_AZ"], ["@", "[", "Ã", "%E3%A3"]
    rows = agreed_keys([f"http://a.jp/?{name}=1" for name in dropped + kept], un.Profile(rules))
    assert ["?" in row["n1url"] for row in rows] == [False] * 6 + [True] * 4
