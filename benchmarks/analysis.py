"""Time and memory of `report`, `diff`, `score` and `learn`: `python -m benchmarks.analysis`.

The input is a made-up ad log in which most rows are distinct pages, the worst case for a count.
Times are ratios to keying and grouping in Polars. With `--memory`, each command runs in a process
of its own, whose peak resident memory the system reports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl
import pyarrow.parquet as pq

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import best_seconds

LIMIT_BYTES = 4 * 10**9
BLOCK_ROWS = 100_000


def write_log(path: Path, rows: int) -> None:
    """One block of the ad log over and over, with each row's own number in its path.

    `page` labels the rows. One in ten is another's page, in one of three editions.
    """
    block = pl.DataFrame({"url": adlog.urls(min(rows, BLOCK_ROWS))})
    numbered = pl.col("url").str.extract_groups(r"(?s)^(.*?[a-z](?:/|%2F))([a-z].*)$").struct
    number, key = pl.int_range(pl.len()), un.n1url("url").shift()
    edition = (
        pl.when(number % 3 == 0)
        .then(key.str.replace("://", "://lite.", literal=True))
        .when(number % 3 == 1)
        .then(key.str.replace(r"/(\?|$)", "/print/$1"))
        .otherwise(pl.format("{}?visit={}", key.str.extract(r"^([^?]*)$"), number))
    )
    edition = pl.when(number % 10 == 9).then(edition)
    labelled = pl.col("page").is_not_null()
    schema = block.with_columns(page="url").to_arrow().schema
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, rows, BLOCK_ROWS):
            # The first block stays as it is, so that there is a tracker to find.
            url = pl.format("{}{}/{}", numbered[0], number + start, numbered[1])
            part = block.select(url=url.fill_null(pl.col("url"))) if start else block
            part = part.select(
                url=pl.coalesce(edition, "url"),
                page=pl.when(edition.is_null()).then(un.n1url("url")).otherwise(key),
            )
            part = part.with_columns(
                page=pl.when(labelled).then(pl.col("page").hash()).cast(pl.String)
            )
            writer.write_table(part.head(rows - start).to_arrow())


def measure(arguments: list[str]) -> tuple[int, float, str]:
    """Peak bytes, seconds and output."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "urlnorm_df.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"urlnorm {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return peak, time.perf_counter() - started, output


def compare_times(log: Path, rounds: int) -> None:
    keyed = un.with_keys(pl.scan_parquet(log), "url")
    jobs = {
        "Polars": keyed.group_by("n1url").agg(pl.len(), pl.col("url").n_unique()).collect,
        "report": lambda: un.report(log),
        "diff": lambda: un.diff(log, against="web"),
        "score": lambda: un.score(log, label="page"),
        "learn": lambda: un.learn(log),
        "learn --label": lambda: un.learn(log, label="page"),
    }
    jobs["Polars"]()
    turns = [best_seconds(jobs, rounds=1, runs=1) for _ in range(rounds)]
    for name in jobs:
        ratio = median(turn[name] / turn["Polars"] for turn in turns)
        print(f"{name:14}{median(turn[name] for turn in turns):6.1f} s{ratio:6.1f} x")


def check_memory(log: Path) -> None:
    table = str(log.with_name("key_table.parquet"))
    peaks = []
    for command, *options in (
        ["report"],
        ["diff", "--profile", "momentum", "--against", "standard", "-o", table],
        ["score", "--label", "page"],
        ["learn"],
        ["learn", "--label", "page"],
    ):
        peak, seconds, output = measure([command, str(log), *options])
        peaks.append(peak)
        print(output.partition("\n\n")[0])
        print(f"{command}: peak {peak / 1e9:.2f} GB, {seconds:.0f} s\n", flush=True)
    if max(peaks) > LIMIT_BYTES:
        sys.exit(f"over the limit of {LIMIT_BYTES / 1e9:.0f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--rows", type=int, help="a million, or with --memory 20 million")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.parquet")
        write_log(log, given.rows or (20_000_000 if given.memory else 1_000_000))
        if given.memory:
            check_memory(log)
        else:
            compare_times(log, given.rounds)


if __name__ == "__main__":
    main()
