"""Hold the kernel against the definition, guided by the kernel's coverage.

An input is one byte that picks the rules, then a URL. Arguments go to libFuzzer. Keep what it
finds as a case in testdata/keys.
"""

import random
import sys
import warnings
from functools import cache
from pathlib import Path

import atheris
import pyarrow as pa

import urlnorm_df as un
from tests.rules.generated import mixed_urls, random_rules
from tests.support import awkward_urls
from urlnorm_df import kernel
from urlnorm_df.arrow import resolving, url_parts
from urlnorm_df.definition import COLUMNS
from urlnorm_df.kernel import _kernel, tasks
from urlnorm_df.kernel.layouts import pack
from urlnorm_df.rules import BUILT_IN, rules_of

SEED_INPUTS = 1500


@cache
def tasks_for(choice: int) -> list[tasks.Task]:
    """Half of all choices are built-in profiles, and the others are generated ones."""
    rng = random.Random(choice)
    built_in = BUILT_IN[choice % len(BUILT_IN)]
    profile = un.Profile.load(built_in) if choice < 64 else un.Profile(random_rules(rng))
    with warnings.catch_warnings(action="ignore"):
        entries = [awkward_urls.awkward_url(rng) for _ in range(40)]
        sites = un.SiteList(entries, profile=profile, wrappers=rng.random() < 0.5)
    others = [sites._task(), url_parts.parts_task(), url_parts.params_task(["id"], choice > 99)]
    others.append(resolving.resolve_task(rng.choice([b"a.jp", b"https://a.jp/b/c?d#e"])))
    return [
        tasks.keys_task(list(COLUMNS), rules_of(profile)),
        others[choice // len(BUILT_IN) % len(others)],
    ]


def check(data: bytes) -> None:
    if not data:
        return
    choice, url = data[0] >> 1, data[1:]
    _kernel.use_vectors(bool(data[0] & 1))
    # The first is read in place, with the next as its padding; the last is copied.
    array = pack([url, b"2F/%41.&=" * 12, url], pa.large_binary())
    for task in tasks_for(choice):
        expected, _ = task.define(url)
        columns = [column.to_pylist() for column in kernel.run(array, task).columns]
        for row in (0, 2):
            found = [column[row] for column in columns]
            assert found == expected, (choice, url, found, expected)


def write_seeds(folder: Path) -> Path:
    """Fill the corpus folder with a start, and give the path of a dictionary of URL pieces."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)
    for number, url in enumerate(mixed_urls(rng, SEED_INPUTS)):
        (folder / f"seed-{number}").write_bytes(bytes([rng.randrange(256)]) + url.encode())
    pieces = {*awkward_urls.HOSTS, *awkward_urls.PATHS, *awkward_urls.NAMES, *awkward_urls.ENDS}
    pieces |= {*awkward_urls.SECRET_TEXTS, *awkward_urls.SECRET_PAIRS, "android-app://", "http%3A"}
    short = sorted(piece.encode() for piece in pieces if 0 < len(piece) < 40)
    lines = ('"' + "".join(f"\\x{byte:02x}" for byte in piece) + '"\n' for piece in short)
    dictionary = folder.with_suffix(".dict")
    dictionary.write_text("".join(lines))
    return dictionary


if __name__ == "__main__":
    corpus = Path("corpus")
    atheris.Setup(
        [
            *sys.argv,
            f"-dict={write_seeds(corpus)}",
            "-max_len=700",
            "-rss_limit_mb=8192",
            str(corpus),
        ],
        check,
    )
    atheris.Fuzz()
