"""Time short links: codes beside a Python loop, a table beside plain SQLite, and redirects.

The redirects come from a server that this script starts on 127.0.0.1. None is followed.
"""

import argparse
import asyncio
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import adlog
from benchmarks.timing import best_seconds
from urlnorm_df.links import LinkTable, decode_id, encode_id
from urlnorm_df.links.base62 import DIGITS
from urlnorm_df.links.table import SCHEMES

CONNECTIONS = 16
CLICKED_LINKS = 10_000


def report(seconds: dict[str, float]) -> None:
    """The first entry is the peer."""
    peer = next(iter(seconds.values()))
    for name, taken in seconds.items():
        print(f"{name:44}{taken:8.2f} s{peer / taken:8.2f}x")
    print()


def encode_one(number: int) -> str:
    code = ""
    while True:
        number, digit = divmod(number, 62)
        code += DIGITS[digit]
        if not number:
            return code


def time_codes(rows: int) -> None:
    ids = pl.int_range(62**5, 62**5 + rows, eager=True)
    jobs = {
        "encoding in a Python loop": lambda: [encode_one(number) for number in ids],
        "encode_id": partial(encode_id, ids),
        "decode_id": partial(decode_id, encode_id(ids)),
    }
    report(best_seconds(jobs, 2))


def insert_plainly(path: Path, urls: pl.Series) -> None:
    """The least that a link table must do: no checks, no look-ups, and ready-made codes."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA cache_size = -262144")
        db.execute("CREATE TABLE links (code TEXT UNIQUE, url TEXT UNIQUE)")
        db.executemany("INSERT INTO links VALUES (?, ?)", enumerate(urls))


def time_tables(folder: Path, rows: int) -> LinkTable:
    pages = adlog.urls(min(rows, 50_000), kind="pages")
    urls = pl.Series([f"{pages[row % len(pages)]}#{row}" for row in range(rows)])
    tables = [LinkTable(folder / f"{scheme}.db", scheme=scheme) for scheme in SCHEMES]
    table = tables[0]
    jobs = {"executemany into SQLite": partial(insert_plainly, folder / "plain.db", urls)}
    jobs |= {f"shorten new URLs, {each.scheme}": partial(each.shorten, urls) for each in tables}
    jobs["shorten known URLs"] = partial(table.shorten, urls)
    jobs["expand"] = partial(table.expand, encode_id(pl.int_range(rows, eager=True)))
    report(best_seconds(jobs, 1, runs=1))
    return table


async def click(port: int, codes: list[str]) -> list[float]:
    """Each request's seconds, on one connection. An HTTP library would be the bottleneck."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    waits = []
    for code in codes:
        started = time.perf_counter()
        writer.write(f"GET /{code} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        waits.append(time.perf_counter() - started)
        if not answer.startswith(b"HTTP/1.1 302"):
            raise RuntimeError(f"/{code} was answered with {answer!r}")
    writer.close()
    await writer.wait_closed()
    return waits


async def click_all(port: int, codes: list[str]) -> list[float]:
    clients = (click(port, codes[first::CONNECTIONS]) for first in range(CONNECTIONS))
    return [wait for waits in await asyncio.gather(*clients) for wait in waits]


def time_redirects(table: LinkTable, requests: int) -> None:
    ids = random.Random(0).choices(range(min(table.count(), CLICKED_LINKS)), k=requests)
    codes = encode_id(ids).to_pylist()
    command = [sys.executable, "-m", "urlnorm_df.cli", "links", "serve", table.path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            port = re.search(r"http://127\.0\.0\.1:(\d+)/", greeting) or sys.exit(greeting)
            started = time.perf_counter()
            waits = asyncio.run(click_all(int(port[1]), codes))
            seconds = time.perf_counter() - started
        finally:
            server.terminate()
    percentiles = statistics.quantiles(waits, n=100)
    print(
        f"{requests / seconds:,.0f} redirects a second on {CONNECTIONS} connections; "
        f"median {percentiles[49] * 1e3:.1f} ms, 99th percentile {percentiles[98] * 1e3:.1f} ms; "
        f"{table.clicks()['clicks'].sum():,} of {requests:,} counted"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="distinct made-up URLs")
    parser.add_argument("--requests", type=int, default=30_000, help="redirects to ask for")
    options = parser.parse_args()
    if options.rows < 1 or options.requests < 2:
        parser.error("give at least one row and two requests")
    print(f"{options.rows:,} rows; speed as a multiple of each group's first line\n")
    time_codes(options.rows)
    with tempfile.TemporaryDirectory() as folder:
        time_redirects(time_tables(Path(folder), options.rows), options.requests)


if __name__ == "__main__":
    main()
