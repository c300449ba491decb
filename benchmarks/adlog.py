"""A made-up ad log, the same for the same seed. `python -m benchmarks.adlog ROWS FILE` saves one.

Publishers are invented names under example domains. A host is real only if a rule names it.
"""

import random
import sys
from collections.abc import Callable
from urllib.parse import quote

import polars as pl

Maker = Callable[[random.Random], str]

_WORDS = ["news", "sports", "recipe", "travel", "game", "money", "health", "anime", "tech", "style"]
_JAPANESE = ["ニュース", "天気", "料理", "旅行", "東京", "漫画", "健康", "株価", "映画", "野球"]
_JUNK = ["", "", "-", "null", "about:blank", "(not set)", "${PAGE_URL}", "com.example.app"]


def _long_tail(rng: random.Random, most: int) -> int:
    return int(most ** rng.random())


def _host(rng: random.Random) -> str:
    rank = _long_tail(rng, 5000)
    return (
        f"{'www.' * (rank % 2)}{_WORDS[rank % 10]}{rank}.example.{('com', 'net', 'org')[rank % 3]}"
    )


def _tracker(rng: random.Random) -> str:
    click = f"{rng.choice(['gclid', 'fbclid', 'yclid'])}={rng.getrandbits(96):x}"
    return rng.choice([click, f"utm_source={rng.choice(_WORDS)}&utm_medium=cpc"])


def page(rng: random.Random) -> str:
    number = _long_tail(rng, 300)
    path = f"/{_WORDS[number % 10]}/{1000 + number}" + rng.choice(["", "", "/"])
    pairs = [f"page={rng.randint(2, 3)}"] * (rng.random() < 0.1)
    pairs += [_tracker(rng)] * (rng.random() < 0.3)
    # A tracker that no built-in rule knows.
    pairs += [f"clickref={rng.getrandbits(48):x}"] * (rng.random() < 0.08)
    rng.shuffle(pairs)
    tail = "?" * bool(pairs) + "&".join(pairs) + "#comments" * (rng.random() < 0.03)
    return f"{rng.choice(['http', 'https', 'https'])}://{_host(rng)}{path}{tail}"


def blog(rng: random.Random) -> str:
    host = rng.choice(["ameblo.jp", "s.ameblo.jp"])
    return f"https://{host}/made-up-{_long_tail(rng, 200)}/entry-{_long_tail(rng, 50)}.html"


def ad_frame(rng: random.Random) -> str:
    frame = rng.choice(
        [
            "https://googleads.g.doubleclick.net/pagead/ads?client=ca-pub-0&w=300&h=250&url=",
            "https://showads.pubmatic.com/AdServer/AdServerServlet?pubId=1&pageURL=",
        ]
    )
    return f"{frame}{quote(page(rng), safe='')}&correlator={rng.getrandbits(40)}"


def app_store(rng: random.Random) -> str:
    app = _long_tail(rng, 500)
    if app % 2:
        return f"https://apps.apple.com/jp/app/made-up-{app}/id{9_900_000_000 + app}?mt=8"
    return f"https://play.google.com/store/apps/details?id=com.example.app{app}&hl=ja"


def japanese_path(rng: random.Random) -> str:
    return f"https://{_host(rng)}/{rng.choice(_JAPANESE)}/{rng.choice(_JAPANESE)}"


def idn_host(rng: random.Random) -> str:
    return f"https://{rng.choice(_JAPANESE)}{rng.randrange(100)}.example.jp/{rng.randrange(9999)}"


def ipv4_host(rng: random.Random) -> str:
    return f"http://192.0.2.{rng.randrange(256)}/{rng.choice(_WORDS)}/{rng.randrange(9999)}"


def amp_query(rng: random.Random) -> str:
    query = f"id={rng.randrange(999)}&page=2&{_tracker(rng)}".replace("&", "&amp;")
    return f"https://{_host(rng)}/list?{query}"


# Each kind of row, and its share of the log.
KINDS: dict[str, tuple[Maker, float]] = {
    "pages": (page, 62),
    "mobile hosts": (blog, 6),
    "ad frames": (ad_frame, 10),
    "app stores": (app_store, 6),
    "raw Japanese paths": (japanese_path, 2),
    "escaped Japanese paths": (lambda rng: quote(japanese_path(rng), safe=":/"), 3),
    "no scheme": (lambda rng: page(rng).partition("//")[2], 5),
    "IDN hosts": (idn_host, 0.5),
    "IPv4 hosts": (ipv4_host, 0.5),
    "&amp; queries": (amp_query, 1),
    "junk and empty cells": (lambda rng: rng.choice(_JUNK), 4),
}


def urls(rows: int, *, kind: str | None = None, seed: int = 0) -> list[str]:
    """A mix of every kind, or rows wholly of one."""
    rng = random.Random(seed)
    makers, shares = zip(*([KINDS[kind]] if kind else KINDS.values()), strict=True)
    return [make(rng) for make in rng.choices(makers, shares, k=rows)]


def frame(rows: int, *, seed: int = 0) -> pl.DataFrame:
    rng = random.Random(seed)
    return pl.DataFrame(
        {
            "impression": range(1, rows + 1),
            "campaign": rng.choices(["spring", "brand", "retarget"], k=rows),
            "url": urls(rows, seed=seed),
        }
    )


if __name__ == "__main__":
    log, path = frame(int(sys.argv[1])), sys.argv[2]
    (log.write_csv if path.endswith(".csv") else log.write_parquet)(path)
