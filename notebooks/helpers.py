"""What the notebooks share: reading a column, and drawing it. Importing this sets the look."""

import random
import sys
import uuid
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl
from matplotlib.ticker import MaxNLocator

from urlnorm_df.formats import choose_url_column, column_of, open_source
from urlnorm_df.storage.places import PlaceLike

MADE_UP_ROWS = 200_000
MADE_UP_POSTS = 20_000
LONGEST_LABEL = 48

pl.Config(
    fmt_str_lengths=220, tbl_cols=-1, tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True
)
plt.rcParams.update(
    {
        "axes.spines.right": False,
        "axes.spines.top": False,
        "figure.constrained_layout.use": True,
        "figure.dpi": 80,
        "text.parse_math": False,  # A URL may hold two dollar signs.
    }
)


def read_column(file: PlaceLike, column: str | None) -> pl.Series:
    """One column of anything that `urlnorm keys` reads, as text."""
    with open_source(file, wanted=[] if column is None else [column]) as source:
        name = choose_url_column(source, column)
        parts = [pl.Series(column_of(batch, name)).cast(pl.String) for batch in source.batches]
    return pl.concat([pl.Series(dtype=pl.String), *parts]).alias(name)


def read_log(file: PlaceLike | None, column: str | None) -> pl.DataFrame:
    """A frame whose one column is `url`: from `file`, or with no file from a made-up ad log."""
    if file is None:
        sys.path.append(str(Path(__file__).resolve().parent.parent))
        from benchmarks import adlog

        print(f"{MADE_UP_ROWS:,} rows of a made-up ad log")
        return adlog.frame(MADE_UP_ROWS, seed=1).select("url")
    urls = read_column(file, column)
    if urls.is_empty():
        raise ValueError(f"{file} has no rows")
    print(f"{len(urls):,} rows from the column {urls.name!r}")
    return urls.to_frame("url")


def read_posts(file: PlaceLike | None, column: str) -> pl.DataFrame:
    """A frame whose one column is `text`: from `file`, or with no file made up."""
    if file is not None:
        texts = read_column(file, column)
        print(f"{len(texts):,} rows from the column {texts.name!r}")
        return texts.to_frame("text")
    rng = random.Random(1)
    forms = ["Read this: {}.", "[A story]({}) to share", "詳しくは{}をご覧ください。", "({})"]
    spellings = ["https://{}", "http://www.{}?utm_source=social", "{}/", "https://m.{}#top"]
    pages = [f"example.com/news/{n}" if n % 3 else f"example.jp/cafe/{n}" for n in range(200)]
    chosen = rng.choices(pages, [1 / rank for rank in range(1, 201)], k=MADE_UP_POSTS)
    texts = [rng.choice(forms).format(rng.choice(spellings).format(page)) for page in chosen]
    print(f"{len(texts):,} rows of made-up posts")
    return pl.DataFrame({"text": texts})


def made_up_access_log() -> Path:
    """A shop's requests in the combined format, with a crawler that is caught in a loop."""
    rng = random.Random(2)

    def path() -> tuple[str, int]:
        number, order = rng.randrange(5000), uuid.UUID(int=rng.getrandbits(128))
        paths = {
            f"/items/{number}?utm_source=mail": 9000,
            f"/users/{number}/orders/{order}": 2000,
            f"/members/{rng.choice(['ann', 'bo', 'kim', 'ren', 'yui'])}": 30_000,
            f"/blog/how-to-brew-tea-{number % 40}": 20_000,
            "/about-us": 4000,
            "/help/faq" * rng.randint(1, 6): 500,
        }
        return rng.choices(list(paths.items()), [40, 25, 15, 12, 6, 2])[0]

    line = '192.0.2.1 - - [02/Mar/2026:10:00:00 +0900] "GET {} HTTP/1.1" 200 {} "-" "-"\n'
    (file := Path("output/access.log")).parent.mkdir(exist_ok=True)
    file.write_text("".join(line.format(*path()) for _ in range(MADE_UP_POSTS)))
    print(f"{MADE_UP_POSTS:,} rows of a made-up access log")
    return file


def made_up_crawl() -> pl.DataFrame:
    """Stories with their titles on eight sites, which give some of them a second address."""
    editions = [
        "https://lite.{host}/story/{number}",
        "https://{host}/story/{number}/print",
        "https://{host}/story/{number}?visit={number}7f",
        "https://{host}/story/{number}?utm_source=feed",
    ]
    rows = []
    for site, number in product(range(8), range(100)):
        host = f"news{site}.example"
        title = "Not found" if number % 7 == 6 else f"Story {number} of {host}"
        for form in "https://{host}/story/{number}", *editions[number % 6 :][:1]:
            rows.append((form.format(host=host, number=number), title))
        if number % 10 == 0:
            rows.append((f"https://{host}/story/{number}?page=2", f"{title}, page 2"))
    print(f"{len(rows):,} rows of a made-up crawl")
    return pl.DataFrame(rows, ["url", "title"], orient="row")


def bars(counts: Mapping[str, int] | pl.DataFrame, *, title: str, unit: str) -> None:
    """A bar for each label and count: the items of a mapping, or a frame's two columns."""
    rows = counts.rows() if isinstance(counts, pl.DataFrame) else list(counts.items())
    if not rows:
        print(f"{title}: none")
        return
    labels, values = zip(*rows, strict=True)
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.3 * len(rows)))
    drawn = axes.barh(range(len(rows)), values, tick_label=list(map(_fitted, labels)))
    axes.bar_label(drawn, [f"{value:,}" for value in values], padding=3)
    axes.invert_yaxis()
    axes.set(xlabel=unit, xlim=(0, 1.15 * max(1, *values)))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.suptitle(title)
    plt.show()


def _fitted(label: str) -> str:
    """Cut in the middle, since the pages of one site differ at the end."""
    label = label.removeprefix("http://") if len(label) > LONGEST_LABEL else label
    half = LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"
