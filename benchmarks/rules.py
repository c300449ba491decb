"""Time a large rule file: loading it, and keying with it beside `standard`, on one thread."""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import best_seconds, read_urls, repeated

BASELINE = "standard"
LOADS = 5


def aliases(hosts: list[str]) -> str:
    return "[aliases]\n" + "".join(f'"m.{host}" = "{host}"\n' for host in hosts)


def wildcard_aliases(hosts: list[str]) -> str:
    return "[aliases]\n" + "".join(f'"*.{host}" = "{host}"\n' for host in hosts)


def one_entry(hosts: list[str]) -> str:
    return f'[[trackers]]\ndrop = ["from"]\nhosts = {json.dumps(hosts)}\n'


def two_entries(hosts: list[str]) -> str:
    return one_entry(hosts) + one_entry(hosts).replace('"from"', '"via"')


def equal_entries(hosts: list[str]) -> str:
    return "".join(f'[[sites]]\nhosts = ["{host}"]\nsegments = 1\n' for host in hosts)


def different_entries(hosts: list[str]) -> str:
    entry = '[[trackers]]\nhosts = ["{}"]\ndrop = ["from{}"]\n'
    return "".join(entry.format(host, number) for number, host in enumerate(hosts))


def different_rewrites(hosts: list[str]) -> str:
    entry = '[[rewrites]]\nhosts = ["{}"]\npath = "/a/{{id}}"\nto_path = "/{}/{{id}}"\n'
    return "".join(entry.format(host, number) for number, host in enumerate(hosts))


LAYOUTS: list[Callable[[list[str]], str]] = [
    aliases,
    wildcard_aliases,
    one_entry,
    two_entries,
    equal_entries,
    different_entries,
    different_rewrites,
]


def load(path: Path) -> tuple[un.Profile, str]:
    """The profile, and the best time to a first key, and then a key from the unchanged file."""
    job = partial(un.first_normalize_url, "http://example.com/", profile=path)
    first = float("inf")
    for number in range(LOADS):
        copy = shutil.copy(path, path.with_stem(f"{path.stem}_{number}"))
        started = time.process_time()
        job(profile=copy)
        first = min(first, time.process_time() - started)
    time.sleep(2.5)  # A file that has just been written is read again to see if it changed.
    again = best_seconds({"again": job}, 20)["again"]
    return un.Profile.load(path), f"{first:12.2f}{again * 1e6:12.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--rules", type=int, default=100_000, help="how many hosts have a rule")
    parser.add_argument("--rows", type=int, default=300_000, help="repeat the URLs to this many")
    parser.add_argument("--rounds", type=int, default=15, help="report the best of this many")
    options = parser.parse_args()
    urls = read_urls(options.files) if options.files else adlog.urls(options.rows)
    if not urls:
        parser.error("the files hold no URLs")
    column = pa.array(repeated(urls, options.rows), pa.large_string())
    hosts = [f"made-up-{number}.example.com" for number in range(options.rules)]

    print(f"{len(column):,} rows, rules for {len(hosts):,} made-up hosts\n")
    print(f"{'':20}{'load, CPU s':>12}{'again, µs':>12}{'M rows/s':>10}{'of ' + BASELINE:>13}")

    def report(name: str, profile: un.Profile, loading: str) -> None:
        key = partial(un.normalize, column, threads=1)
        jobs = {BASELINE: partial(key, profile=BASELINE), name: partial(key, profile=profile)}
        seconds = best_seconds(jobs, options.rounds)
        speed, ratio = len(column) / seconds[name] / 1e6, seconds[BASELINE] / seconds[name]
        print(f"{name:20}{loading:24}{speed:10.2f}{ratio:13.2f}", flush=True)

    report("web", un.Profile.load("web"), "")
    with tempfile.TemporaryDirectory() as folder:
        texts = {layout.__name__: layout(hosts) for layout in LAYOUTS}
        texts["non-ASCII_aliases"] = aliases(["例" + host for host in hosts])
        for name, text in texts.items():
            path = Path(folder, f"{name}.toml")
            path.write_text(text, "utf-8")
            report(name.replace("_", " "), *load(path))


if __name__ == "__main__":
    main()
