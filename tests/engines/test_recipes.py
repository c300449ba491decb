"""docs/reference/recipes.md, against the real libraries and with no network."""

import pytest

from tests.support import ROOT
from tests.support.apart import environment_with
from tests.support.examples import run_examples

pytestmark = pytest.mark.slow

OTHER_DATASET_COLUMNS = """
```python
def same(column, urls):
    assert un.normalize(column) == un.normalize(urls)

urls = ["a.jp/1", None, "a.jp/3"]
dataset = Dataset.from_dict({"url": urls, "page": [{"url": url} for url in urls], "n": [1, 2, 3]})
for kind in (None, "numpy", "pandas"):
    same(dataset.with_format(kind).select([2, 0])["url"], [urls[2], urls[0]])
same(dataset.filter(lambda row: row["n"] > 3)["url"], [])
same(dataset.select([2, 1])["page"]["url"], [urls[2], None])
same(dataset.with_transform(lambda rows: {"url": ["b.jp"] * len(rows["n"])})["url"], ["b.jp"] * 3)
try:
    un.normalize(dataset["n"])
except TypeError as error:
    assert "int64" in str(error)
else:
    raise AssertionError("numbers were taken for URLs")
```
"""


def test_the_recipes_run(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf"), "DO_NOT_TRACK": "1"}
    page = (ROOT / "docs/reference/recipes.md").read_text("utf-8") + OTHER_DATASET_COLUMNS
    done = run_examples(page, tmp_path, environment_with("recipes") | offline)
    assert done.returncode == 0, done.stderr
