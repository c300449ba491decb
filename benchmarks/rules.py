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
from benchmarks.timing import best_seconds, median_ratio, read_urls, repeated

BASELINE = "standard"
LOADS = 5
ONE_RULE = un.Profile({"extends": BASELINE, "sites": [{"hosts": "*", "segments": 1}]})
ONE_REWRITE = un.Profile({"extends": BASELINE, "rewrites": [{"hosts": "*", "drop_segments": 1}]})


def aliases(hosts: list[str]) -> str:
    return "[aliases]\n" + "".join(f'"m.{host}" = "{host}"\n' for host in hosts)


def renames(hosts: list[str]) -> str:
    return "[aliases]\n" + "".join(f'"{host}" = "{host}.example"\n' for host in hosts)


def wildcard_aliases(hosts: list[str]) -> str:
    return "[aliases]\n" + "".join(f'"*.{host}" = "{host}"\n' for host in hosts)


def moved_wildcards(hosts: list[str]) -> str:
    return "[aliases]\n" + "".join(f'"*.{host}" = "*.{host}.example"\n' for host in hosts)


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


def blanket_rewrites(hosts: list[str]) -> str:
    return f"[[rewrites]]\ndrop_segments = 1\nhosts = {json.dumps(hosts)}\n"


LAYOUTS: list[Callable[[list[str]], str]] = [
    aliases,
    renames,
    wildcard_aliases,
    moved_wildcards,
    one_entry,
    two_entries,
    equal_entries,
    different_entries,
    different_rewrites,
    blanket_rewrites,
]


def non_ascii_aliases(hosts: list[str]) -> str:
    return aliases(["例" + host for host in hosts])


def hosts_of(column: pa.Array) -> list[str]:
    """The column's desktop hosts, but for addresses, which take no wildcard."""
    hosts = un.normalize(column, keys=["url_host"])["url_host"].drop_null().unique()
    return [host for host in hosts.to_pylist() if "." in host and host[-1].isalpha()]


def load(path: Path) -> tuple[float, float]:
    """The best time to a first key, and then to a key from the unchanged file."""
    job = partial(un.first_normalize_url, "http://example.com/", profile=path)
    first = float("inf")
    for number in range(LOADS):
        copy = shutil.copy(path, path.with_stem(f"{path.stem}_{number}"))
        started = time.process_time()
        job(profile=copy)
        first = min(first, time.process_time() - started)
    time.sleep(2.5)  # A file that has just been written is read again to see if it changed.
    return first, best_seconds({"again": job}, 20)["again"]


def speed(column: pa.Array, rules: str | Path | un.Profile, rounds: int) -> float:
    """As a share of the baseline's."""
    key = partial(un.normalize, column, threads=1)
    with_rules = partial(key, profile=un.Profile.load(rules))
    # On a shared machine, best times turn on which job had the one quiet moment.
    return median_ratio(partial(key, profile=BASELINE), with_rules, rounds)


def share_changed(column: pa.Array, rules: Path) -> float:
    old, new = (un.normalize(column, profile=profile).to_pylist() for profile in (BASELINE, rules))
    return sum(a != b for a, b in zip(old, new, strict=True)) / len(column)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--rules", type=int, default=100_000, help="how many hosts have a rule")
    parser.add_argument("--rows", type=int, default=300_000, help="repeat the URLs to this many")
    parser.add_argument("--rounds", type=int, default=40, help="report the median of this many")
    options = parser.parse_args()
    urls = read_urls(options.files) if options.files else adlog.urls(options.rows)
    if not urls:
        parser.error("the files hold no URLs")
    column = pa.array(repeated(urls, options.rows), pa.large_string())
    made_up = [f"made-up-{number}.example.com" for number in range(options.rules)]
    own = hosts_of(column)[: options.rules]
    timed = partial(speed, column, rounds=options.rounds)

    print(f"{len(column):,} rows; each speed is a share of {BASELINE}'s.")
    print(f"web: {timed('web'):.2f}")
    print(f"For '*': a site rule {timed(ONE_RULE):.2f}, a rewrite {timed(ONE_REWRITE):.2f}")
    print(f"Rules for {len(made_up):,} made-up hosts, then with {len(own):,} of the rows' own.\n")
    print(f"{'':20}{'load, CPU s':>12}{'again, µs':>11}{'made-up':>9}{'own':>7}{'changed':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for layout in [*LAYOUTS, non_ascii_aliases]:
            name = layout.__name__
            missing, matching = Path(folder, f"{name}.toml"), Path(folder, f"own_{name}.toml")
            missing.write_text(layout(made_up), "utf-8")
            matching.write_text(layout(own + made_up[len(own) :]), "utf-8")
            first, again = load(missing)
            print(
                f"{name.replace('_', ' '):20}{first:12.2f}{again * 1e6:11.0f}{timed(missing):9.2f}"
                f"{timed(matching):7.2f}{share_changed(column, matching):9.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
