"""The notebooks run, on the made-up log and on a reader's own files, and are saved as they run."""

import re
import shutil
from importlib import import_module

import polars as pl
import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

NOTEBOOKS = PAGES, TUNING, MOVING, POSTS = sorted(
    path.name for path in ROOT.glob("notebooks/*.ipynb")
)
LOCAL_PATH = re.compile(
    r"(?<![\w./%-])/(?:home|opt|root|tmp|usr|var|work|Users)/|\b[A-Z]:\\|site-packages|\.venv"
)

# Six pages on two sites, and no tracker that the report could find.
OWN_URLS = [
    "https://shop.test/tea?utm_source=mail",
    "http://shop.test/tea/",
    "http://shop.test/tea#price",
    "http://shop.test/list?a=1;2",  # momentum gives these two one key, which forks.
    "http://shop.test/list?a=1;3",
    "https://お茶.test/$緑茶$",
    "https://お茶.test/50%off",  # Only standard has a key for this one,
    "http://a..test/",  # and only momentum for this.
    "http://shop.test/about",
    "-",
    None,
]


@pytest.fixture
def run(tmp_path):
    """Runs a copy of a notebook, with these values in place of those in its first code cell."""
    for folder in ("notebooks", "benchmarks"):
        ignore = shutil.ignore_patterns("output", "__pycache__")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignore)

    def run(name, **settings):
        notebook = saved(name)
        top = code_cells(notebook)[0]
        for setting, value in settings.items():
            assert re.search(f"^{setting} = ", top.source, re.MULTILINE)
            top.source += f"\n{setting} = {value!r}"
        client = import_module("nbclient").NotebookClient(notebook, timeout=120)
        client.config.KernelManager.ip = "127.0.0.1"
        client.execute(cwd=tmp_path / "notebooks")
        assert [out for out in outputs(notebook) if out.get("name") == "stderr"] == []
        return notebook

    return run


@pytest.fixture(params=["csv", "parquet"])
def own_file(request, tmp_path):
    """The settings for a file in which `url` is not the column of URLs."""
    path = tmp_path / f"own.{request.param}"
    log = pl.DataFrame({"url": range(len(OWN_URLS)), "参照 page": OWN_URLS})
    getattr(log, f"write_{request.param}")(path)
    return {"FILE": str(path), "COLUMN": "参照 page"}


def saved(name):
    return import_module("nbformat").read(ROOT / "notebooks" / name, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def charts(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def printed(notebook):
    return "".join(output.get("text", "") for output in outputs(notebook))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_saved_notebook_is_one_clean_run_with_charts(name):
    notebook = saved(name)
    import_module("nbformat").validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert charts(notebook) >= 2
    assert "rows of a made-up" in printed(notebook)
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
    text = import_module("nbformat").writes(notebook)
    assert not LOCAL_PATH.search(text)
    assert "warning" not in text.lower()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_new_run_gives_the_saved_figures(name, run):
    notebook = run(name)
    assert printed(notebook) == printed(saved(name))
    assert charts(notebook) == charts(saved(name))


def test_own_posts_and_an_own_access_log(run, own_file, tmp_path):
    line = '192.0.2.1 - - [02/Mar/2026:10:00:00 +0900] "GET /tea/1 HTTP/1.1" 200 512 "-" "-"'
    (log := tmp_path / "access.log").write_text(line)
    notebook = run(POSTS, **own_file, LOG_FILE=str(log))
    assert "made-up" not in printed(notebook)
    assert charts(notebook) == 3


def test_pages_and_sites_of_an_own_file(run, own_file, tmp_path):
    blocked = tmp_path / "blocked.txt"
    blocked.write_text("お茶.test\nshop.test/list\n", encoding="utf-8")
    text = printed(run(PAGES, **own_file, BLOCKED=str(blocked)))
    assert "8 distinct URLs are 6 pages" in text
    assert "4 of 11 rows (36.4%) are blocked" in text


def test_tuning_says_so_when_there_is_no_candidate(run, own_file):
    text = printed(run(TUNING, **own_file))
    assert "look like trackers: 0" in text
    assert "There is no new rule" in text


def test_tuning_learns_from_own_labels(run, tmp_path):
    path = tmp_path / "crawl.csv"
    urls = [f"http://shop.test/{page}{query}" for page in "abc" for query in ("", "?skin=plain")]
    pl.DataFrame({"address": urls, "name": list("AABBCC")}).write_csv(path)
    text = printed(run(TUNING, FILE=str(path), COLUMN="address", LABEL="name"))
    assert 'drop_values = { skin = ["plain"] }' in text


def test_moving_own_stored_keys_leaves_forks_unmatched(run, own_file, tmp_path):
    keys = ["tea/", "tea/#price", "list/", "gone/"]
    stored = tmp_path / "stored.csv"
    pl.DataFrame({"key": [f"http://shop.test/{key}" for key in keys]}).write_csv(stored)
    text = printed(run(MOVING, **own_file, STORED_FILE=str(stored), STORED_COLUMN="key"))
    assert "5 of 11 rows match one of 4 stored keys" in text
    assert "2 without the migration, 2 with it" in text
    table = pl.read_parquet(tmp_path / "notebooks/output/key_table.parquet")
    assert set(table.filter("page_forks")["old_n1url"]) == {"http://shop.test/list/"}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_file_without_one_usable_url(name, run, tmp_path):
    path = tmp_path / "junk.parquet"
    pl.DataFrame({"page": [None, "-", ""]}).write_parquet(path)
    assert "3 rows from the column 'page'" in printed(run(name, FILE=str(path), COLUMN="page"))
