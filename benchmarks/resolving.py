"""Time `resolve` on a server's paths beside making the keys of its results, on one thread."""

import argparse
from functools import partial
from pathlib import Path

import pyarrow as pa

import urlnorm_df as un
from benchmarks.timing import median_ratio, read_urls, repeated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="files of one path a line")
    files = parser.parse_args().files
    paths = pa.array(repeated(read_urls(files), 300_000))
    hosts = pa.array(f"s{row % 7}.example.com" for row in range(len(paths)))
    print(f"{len(paths):,} rows; each speed is a share of that of making keys.")
    for name, base in ("one base", "example.com"), ("another base on each row", hosts):
        resolve = partial(un.arrow.resolve, paths, base=base, threads=1)
        print(
            f"{name}: {median_ratio(partial(un.normalize, resolve(), threads=1), resolve, 20):.2f}"
        )


if __name__ == "__main__":
    main()
