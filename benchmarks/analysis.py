"""Peak memory and time of `urlnorm report` and `urlnorm diff`: `python -m benchmarks.analysis`.

The input is a made-up ad log in which most rows are distinct pages, the worst case for a count.
Each command runs in a process of its own, whose peak resident memory the system reports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from benchmarks import adlog

LIMIT_BYTES = 4 * 10**9
BLOCK_ROWS = 100_000


def write_log(path: Path, rows: int) -> None:
    """One block of the ad log over and over, with each row's own number in its path."""
    block = pl.DataFrame({"url": adlog.urls(min(rows, BLOCK_ROWS))})
    numbered = pl.col("url").str.extract_groups(r"(?s)^(.*?[a-z](?:/|%2F))([a-z].*)$").struct
    with pq.ParquetWriter(path, block.to_arrow().schema) as writer:
        for start in range(0, rows, BLOCK_ROWS):
            number = pl.int_range(pl.len()) + start
            # The first block stays as it is, so that there is a tracker to find.
            url = pl.format("{}{}/{}", numbered[0], number, numbered[1]).fill_null(pl.col("url"))
            part = block.select(url=url) if start else block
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    rows = parser.parse_args().rows
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        log, table = Path(folder, "log.parquet"), Path(folder, "key_table.parquet")
        write_log(log, rows)
        profiles = ["--profile", "momentum", "--against", "standard"]
        for arguments in (["report", str(log)], ["diff", str(log), *profiles, "-o", str(table)]):
            peak, seconds, output = measure(arguments)
            peaks.append(peak)
            print(output.partition("\n\n")[0])
            print(f"{arguments[0]}: peak {peak / 1e9:.2f} GB, {seconds:.0f} s\n", flush=True)
    if max(peaks) > LIMIT_BYTES:
        sys.exit(f"over the limit of {LIMIT_BYTES / 1e9:.0f} GB")


if __name__ == "__main__":
    main()
