"""Time what could be slow: odd columns, threads, small batches, one URL, and start-up."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl
import polars_istr
import polars_tldextract
import pyarrow as pa
from w3lib.url import canonicalize_url

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import best_seconds, median_ratio, read_urls, repeated

ROWS = 300_000
SITE_LIST_ENTRIES = 1_000_000
# Polars fixes its number of threads as it is imported, so each number needs a process.
WORKER = """
import sys, polars as pl, urlnorm_df as un
frame, keys = pl.read_parquet(sys.argv[1]).rechunk(), un.keys("url")
for mode in sys.stdin:
    print(len(frame.select(keys) if mode == "eager\\n" else frame.lazy().select(keys).collect()))
"""


def show(what: str, figure: float, unit: str = "x") -> None:
    print(f"  {what:58}{figure:8.2f} {unit}", flush=True)


def odd_columns(frame: pl.DataFrame, rounds: int) -> None:
    print("Made-up columns of one kind, against polars-tldextract on the given URLs:")
    peer = partial(frame.select, polars_tldextract.registrable_domain("url", parallel=False))
    for kind in adlog.KINDS:
        column = pl.DataFrame({"url": repeated(adlog.urls(50_000, kind=kind), ROWS)})
        ours = partial(column.select, un.keys("url", threads=1))
        seconds = best_seconds({"peer": peer, "ours": ours}, rounds // 3)
        show(kind, len(column) / seconds["ours"] / (len(frame) / seconds["peer"]))


def other_columns(frame: pl.DataFrame, rounds: int) -> None:
    entries = [f"made-up-{number}.example.com" for number in range(SITE_LIST_ENTRIES)]
    real = frame.select(un.keys("url", keys="url_host")).unnest("url_keys")["url_host"]
    entries[:1000] = [
        "http://" + host for host in real.drop_nulls().unique(maintain_order=True)[:1000]
    ]
    started = time.perf_counter()
    sites = un.SiteList(entries)
    sites.match_arrow(["example.com"])
    print("Other columns, on one thread:")
    show(f"loading a site list of {len(entries):,} entries", time.perf_counter() - started, "s")

    expressions = {
        "keys": un.keys("url", profile=sites.profile, threads=1),
        "polars-istr url_host": polars_istr.url_host("url"),
        "match": sites.match("url", threads=1),
        "url_domain": un.keys("url", keys="url_domain", threads=1),
        "n1url": un.n1url("url", threads=1),
        "url_route": un.keys("url", keys="url_route", threads=1),
        "parts": un.parts("url", threads=1),
        "query_param": un.query_param("url", "utm_source", threads=1),
    }
    seconds = best_seconds({n: partial(frame.select, e) for n, e in expressions.items()}, rounds)
    show(f"match, against the keys of {sites.profile.name}", seconds["keys"] / seconds["match"])
    show("url_route, against n1url", seconds["n1url"] / seconds["url_route"])
    for name in ("url_domain", "parts", "query_param"):
        show(
            f"{name}, against polars-istr url_host", seconds["polars-istr url_host"] / seconds[name]
        )


def rare_hosts_and_credentials(frame: pl.DataFrame, rounds: int) -> None:
    print("Made-up columns of distinct URLs, against the same work on the given URLs:")
    for what, url, work in [
        ("keys of IPv6 hosts", "http://[2001:DB8:0:{:x}::{:x}]/a", un.keys("url", threads=1)),
        ("parts with credentials", "http://u{}:p{}@example.com/a", un.parts("url", threads=1)),
    ]:
        odd = pl.DataFrame({"url": [url.format(*divmod(n, 1000)) for n in range(len(frame))]})
        show(what, median_ratio(partial(frame.select, work), partial(odd.select, work), rounds))


def threads(frame: pl.DataFrame, rounds: int) -> None:
    print("Two threads against one, each in a process of its own:")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        path = Path(folder) / "urls.parquet"
        pl.concat([frame] * 10).write_parquet(path)
        workers = {
            count: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-u", "-c", WORKER, path],
                    env=os.environ | {"POLARS_MAX_THREADS": count},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                )
            )
            for count in "12"
        }
        for mode in "eager", "lazy":
            one, two = (partial(ask, workers[count], mode) for count in "12")
            # Best times would favour one thread, which needs a quiet moment on only one core.
            show(mode, median_ratio(one, two, rounds))


def ask(worker: subprocess.Popen[bytes], mode: str) -> None:
    assert worker.stdin
    assert worker.stdout
    worker.stdin.write(f"{mode}\n".encode())
    if not worker.stdout.readline():
        raise RuntimeError("a worker has stopped")


def small_calls(urls: list[str], rounds: int) -> None:
    print("Small calls:")
    column = pa.array(urls, pa.large_string())
    batches = [column[start : start + 2048] for start in range(0, len(column), 2048)]
    sample = [url for url in urls[:: len(urls) // 2000] if un.first_normalize_url(url)]
    jobs = {
        "whole": lambda: un.normalize(column, threads=1),
        "batches": lambda: [un.normalize(batch) for batch in batches],
        "ours": lambda: list(map(un.first_normalize_url, sample)),
        "w3lib": lambda: list(map(canonicalize_url, sample)),
    }
    seconds = best_seconds(jobs, rounds)
    show("batches of 2,048 rows, against one call", seconds["whole"] / seconds["batches"])
    show("first_normalize_url, against w3lib", seconds["w3lib"] / seconds["ours"])


def start_up(rounds: int) -> None:
    print("Import and the first call, after Polars and pyarrow are imported:")
    for call in (
        "un.normalize(['http://example.com/'])",
        "pl.DataFrame({'url': ['http://example.com/']}).select(un.keys('url'))",
    ):
        code = (
            "import time, polars as pl, pyarrow; started = time.perf_counter()\n"
            f"import urlnorm_df as un; {call}; print(time.perf_counter() - started)"
        )
        best = min(
            float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(rounds // 3)
        )
        show("through " + ("Polars" if call.startswith("pl") else "normalize"), best * 1000, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--rounds", type=int, default=15, choices=range(3, 100), metavar="N")
    options = parser.parse_args()
    urls = repeated(read_urls(options.files) if options.files else adlog.urls(ROWS), ROWS)
    frame = pl.DataFrame({"url": urls})
    odd_columns(frame, options.rounds)
    rare_hosts_and_credentials(frame, options.rounds)
    threads(frame, options.rounds)
    small_calls(urls, options.rounds)
    start_up(options.rounds)
    other_columns(frame, options.rounds)


if __name__ == "__main__":
    main()
