"""Learn on half of some labelled pages, and score on the others: `python -m benchmarks.learning`.

FOLDER holds two files of JSON Lines. `same.jsonl.gz` has pairs `a` and `b` of one page's URLs.
`distinct.jsonl.gz` has a `url`, and a `label` that tells it from the other pages of its `source`.
"""

import argparse
import sys
from pathlib import Path

import polars as pl
from xxhash import xxh64_intdigest

import urlnorm_df as un

MIN_RECALL = 0.9
# An id joins a page that was retitled, which its labels take for two.
MAX_NEW_FALSE_MERGES = 6


def read_pages(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pairs, and each URL with its `page`: all that pairs and equal labels connect."""
    same, distinct = (
        pl.read_ndjson(folder / f"{name}.jsonl.gz", infer_schema_length=None)
        for name in ("same", "distinct")
    )
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = parents[parent]
            name = parent
        return name

    # Sites reprint each other's articles, so a title names a page only on its own host.
    host = un.parts("url").struct.field("host").str.strip_prefix("www.").fill_null("")
    labels = distinct.select("url", pl.concat_str("source", host, "label", separator="\n"))
    for one, other in [*same.select("a", "b").rows(), *labels.rows()]:
        first, second = sorted([root(one), root(other)])
        parents[second] = first
    urls = pl.concat([same["a"], same["b"], distinct["url"]]).unique().sort()
    return same, pl.DataFrame({"url": urls, "page": list(map(root, urls))})


def measure(pairs: pl.DataFrame, urls: pl.DataFrame, profile: un.Profile) -> tuple[float, int]:
    """The share of the pairs that get one key, and the false merges among the URLs."""
    one, other = (un.n1url(side, profile=profile).fill_null(pl.col(side)) for side in "ab")
    scored = un.score(urls, label="page", profile=profile, max_paths=urls.height)
    return pairs.select((one == other).mean()).item(), scored.summary["false_merges"].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--profile", default="web")
    parser.add_argument("--seed", type=int, default=0, help="another seed makes other halves")
    given = parser.parse_args()
    same, urls = read_pages(given.folder)
    halves = pl.Series(xxh64_intdigest(page.encode(), given.seed) % 2 for page in urls["page"])

    missed = False
    for half in 0, 1:
        seen, unseen = urls.filter(halves == half), urls.filter(halves != half)
        pairs = same.join(unseen, left_on="a", right_on="url", how="semi")
        learned = un.learn(seen, label="page", profile=given.profile)
        old_recall, old_merges = measure(pairs, unseen, learned.old)
        recall, merges = measure(pairs, unseen, learned.profile)
        print(
            f"{learned.rules.height} rules from {seen.height:,} URLs."
            f" On {unseen.height:,} others, with {pairs.height:,} pairs:"
            f" recall {old_recall:.1%} to {recall:.1%}, false merges {old_merges} to {merges}"
        )
        missed |= recall < MIN_RECALL or merges > old_merges + MAX_NEW_FALSE_MERGES
    if missed:
        sys.exit(
            f"the aim is {MIN_RECALL:.0%}, with {MAX_NEW_FALSE_MERGES} more false merges at most"
        )


if __name__ == "__main__":
    main()
