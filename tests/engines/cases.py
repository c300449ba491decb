"""The values and the custom profile that every engine is given."""

from benchmarks import adlog

RULES = """
extends = "standard"

[[trackers]]
drop = ["clickref"]
"""

# The custom profile gives this a key of its own, so an engine that ignored it would show.
TELLTALE = "https://example.com/a?clickref=1"
URLS = [
    TELLTALE,
    None,
    "",
    "-",
    "about:blank",
    "example.com/no-scheme",
    "https://例え.jp/頁?q=😀",
    "https://example.com/100%",
    "https://apps.apple.com/jp/app/notes/id123",
    "https://example.com/" + "a" * 70_000,
    # More than one of DuckDB's batches, one of them all null.
    *[None] * 4100,
    *adlog.urls(3000),
]
