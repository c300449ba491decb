"""udfs/dbt, built by dbt itself in a copy of the example project."""

import json
import shutil
import subprocess
import sys
import textwrap

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import urlnorm_df as un
from tests.engines.cases import RULES
from tests.support import ROOT
from tests.udfs.support import URLS, keys_of, shown

pytestmark = pytest.mark.slow

TARGET = """\
ads:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: ads.duckdb
      threads: 4
      settings: {preserve_insertion_order: true}
"""
TWO_MORE_PROFILES = """\
  - module: urlnorm_plugin
    alias: ours
    config: {profile: rules/ours.toml, prefix: ours_, keys: [n1hash, url_error]}
  - module: urlnorm_plugin
    alias: old
    config: {profile: momentum, prefix: old_}
"""
MISTAKES = [
    ({"profil": "web-3"}, "unknown option 'profil'; choose from profile, keys,"),
    ({"profile": "web3"}, "'web3' is neither a built-in profile nor a rule file"),
    ({"profile": None}, "profile must be a str, not NoneType"),
    ({"strict": "false"}, "strict must be a bool, not str"),
    ({"keys": ["n3url"]}, "n3url"),
    ({"site_lists": ["blocked.txt"]}, "site_lists must be a dict, not list"),
    ({"site_lists": {"a": "missing.txt"}}, "missing.txt"),
    ({"site_lists": {"a": {"label": "topic"}}}, "site list a: file is missing"),
    ({"site_lists": {"a": {"path": "blocked.txt"}}}, "site list a: unknown option 'path'"),
    ({"site_lists": {"n1url": "blocked.txt"}}, "two functions would be named 'n1url'"),
]
# One process for every target, since dbt takes seconds to import.
DEBUG_EACH = """
import sys
from dbt.cli.main import dbtRunner

for target in sys.argv[1:]:
    assert not dbtRunner().invoke(["debug", "--connection", "--target", target]).success
    print("=====", flush=True)
"""


@pytest.fixture
def project(tmp_path):
    built = shutil.ignore_patterns("*.duckdb*", "logs", "target")
    return shutil.copytree(ROOT / "udfs/dbt", tmp_path / "ads", ignore=built)


@pytest.fixture
def python(project, warehouses):
    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-P", *arguments],  # -P: only module_paths may find the plugin.
            cwd=project,
            env=warehouses,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def build(python, warehouses):
    return lambda **options: python(f"{warehouses['PYTHONPATH']}/bin/dbt", "build", **options)


def rows(project, sql):
    with duckdb.connect(project / "ads.duckdb", read_only=True) as connection:
        return connection.sql(sql).fetchall()


def test_the_example_builds(project, build):
    build()
    assert rows(project, "FROM pages ORDER BY cost DESC") == [
        ("http://example.com/news/", 2, 200),
        ("http://example.org/recipes/tea/", 1, 50),
    ]
    assert rows(project, "SELECT count(*), count(blocked_by) FROM keyed_log") == [(5, 1)]


def test_the_guide_and_two_more_profiles_on_four_threads(project, build):
    plugins = textwrap.indent(shown("dbt", "yaml") + TWO_MORE_PROFILES, " " * 6)
    (project / "profiles.yml").write_text(TARGET + plugins)
    (project / "topics.csv").write_text("site,topic\nexample.com,news\n")
    (project / "rules").mkdir()
    (rule_file := project / "rules/ours.toml").write_text(RULES)
    pq.write_table(pa.table({"id": range(len(URLS)), "url": URLS}), project / "log.parquet")
    topics = un.SiteList(project / "topics.csv", column="site", label="topic")
    expected = {
        "n1url(url)": keys_of(URLS, "n1url", "web-3"),
        "n2url(url)": keys_of(URLS, "n2url", "web-3"),
        "ours_n1url(url)": keys_of(URLS, "n1url", rule_file),
        "ours_url_keys(url).n1hash": keys_of(URLS, "n1hash", rule_file),
        "old_n1url(url)": keys_of(URLS, "n1url", "momentum"),
        "topic_label(url)": topics.label_arrow(URLS).to_pylist(),
    }
    for number, call in enumerate(expected):
        model = f"select id, {call} as result from 'log.parquet'"
        (project / f"models/model_{number}.sql").write_text(model)
    (project / "models/guide.sql").write_text(shown("dbt", "sql"))

    build()
    for number, values in enumerate(expected.values()):
        assert rows(project, f"FROM model_{number} ORDER BY id") == list(enumerate(values))
    assert rows(project, "FROM guide ORDER BY page") == [
        *[("http://example.com/news/", "news")] * 2,
        ("http://example.org/recipes/tea/", None),
        (None, None),
    ]


def test_a_mistake_stops_the_build_without_a_traceback(project, build):
    profiles = project / "profiles.yml"
    profiles.write_text(profiles.read_text().replace("site_lists:", "site_list:"))
    output = build(status=2)
    assert "profiles.yml: urlnorm_plugin: unknown option 'site_list'" in output
    assert "Traceback" not in output


def test_each_mistake_is_named(project, python):
    targets = {
        f"mistake_{number}": {
            "type": "duckdb",
            "module_paths": ["."],
            "plugins": [{"module": "urlnorm_plugin", "config": config}],
        }
        for number, (config, _) in enumerate(MISTAKES)
    }
    (project / "profiles.yml").write_text(json.dumps({"ads": {"outputs": targets}}))
    *outputs, _ = python("-c", DEBUG_EACH, *targets).split("=====")
    for output, (_, cause) in zip(outputs, MISTAKES, strict=True):
        assert cause in output.partition("profiles.yml: urlnorm_plugin: ")[2], output
