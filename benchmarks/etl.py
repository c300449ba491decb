"""Time `add_keys` on Parquet beside Polars' own scan and sink, and measure its peak memory.

    python -m benchmarks.etl [FILE ...] [--rows N] [--memory-rows SMALL LARGE]

FILEs hold URLs; without any, it makes a seeded ad log. It exits with 1 if a goal is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import read_urls, repeated
from urlnorm_df.etl import add_keys

GROUP_ROWS = 1_000_000
# By the number of files.
MOST_TIME_RATIOS = {10: 1.1, 1: 1.4}
MOST_BYTES = 10**9
MOST_MEMORY_RATIO = 1.25

# A child's peak starts at its parent's size, so a small process stands between.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def write_log(path: Path, urls: list[str], rows: int) -> None:
    group = pa.table(
        {
            "impression": range(GROUP_ROWS),
            "campaign": repeated(["spring", "brand", "retarget"], GROUP_ROWS)[:GROUP_ROWS],
            "url": repeated(urls, GROUP_ROWS)[:GROUP_ROWS],
        }
    )
    with pq.ParquetWriter(path, group.schema) as writer:
        for start in range(0, rows, GROUP_ROWS):
            writer.write_table(group.slice(0, rows - start))


def measure_time(folder: Path, urls: list[str], rows: int, files: int, rounds: int) -> bool:
    logs, keyed, sunk = (folder / f"{name}{files}" for name in ("logs", "keyed", "sunk"))
    logs.mkdir()
    for number in range(files):
        write_log(logs / f"{number}.parquet", urls, rows // files)

    def polars() -> None:
        un.with_keys(pl.scan_parquet(logs), "url").sink_parquet(sunk)

    jobs = {"add_keys": partial(add_keys, logs, keyed, overwrite=True), "Polars": polars}
    times = [{name: seconds(job) for name, job in jobs.items()} for _ in range(rounds + 1)][1:]
    ratio = median(each["add_keys"] / each["Polars"] for each in times)
    sizes = [sum(file.stat().st_size for file in keyed.iterdir()), sunk.stat().st_size]
    print(
        f"{rows:,} rows in {files} Parquet file(s), median of {rounds}, on {os.cpu_count()} cores"
    )
    for name, size in zip(jobs, sizes, strict=True):
        print(f"  {name:10}{median(each[name] for each in times):6.2f} s {size / 1e6:6.0f} MB")
    print(f"  ratio {ratio:.2f} (goal: at most {MOST_TIME_RATIOS[files]})")
    return ratio <= MOST_TIME_RATIOS[files]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def measure_memory(folder: Path, urls: list[str], sizes: list[int]) -> bool:
    log, keyed, peaks = folder / "log.parquet", folder / "keyed.parquet", []
    print("peak memory of the command")
    for rows in sizes:
        write_log(log, urls, rows)
        command = [sys.executable, "-m", "urlnorm_df.cli", "keys", log, "-o", keyed, "--overwrite"]
        peak = subprocess.check_output([sys.executable, "-c", _PEAK, *command, "--quiet"])
        peaks.append(int(peak) * (1 if sys.platform == "darwin" else 1024))
        print(f"  {rows:>11,} rows  {peaks[-1] / 1e6:5.0f} MB")
    ratio = peaks[-1] / peaks[0]
    print(f"  ratio {ratio:.2f} (goal: at most {MOST_MEMORY_RATIO}, and under 1,000 MB)")
    return ratio <= MOST_MEMORY_RATIO and peaks[-1] < MOST_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--memory-rows", type=int, nargs=2, default=[5_000_000, 50_000_000])
    given = parser.parse_args()
    urls = read_urls(given.files) if given.files else adlog.urls(250_000)
    with tempfile.TemporaryDirectory() as folder:
        met = [
            measure_time(Path(folder), urls, given.rows, n, given.rounds) for n in MOST_TIME_RATIOS
        ]
        is_small = measure_memory(Path(folder), urls, given.memory_rows)
    sys.exit(not (all(met) and is_small))


if __name__ == "__main__":
    main()
