"""Time `add_keys` on Parquet beside a plain pyarrow rewrite, and measure its peak memory.

    python -m benchmarks.etl [FILE ...] [--rows N] [--memory-rows SMALL LARGE]

FILEs hold URLs; without any, it makes a seeded ad log. It exits with 1 if a goal is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import adlog
from benchmarks.timing import best_seconds, read_urls, repeated
from urlnorm_df.etl import add_keys

GROUP_ROWS = 1_000_000
MOST_TIME_RATIO = 1.5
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


def measure_time(folder: Path, urls: list[str], rows: int, rounds: int) -> bool:
    log, keyed, copy = (folder / f"{name}.parquet" for name in ("log", "keyed", "copy"))
    write_log(log, urls, rows)
    cores = []

    def job() -> None:
        wall, processor = time.perf_counter(), time.process_time()
        add_keys(log, keyed, overwrite=True)
        cores.append((time.process_time() - processor) / (time.perf_counter() - wall))

    def rewrite() -> None:
        pq.write_table(pq.read_table(keyed), copy)

    best = best_seconds({"add_keys": job, "pyarrow": rewrite}, rounds)
    ratio = best["add_keys"] / best["pyarrow"]
    print(f"{rows:,} rows, Parquet to Parquet, best of {rounds}, on {os.cpu_count()} cores")
    print(f"  add_keys                  {best['add_keys']:6.2f} s, {max(cores):.2f} cores busy")
    print(f"  pyarrow read and rewrite  {best['pyarrow']:6.2f} s")
    print(f"  ratio {ratio:.2f} (goal: at most {MOST_TIME_RATIO})")
    return ratio <= MOST_TIME_RATIO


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
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory-rows", type=int, nargs=2, default=[5_000_000, 50_000_000])
    given = parser.parse_args()
    urls = read_urls(given.files) if given.files else adlog.urls(250_000)
    with tempfile.TemporaryDirectory() as folder:
        is_fast = measure_time(Path(folder), urls, given.rows, given.rounds)
        is_small = measure_memory(Path(folder), urls, given.memory_rows)
    sys.exit(not (is_fast and is_small))


if __name__ == "__main__":
    main()
