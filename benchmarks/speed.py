"""Time the keys beside other URL libraries, on one thread, as medians of paired runs."""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median

os.environ["POLARS_MAX_THREADS"] = "1"  # Read once, when Polars is imported.

import polars as pl
import polars_istr
import polars_tldextract
import pyarrow as pa
from chdb.session import Session
from w3lib.url import canonicalize_url

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import paired_seconds, read_urls, repeated
from urlnorm_df import kernel
from urlnorm_df.rules import BUILT_IN, rules_of

LOWERCASE = "Polars str.to_lowercase"
CLICKHOUSE = "ClickHouse cutToFirstSignificantSubdomain"
W3LIB = "w3lib canonicalize_url"
CLICKHOUSE_PARAM = "ClickHouse extractURLParameter, decoded"
PARAM = "urlnorm_df query_param"
PARAM_NAME = "v"
QUERIES = {
    CLICKHOUSE: "cutToFirstSignificantSubdomain(url)",
    CLICKHOUSE_PARAM: f"decodeURLFormComponent(extractURLParameter(url, '{PARAM_NAME}'))",
}
OVERHEAD = "ClickHouse on no rows"
DOMAIN = "urlnorm_df url_domain alone"
HASHES = "urlnorm_df both hashes alone"
BOTH_KEYS = {name: f"urlnorm_df both keys, {name}" for name in BUILT_IN}
# Each piece of work, and what its speed is measured against.
RATIOS = [
    *((work, LOWERCASE) for work in BOTH_KEYS.values()),
    (BOTH_KEYS["standard-2"], BOTH_KEYS["standard"]),
    (BOTH_KEYS["web-2"], BOTH_KEYS["standard"]),
    (BOTH_KEYS["web-3"], BOTH_KEYS["standard"]),
    (DOMAIN, CLICKHOUSE),
    (PARAM, CLICKHOUSE_PARAM),
    (HASHES, BOTH_KEYS["standard-2"]),
]
ROW_BY_ROW_SAMPLE = 5000

Jobs = dict[str, Callable[[], object]]


def canonicalize_all(urls: list[str]) -> None:
    for url in urls:
        try:
            canonicalize_url(url)
        except ValueError:
            continue


def clickhouse_jobs(frame: pl.DataFrame, session: Session) -> Jobs:
    """Each of QUERIES over every row, and one over no rows."""
    session.query("SET max_threads = 1")
    for table in "urls", "no_urls":
        session.query(f"CREATE TABLE {table} (url String) ENGINE = Memory")
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(path := Path(folder, "urls.parquet"))
        session.query(f"INSERT INTO urls SELECT url FROM file('{path}', Parquet)")
    # The sum needs every value, and spares ClickHouse the cost of handing them over.
    query = "SELECT count(), sum(length({})) FROM {}"
    answer = session.query(query.format(QUERIES[CLICKHOUSE], "urls"), "TSV")
    rows, domain_bytes = map(int, answer.bytes().split())
    if rows != len(frame) or not domain_bytes:
        raise RuntimeError(f"ClickHouse made {domain_bytes} bytes of domains from {rows} rows")
    queries = {name: query.format(work, "urls") for name, work in QUERIES.items()}
    queries[OVERHEAD] = query.format(QUERIES[CLICKHOUSE], "no_urls")
    return {name: partial(session.query, text) for name, text in queries.items()}


def polars_jobs(frame: pl.DataFrame) -> Jobs:
    expressions = {
        LOWERCASE: pl.col("url").str.to_lowercase(),
        **{work: un.keys("url", profile=name) for name, work in BOTH_KEYS.items()},
        "polars-tldextract registrable_domain": polars_tldextract.registrable_domain(
            "url", parallel=False
        ),
        "polars-istr url_host": polars_istr.url_host("url"),
        DOMAIN: un.keys("url", keys="url_domain"),
        PARAM: un.query_param("url", PARAM_NAME),
        HASHES: un.keys("url", keys=["n1hash", "n2hash"]),
    }
    return {name: partial(frame.select, expression) for name, expression in expressions.items()}


