"""Learn with no labels, and score on labelled pairs: `python -m benchmarks.inferring`.

FOLDER is as benchmarks/truth.py describes it, and also holds the column as `column.txt.gz`.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl

import urlnorm_df as un
from benchmarks import truth
from benchmarks.timing import best_seconds, read_urls

MIN_RECALL = 0.86


def measure(folder: Path, profile: un.Profile) -> tuple[float, int]:
    same, distinct = truth.read(folder)
    normalize = partial(un.first_normalize_url, profile=profile)
    return truth.joined(same, normalize).mean(), truth.false_merges(distinct, normalize)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--profile", default="web-3")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    column = pl.DataFrame({"url": read_urls([given.folder / "column.txt.gz"])})
    learn = partial(un.learn, column, profile=given.profile)
    keyed = un.with_keys(column.lazy(), "url", profile=given.profile)

    learned = learn()
    old_recall, old_merges = measure(given.folder, learned.old)
    recall, merges = measure(given.folder, learned.profile)
    jobs = {"learn": learn, "Polars": keyed.group_by("n1url").len().collect}
    turns = [best_seconds(jobs, rounds=1, runs=1) for _ in range(given.rounds)]
    times = median(turn["learn"] / turn["Polars"] for turn in turns)
    print(
        f"{learned.rules.height} rules from {column.height:,} URLs:"
        f" recall {old_recall:.1%} to {recall:.1%}, false merges {old_merges} to {merges},"
        f" in {times:.0f} times keying and grouping"
    )
    if recall < MIN_RECALL or merges > old_merges:
        sys.exit(f"the aim is {MIN_RECALL:.0%}, with no more false merges")


if __name__ == "__main__":
    main()
