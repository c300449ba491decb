"""Every example in the READMEs and the manual runs, and every link between them leads somewhere.

A page's `python` and `console` blocks run top to bottom, in one process and one folder, which
starts with the made-up ad log as log.csv. Output shown under a command must be what it prints.
"""

import re
import tomllib
from urllib.parse import unquote

import pytest

import urlnorm_df as un
from tests.support import ROOT
from tests.support.examples import BLOCK, run_examples, steps_of

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "notebooks/README.md"])
READMES = [ROOT / "README.md", ROOT / "README.ja.md"]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    """Each relative link's file, and the heading that it names."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", target):
            path, _, anchor = unquote(target).partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[] if page == READMES[0] else [pytest.mark.slow])
        for page in PAGES
        # The recipes need other libraries, which tests/engines/test_recipes.py gives them.
        if any(steps_of(page.read_text("utf-8"))) and page.name != "recipes.md"
    ],
    ids=name_of,
)
def test_examples_run(page, tmp_path):
    done = run_examples(page.read_text("utf-8"), tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("Text.\n\n```python\nassert 1 == 2\n```", '"example", line 4'),
        ("```console\n$ urlnorm --version\nsomething else\n```", "printed:\nurlnorm-df"),
    ],
)
def test_a_wrong_example_fails(example, complaint, tmp_path):
    done = run_examples(example, tmp_path)
    assert done.returncode == 1
    assert complaint in done.stderr


@pytest.mark.parametrize("page", READMES, ids=name_of)
def test_the_before_and_after_table_is_true(page):
    table = prose(page).partition("| url | n1url | n2url |\n")[2].partition("\n\n")[0]
    rows = [
        [None if cell == "null" else cell.strip("`") for cell in line[2:-2].split(" | ")]
        for line in table.splitlines()[1:]
    ]
    assert len(rows) >= 5
    for url, *shown in rows:
        assert [un.first_normalize_url(url), un.second_normalize_url(url)] == shown


def test_the_differences_from_momentum_are_true():
    table = prose(ROOT / "docs/reference/keys.md").partition("why the default departs |\n")[2]
    rows = [re.findall("`(.*?)`", line)[:3] for line in table.partition("\n\n")[0].splitlines()[1:]]
    assert len(rows) >= 15
    for url, *shown in rows:
        keys = [un.explain(url, profile=profile).keys for profile in ("standard-2", "momentum")]
        assert [each["n1url"] or each["url_error"] for each in keys] == shown


def test_the_examples_of_the_rule_format_load():
    blocks = BLOCK.findall((ROOT / "docs/reference/rules.md").read_text("utf-8"))
    assert len(blocks) >= 8
    for _, rules in blocks:
        profile = un.Profile({"extends": "web-3", **tomllib.loads(rules)})
        assert profile.to_dict() | {"name": "web-3"} != un.Profile.load("web-3").to_dict()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    broken = [
        f"{name_of(path)}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(PAGES) - {path for path, _ in links(READMES[0])} == {READMES[0]}
