"""Time `find_urls` beside linkify-it-py on one thread, and show where the two differ."""

import argparse
import os
from collections import Counter
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl
from linkify_it import LinkifyIt

import urlnorm_df as un
from benchmarks.timing import median_ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="text, such as READMEs")
    files = parser.parse_args().files
    texts = [part for file in files for part in file.read_text(errors="replace").split("\n\n")]
    frame, peer = pl.DataFrame({"text": texts}), LinkifyIt()

    def ours() -> pl.Series:
        return frame.select(un.find_urls("text"))["urls"]

    def theirs() -> list[str]:
        return [found.raw for text in texts for found in peer.match(text) or ()]

    print(f"{len(texts):,} paragraphs: {median_ratio(theirs, ours, 3):.0f} times linkify-it-py")
    own, other = Counter(link for links in ours().to_list() for link in links), Counter(theirs())
    print(f"{(own & other).total():,} links are found by both.")
    for name, links in ("find_urls", own - other), ("linkify-it-py", other - own):
        print(f"{links.total():,} by {name} alone, such as", *list(links)[:20], sep="\n  ")


if __name__ == "__main__":
    main()