def timed(jobs: Jobs, names: list[str], rounds: int) -> list[list[float]]:
    """The times of these jobs in each round, without ClickHouse's parsing and planning."""
    queries = [name for name in names if name in QUERIES]
    chosen = [*names, OVERHEAD] if queries else names
    seconds = paired_seconds({name: jobs[name] for name in chosen}, rounds)
    for query in queries:
        overhead = median(seconds[OVERHEAD])
        if overhead < median(seconds[query]) / 2:
            seconds[query] = [whole - overhead for whole in seconds[query]]
        else:
            print("Too few rows: ClickHouse's time is mostly that of a query, which is left in.")
    return [seconds[name] for name in names]


def measure(urls: list[str], rounds: int) -> tuple[dict[str, float], list[float]]:
    """Each job's rows a second, and the value of each of RATIOS."""
    frame = pl.DataFrame({"url": urls})
    with Session() as session:
        jobs = polars_jobs(frame) | clickhouse_jobs(frame, session)
        sample = urls[:: len(urls) // ROW_BY_ROW_SAMPLE + 1]
        jobs[W3LIB] = partial(canonicalize_all, sample)
        # Two at a time: a job that follows a slow one finds its memory given back to the system.
        others = [(name, LOWERCASE) for name in jobs if name not in (LOWERCASE, OVERHEAD)]
        times = {pair: timed(jobs, list(pair), rounds) for pair in dict.fromkeys(others + RATIOS)}
    ratios = {pair: median(map(truediv, rival, work)) for pair, (work, rival) in times.items()}
    # The machine's speed drifts, so each job's is scaled by that of the one that all ran beside.
    speed = len(urls) / median(each for pair in others for each in times[pair][1])
    speeds = {LOWERCASE: speed} | {pair[0]: speed * ratios[pair] for pair in others}
    speeds[W3LIB] *= len(sample) / len(urls)
    return speeds, [ratios[pair] for pair in RATIOS]


def draw(speeds: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(speeds, key=speeds.__getitem__)
    colors = ["#1f6feb" if name.startswith("urlnorm_df") else "#9aa4af" for name in names]
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(names, [speeds[name] / 1e6 for name in names], color=colors)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set_xlabel("Million rows a second on one thread")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.1)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    parser.add_argument("--rows", type=int, default=300_000, help="repeat the URLs to this many")
    parser.add_argument("--rounds", type=int, default=15, help="report the median of this many")
    parser.add_argument("--chart", type=Path, help="also draw the result, as SVG or PNG")
    options = parser.parse_args()
    urls = read_urls(options.files) if options.files else adlog.urls(options.rows)
    if not urls:
        parser.error("the files hold no URLs")
    urls = repeated(urls, options.rows)

    column = pa.array(urls, pa.large_string())
    source = "" if options.files else " of a made-up ad log"
    print(f"{len(urls):,} rows{source}, {column.nbytes / len(urls) - 8:.0f} bytes on average\n")
    speeds, ratios = measure(urls, options.rounds)
    print(f"{'':44}{'M rows/s':>10}")
    for name, speed in speeds.items():
        print(f"{name:44}{speed / 1e6:10.2f}")
    print(f"\n{'speed of':34}{'against':44}{'ratio':>6}")
    for (work, rival), ratio in zip(RATIOS, ratios, strict=True):
        print(f"{work:34}{rival:44}{ratio:6.2f}")
    print()
    if options.chart:
        draw(speeds, options.chart)
    for name in BUILT_IN:
        deferred = kernel.key_array(column, ["n1url"], rules_of(un.Profile.load(name))).deferred
        print(f"deferred under {name}: {deferred:,} rows ({deferred / len(urls):.3%})")


if __name__ == "__main__":
    main()
