"""Rows to dedupe, and what is to stay of them, worked out in plain Python."""

import random

import pyarrow as pa

import urlnorm_df as un

SPELLINGS = [
    "https://s{}.example/{}",
    "http://S{}.example/{}/?utm_source=x",
    "s{}.example.com/{}#a",
]
EARLIER = ["http://s1.example/1/", "http://s2.example/0/", "http://s1.example", None, ""]
CHOICES = [
    {},
    {"keep": "last", "count": "copies"},
    {"keep": "max", "by": "score", "count": "copies"},
    {"keep": "min", "by": "score", "on": "n2url"},
]


def _table(rows):
    rng = random.Random(0)
    pages = [rng.choice(SPELLINGS).format(rng.randrange(6), rng.randrange(9)) for _ in range(rows)]
    urls = [rng.choice([None, "-", ""]) if rng.random() < 0.1 else page for page in pages]
    scores = rng.choices([None, None, float("nan"), -1.5, 9.0, 10.0], k=rows)
    parts = rng.choices([1, 2, None], k=rows)
    return pa.table({"id": range(rows), "url": urls, "score": scores, "part": parts})


TABLE = _table(400)


def expected(
    on="n1url", keep="first", by=None, count=None, earlier=(), within=None, profile="standard-2"
):
    """The `id` of each row that stays, with its number of copies if they are counted."""
    groups, urls = {}, pa.array(earlier, pa.string())
    earlier = un.normalize(urls, keys=on, profile=profile)[0].to_pylist()
    keys = un.normalize(TABLE["url"], keys=on, profile=profile)[0].to_pylist()
    for row, key in zip(TABLE.to_pylist(), keys, strict=True):
        if key is None or key not in earlier:
            groups.setdefault((key or row["id"], row.get(within)), []).append(row)
    kept = []
    for rows in groups.values():
        best = rows[-1] if keep == "last" else rows[0]
        if by and (scored := [row for row in rows if row[by] is not None and row[by] == row[by]]):
            best = {"max": max, "min": min}[keep](scored, key=lambda row: row[by])
        kept.append((best["id"], len(rows) if count else None))
    return sorted(kept)


def found(rows):
    return [(int(row["id"]), row.get("copies") and int(row["copies"])) for row in rows]
