"""Time keying with more rules beside `standard`, on one thread."""

import argparse
from functools import partial
from pathlib import Path

import pyarrow as pa

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import median_ratio, read_urls, repeated

BASELINE = "standard"
ONE_RULE = un.Profile({"extends": BASELINE, "sites": [{"hosts": "*", "segments": 1}]})
ONE_REWRITE = un.Profile({"extends": BASELINE, "rewrites": [{"hosts": "*", "drop_segments": 1}]})


def speed(column: pa.Array, rules: str | un.Profile, rounds: int) -> float:
    """As a share of the baseline's."""
    key = partial(un.normalize, column, threads=1)
    with_rules = partial(key, profile=un.Profile.load(rules))
    # On a shared machine, best times turn on which job had the one quiet moment.
    return median_ratio(partial(key, profile=BASELINE), with_rules, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--rows", type=int, default=300_000, help="repeat the URLs to this many")
    parser.add_argument("--rounds", type=int, default=40, help="report the median of this many")
    options = parser.parse_args()
    urls = read_urls(options.files) if options.files else adlog.urls(options.rows)
    if not urls:
        parser.error("the files hold no URLs")
    column = pa.array(repeated(urls, options.rows), pa.large_string())
    timed = partial(speed, column, rounds=options.rounds)

    print(f"{len(column):,} rows; each speed is a share of {BASELINE}'s.")
    print(f"web: {timed('web'):.2f}")
    print(f"For '*': a site rule {timed(ONE_RULE):.2f}, a rewrite {timed(ONE_REWRITE):.2f}")


if __name__ == "__main__":
    main()
