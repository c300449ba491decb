"""Show that time grows in step with a row's length and with the number of rows."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

import urlnorm_df as un
from benchmarks import adlog
from benchmarks.timing import best_seconds
from urlnorm_df.rules import BUILT_IN

Shape = Callable[[int], str]


def repeating(start: str, unit: str, end: str = "") -> Shape:
    return lambda size: start + unit * ((size - len(start + end)) // len(unit.encode())) + end


def distinct_names(size: int) -> str:
    return ("http://a.jp/?" + "&".join(f"{n * 7919 % 65_521:x}" for n in range(size)))[:size]


def long_label(size: int) -> str:
    return (
        "http://" + "".join(chr(0x4E00 + n * 7919 % 20_000) for n in range(size // 3 - 4)) + ".jp"
    )


# Each makes a hostile URL of about so many bytes.
SHAPES: dict[str, Shape] = {
    "many parameters": distinct_names,
    "one repeated name": repeating("http://a.jp/?", "a&"),
    "names with one start": repeating("http://a.jp/?", "parameter%62&parameter%61&"),
    "escapes in a query": repeating("http://a.jp/?", "'"),
    "amp;": repeating("http://a.jp/?", "amp;", "a"),
    "../": repeating("http://a.jp/", "a/b/../"),
    "escapes in a path": repeating("http://a.jp/", "é", "#a"),
    "escapes in a fragment": repeating("http://a.jp/#/", "é"),
    "index pages": repeating("http://a.jp/", "index.htm/"),
    "segments that go": repeating("http://a.jp/", "amp/a/"),
    "marks": repeating("http://a.jp/a", ".amp", ".html"),
    "second question marks": repeating("http://a.jp/?", "?a=1"),
    "trackers in a fragment": repeating("http://a.jp/#", "a=1&cb=2?"),
    "session ids": repeating("http://a.jp/", ";jsessionid=;"),
    "addresses to mask": repeating("http://a.jp/?to=", "a@b.jp,"),
    "near addresses": repeating("http://a.jp/?to=", "a@a.", "1"),
    "near JWTs": repeating("http://a.jp/", "eyJa-"),
    "names inside a value": repeating("http://a.jp/?u=", "a%3D"),
    "escapes of escapes": repeating("http://a.jp/?u=%", "25", "40"),
    "trackers up to a ;": repeating("http://a.jp/?", "utm_id=1;"),
    "near logins": repeating("http://a.jp/", "a:b/", "@"),
    "near matches of a rule": repeating("http://apps.apple.com", "/app/id"),
    "nested wrappers": repeating("", "http://megalodon.jp/?url=", "a.jp"),
    "www.": repeating("http://", "www.", "a.jp"),
    "non-ASCII labels": repeating("http://", "é.", "jp"),
    "one non-ASCII label": long_label,
    "spaces": repeating("a.jp", "\u3000"),
}


def nanoseconds_a_byte(urls: pa.Array, profile: str) -> float:
    job = partial(un.normalize, urls, profile=profile, threads=1)
    return best_seconds({"": job}, 3)[""] * 1e9 / urls.nbytes


def main() -> None:
    print(
        "Time for each byte at 64,000 bytes a row, over that at 4,000 (1 is linear, 16 quadratic)"
    )
    print(f"{'':24}" + "".join(f"{name:>10}" for name in BUILT_IN) + "   most ns a byte")
    for name, shape in SHAPES.items():
        # Distinct rows, since a deferred value is keyed once a batch.
        short, long = (
            pa.array([shape(size - 40 * n) for n in range(8)]) for size in (4000, 64_000)
        )
        times = [(nanoseconds_a_byte(short, p), nanoseconds_a_byte(long, p)) for p in BUILT_IN]
        ratios = "".join(f"{b / a:10.2f}" for a, b in times)
        print(f"{name:24}{ratios}{max(b for _, b in times):17.1f}")

    log = pa.array(adlog.urls(100_000), pa.large_string())
    many = pa.concat_arrays([log] * 50)
    ratio = nanoseconds_a_byte(many, "standard") / nanoseconds_a_byte(log, "standard")
    print(f"\nTime for each row at 5,000,000 rows, over that at 100,000: {ratio:.2f}")

    pool = pa.proxy_memory_pool(pa.default_memory_pool())
    pa.set_memory_pool(pool)
    keys = un.normalize(many)
    ratio = pool.max_memory() / (many.nbytes + keys.nbytes)
    print(f"Peak Arrow memory taken, over input plus output: {ratio:.2f}")
    del keys  # Before the pool that it came from.


if __name__ == "__main__":
    main()
