"""What the tests of each warehouse share."""

import urlnorm_df as un
from tests.engines import cases
from tests.support import ROOT
from tests.support.examples import BLOCK

# With values that a text format could split, or take for a null.
URLS = [
    *(f"https://example.com/a{mark}b?q={mark}1" for mark in "\t\n\r\\\0'\",\u2028"),
    *["\\N", "NULL", "null", "\n", "https://example.com/\\"],
    "https://example.com/" + "é" * 30_000,
    *cases.URLS,
]


def keys_of(urls, key, profile="standard-2"):
    return un.normalize(urls, keys=key, profile=profile)[key].to_pylist()


def shown(heading, language):
    """The one block in that language under a heading of the guide."""
    page = (ROOT / "docs/warehouses.md").read_text("utf-8")
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    (block,) = [body for kind, body in BLOCK.findall(section) if kind == language]
    return block
