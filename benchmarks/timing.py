"""What the benchmarks share: reading files of URLs, and timing rivals fairly on a noisy machine."""

import gzip
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from statistics import median

import polars as pl


def read_urls(paths: Iterable[Path]) -> list[str]:
    """Files of one URL a line, gzipped or not, or Parquet files with a `url` column."""
    urls: list[str] = []
    for path in paths:
        if path.suffix == ".parquet":
            urls += pl.read_parquet(path, columns=["url"])["url"].drop_nulls().to_list()
            continue
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        urls += [line.decode(errors="replace") for line in data.splitlines()]
    return urls


def repeated(urls: list[str], rows: int) -> list[str]:
    """At least `rows` rows. The kernel caches no whole URL, so repeats do not flatter it."""
    return urls * -(-rows // len(urls))


def best_seconds(
    jobs: Mapping[str, Callable[[], object]], rounds: int, runs: int = 2
) -> dict[str, float]:
    """Each job's best time. They take turns, so that a slow spell falls on all alike.

    A turn's second run finds memory that the allocator still holds, as a stream's batches do.
    """
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            for _ in range(runs):
                started = time.perf_counter()
                job()
                best[name] = min(best[name], time.perf_counter() - started)
    return best


def paired_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Each job's time in each round."""
    turns = [best_seconds(jobs, 1) for _ in range(rounds)]
    return {name: [turn[name] for turn in turns] for name in jobs}


def median_ratio(one: Callable[[], object], other: Callable[[], object], rounds: int) -> float:
    """How many times as long `one` takes as `other`, as the median of paired runs."""
    seconds = paired_seconds({"one": one, "other": other}, rounds)
    return median(a / b for a, b in zip(seconds["one"], seconds["other"], strict=True))
