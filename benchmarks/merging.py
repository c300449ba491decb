"""How much each built-in profile merges.

Given files of URLs, it counts their pages and sites. Given a folder of labelled URLs, as
benchmarks/truth.py describes it, it gives recall and false merges beside other libraries.
"""

import argparse
from pathlib import Path

import polars as pl

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import read_urls
from urlnorm_df.rules import BUILT_IN

MADE_UP_ROWS = 200_000


def merging(distinct: pl.DataFrame, profile: str) -> dict[str, object]:
    """A URL that gets no keys is counted apart, so that refusing it does not pass for merging."""
    keyed = un.with_keys(distinct, "url", profile=profile).drop_nulls("n1url")
    pages = keyed["n1url"].n_unique()
    merged = keyed.height - pages
    return {
        "profile": profile,
        "URLs without keys": f"{distinct.height - keyed.height:,}",
        "URLs with keys": f"{keyed.height:,}",
        "pages": f"{pages:,}",
        "merged": f"{merged:,}",
        "share merged": f"{merged / keyed.height:.2%}" if keyed.height else "-",
        "sites": f"{keyed['n2url'].n_unique():,}",
    }


def show(rows: list[dict[str, object]]) -> None:
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_cell_alignment="RIGHT",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_width_chars=120,
    ):
        print(pl.DataFrame(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=read_urls.__doc__)
    files = parser.parse_args().files
    if len(files) == 1 and files[0].is_dir():
        from benchmarks import truth  # Only this needs the other libraries.

        for folder in truth.sets_in(files[0]):
            print(f"\n{folder}")
            show(truth.scores(folder))
        return
    try:
        urls = read_urls(files) if files else adlog.urls(MADE_UP_ROWS)
    except (OSError, EOFError, pl.exceptions.PolarsError) as error:
        parser.error(str(error))
    if not urls:
        parser.error("the files hold no URLs")

    distinct = pl.DataFrame({"url": urls}).unique()
    source = "" if files else " of a made-up ad log"
    print(f"{len(urls):,} rows{source}, {distinct.height:,} distinct URLs\n")
    show([merging(distinct, profile) for profile in BUILT_IN])
    print("\nmerged = URLs with keys - pages; its share is of the URLs with keys")


if __name__ == "__main__":
    main()
