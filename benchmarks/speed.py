"""Time both keys beside other URL libraries, on one thread, in one run."""

import argparse
import os
from functools import partial
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"  # Read once, when Polars is imported.

import polars as pl
import polars_istr
import polars_tldextract
import pyarrow as pa
from w3lib.url import canonicalize_url

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import best_seconds, read_urls, repeated
from urlnorm_df import kernel
from urlnorm_df.rules import BUILT_IN, rules_of

BASELINE = "polars-tldextract registrable_domain"
ROW_BY_ROW_SAMPLE = 5000


def canonicalize_all(urls: list[str]) -> None:
    for url in urls:
        try:
            canonicalize_url(url)
        except ValueError:
            continue


def rows_a_second(urls: list[str], rounds: int) -> dict[str, float]:
    frame = pl.DataFrame({"url": urls})
    expressions = {f"urlnorm_df {name}": un.keys("url", profile=name) for name in BUILT_IN} | {
        BASELINE: polars_tldextract.registrable_domain("url", parallel=False),
        "polars-istr url_host": polars_istr.url_host("url"),
        "Polars str.to_lowercase": pl.col("url").str.to_lowercase(),
    }
    jobs = {name: partial(frame.select, expression) for name, expression in expressions.items()}
    speeds = {name: len(urls) / seconds for name, seconds in best_seconds(jobs, rounds).items()}
    sample = urls[:: len(urls) // ROW_BY_ROW_SAMPLE + 1]
    slow = best_seconds({"w3lib canonicalize_url": partial(canonicalize_all, sample)}, 2)
    return speeds | {name: len(sample) / seconds for name, seconds in slow.items()}


def draw(speeds: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(speeds, key=speeds.__getitem__)
    colors = ["#1f6feb" if name.startswith("urlnorm_df") else "#9aa4af" for name in names]
    figure = Figure((8, 3.2), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(names, [speeds[name] / 1e6 for name in names], color=colors)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set_xlabel("Million rows a second on one thread (urlnorm_df makes both keys)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.1)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--rows", type=int, default=300_000, help="repeat the URLs to this many")
    parser.add_argument("--rounds", type=int, default=15, help="report the best of this many")
    parser.add_argument("--chart", type=Path, help="also draw the result, as SVG or PNG")
    options = parser.parse_args()
    urls = read_urls(options.files) if options.files else adlog.urls(options.rows)
    if not urls:
        parser.error("the files hold no URLs")
    urls = repeated(urls, options.rows)

    column = pa.array(urls, pa.large_string())
    source = "" if options.files else " of a made-up ad log"
    print(f"{len(urls):,} rows{source}, {column.nbytes / len(urls) - 8:.0f} bytes on average\n")
    speeds = rows_a_second(urls, options.rounds)
    print(f"{'':40}{'M rows/s':>10}{'ratio':>8}")
    for name, speed in speeds.items():
        print(f"{name:40}{speed / 1e6:10.2f}{speed / speeds[BASELINE]:8.2f}")
    print()
    if options.chart:
        draw(speeds, options.chart)
    for name in BUILT_IN:
        deferred = kernel.key_array(column, ["n1url"], rules_of(un.Profile.load(name))).deferred
        print(f"deferred under {name}: {deferred:,} rows ({deferred / len(urls):.3%})")


if __name__ == "__main__":
    main()
