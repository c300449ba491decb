"""Time `urlnorm dedupe` beside `urlnorm keys` on a made-up crawl, and measure its peak memory.

    python -m benchmarks.dedupe [--rows N] [--rounds N] [-- OPTIONS OF DEDUPE]

About one row in five repeats a page. It exits with 1 if a goal is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import polars as pl
import pyarrow.parquet as pq

from benchmarks import adlog

FILE_ROWS = 1_000_000
MOST_TIME_RATIO = 3
MOST_BYTES = 3 * 10**9

# A child's peak starts at its parent's size, so a small process stands between.
_MEASURE = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)"""


def write_crawl(folder: Path, rows: int) -> None:
    """Each row is an ad log's URL, made a page of its own by a number in its path."""
    stems = pl.Series(adlog.urls(min(rows, 100_000))).str.extract_groups(r"^(.*?\w/)?(.*)$")
    row = pl.col("row")
    page = pl.when(row % 10 == 0).then(row.hash(1) % rows).otherwise(row).cast(pl.Int64)
    halves = pl.lit(stems).gather(page % len(stems))
    url = pl.format("{}{}/{}", halves.struct[0], page, halves.struct[1])
    folder.mkdir()
    for start in range(0, rows, FILE_ROWS):
        part = pl.select(row=pl.int_range(start, min(start + FILE_ROWS, rows)))
        part = part.with_columns(score=row.hash(2) % 1000, url=url)
        pq.write_table(part.to_arrow(), folder / f"{start // FILE_ROWS:04}.parquet")


def run(*arguments: object) -> tuple[float, float, float]:
    """The command's seconds, its processor seconds, and its peak bytes."""
    command = [sys.executable, "-m", "urlnorm_df.cli", *map(str, arguments), "--overwrite", "-q"]
    told = subprocess.check_output([sys.executable, "-c", _MEASURE, *command])
    seconds, processor, peak = map(float, told.split())
    return seconds, processor, peak * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("options", nargs="*")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        crawl, out, summary = (Path(folder, name) for name in ("crawl", "out", "summary.json"))
        write_crawl(crawl, given.rows)
        pairs = [
            (
                run("keys", crawl, "-o", out),
                run("dedupe", crawl, "-o", out, "--summary", summary, *given.options),
            )
            for _ in range(given.rounds)
        ]
        kept = json.loads(summary.read_text())["rows_kept"]
    print(f"{given.rows:,} rows, {kept:,} kept, median of {given.rounds}, {os.cpu_count()} cores")
    for name, runs in zip(["keys", "dedupe"], zip(*pairs, strict=True), strict=True):
        seconds, processor, peak = map(median, zip(*runs, strict=True))
        print(f"  {name:7}{seconds:6.2f} s, {processor:6.2f} s of processor, {peak / 1e6:5.0f} MB")
    ratio = median(dedupe[0] / keys[0] for keys, dedupe in pairs)
    print(f"  ratio {ratio:.2f} (goal: at most {MOST_TIME_RATIO}, and {MOST_BYTES / 1e6:,.0f} MB)")
    sys.exit(ratio > MOST_TIME_RATIO or peak > MOST_BYTES)


if __name__ == "__main__":
    main()
