"""What 0.2.0 wrote. Never write it again.

From `in`, with no profile named: `out` by `keys`, `matched` by `keys --match sites.txt`, and
`deduped` by `dedupe`. `own` is by `keys --profile rules/shop.toml`.
"""

import json
import shutil
import tomllib
from datetime import UTC, datetime

import polars as pl
import pytest
from click.testing import CliRunner
from pyarrow.fs import _MockFileSystem

import urlnorm_df as un
from tests.etl.support import files_in, statuses
from tests.support import TESTDATA
from urlnorm_df.cli import main
from urlnorm_df.etl import add_keys, dedupe_files
from urlnorm_df.links import LinkTable

RELEASED = TESTDATA / "released/0.2.0"
RULES = RELEASED / "rules"
RECORDED = json.loads((RULES / "keys.json").read_text())
LOG = pl.read_parquet(RELEASED / "in/log.parquet")
# By output: the job that made it, and its options.
JOBS = {
    "out": (add_keys, {"profile": "standard"}),
    "matched": (add_keys, {"profile": "standard", "match": RELEASED / "sites.txt"}),
    "deduped": (dedupe_files, {"profile": "standard"}),
    "own": (add_keys, {"profile": RULES / "shop.toml"}),
}


def resume(output, **changes):
    """Receipts hold their inputs' paths and times, which in memory are the same on any machine."""
    store = _MockFileSystem(datetime.fromtimestamp(1_700_000_000, UTC))
    for folder in "in", output:
        store.create_dir(folder)
        for name in files_in(RELEASED / folder):
            with store.open_output_stream(f"{folder}/{name}") as file:
                file.write((RELEASED / folder / name).read_bytes())
    job, options = JOBS[output]
    return job("in", output, filesystem=store, resume=True, **options | changes)


@pytest.mark.parametrize("output", ["out", "deduped", "own"])
def test_its_receipts_still_hold(output):
    run = resume(output)
    assert (statuses(run), run.rows) == (["skipped", "skipped"], 10)


def test_its_matches_are_known_as_ours_and_redone_since_lists_now_match_more():
    run = resume("matched")
    assert (statuses(run), run.rows) == (["written", "written"], 10)


def test_its_stored_keys_are_those_of_standard():
    stored = RELEASED / "out/log.parquet"
    keys = un.normalize(LOG["url"], profile="standard")
    assert pl.read_parquet(stored).drop("url").to_dicts() == keys.to_pylist()
    assert un.dedupe(LOG, "url", against=stored, profile="standard")["url"].to_list() == ["-"]


def test_its_stored_keys_move_to_the_default_by_the_changelogs_step(tmp_path):
    log, table = RELEASED / "in/log.parquet", tmp_path / "key_table.parquet"
    step = f"diff {log} --profile standard --against standard-2 -o {table}"
    assert CliRunner().invoke(main, step).exit_code == 0
    stored = pl.read_parquet(RELEASED / "out/log.parquet")
    moves = pl.read_parquet(table)
    moved = stored.with_row_index("n").join(moves, left_on="n1url", right_on="old_n1url").sort("n")
    # The first two rows are two pages now, so their old key forks and they are keyed again.
    assert moved.filter("page_forks")["n"].unique().to_list() == [0, 1]
    assert moved.filter(~pl.col("page_forks"))["new_n1url"].to_list() == [
        "http://app.example/#!/inbox",
        "http://xn--r8jz45g.jp/a/",
    ]


def test_its_link_table_opens(tmp_path):
    table = LinkTable(shutil.copy(RELEASED / "links.sqlite", tmp_path), create=False)
    assert (table.base, table.start, table.per_page) == ("https://go.example/", 1000, True)
    assert table.expand(pl.Series(["8g", "9g", "ag"])).equals(LOG["url"].gather([0, 2, 3]))
    assert table.shorten(LOG["url"]).to_list() == ["8g", "8g", "9g", "ag", None]
    assert table.count() == 3


def as_recorded(profile, name):
    urls = list(RECORDED[name]["keys"])
    keys = [list(row.values()) for row in un.normalize(urls, profile=profile).to_pylist()]
    return {"fingerprint": profile.fingerprint, "keys": dict(zip(urls, keys, strict=True))}


def test_a_rule_file_gives_the_same_keys():
    assert as_recorded(un.Profile.load(RULES / "shop.toml"), "shop") == RECORDED["shop"]


def test_a_rule_file_with_no_extends_loads_and_can_keep_its_keys():
    path = RULES / "no_extends.toml"
    assert un.Profile.load(path).name == "no_extends"
    pinned = un.Profile({"extends": "standard", **tomllib.loads(path.read_text())})
    assert as_recorded(pinned, "no_extends") == RECORDED["no_extends"]


def redone(run):
    return [[note for note in file.notes if note.startswith("redone")] for file in run.files]


@pytest.mark.parametrize("output", ["out", "deduped"])
def test_a_change_of_profile_is_told(output):
    old, new = (un.Profile.load(name).fingerprint for name in ("standard", "web"))
    note = (
        f"redone, as the profile changed from 'standard' ({old}) to 'web' ({new}); "
        "for the earlier keys, give --profile standard (profile='standard' in Python)"
    )
    assert redone(resume(output, profile="web")) == [[note], [note]]


def test_a_dedupe_that_now_keeps_other_rows_names_only_the_new_profile():
    (note,) = redone(resume("deduped", profile="web-2"))[0]
    assert note.startswith("redone under the profile 'web-2' (")


def test_only_a_footer_tells_of_a_rule_file():
    (text,), (parquet,) = redone(resume("own", profile="web"))
    assert text.startswith("redone under the profile 'web' (")
    assert f"from 'shop' ({RECORDED['shop']['fingerprint']}) to 'web'" in parquet


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("out", "profile 'standard' .* those of 'web' .*; give --profile standard "),
        ("own", "profile 'shop' .* those of 'web' .*; give as the profile the rules that have"),
    ],
)
def test_refused_keys_name_their_profile_and_the_way_back(output, message):
    with pytest.raises(ValueError, match=message):
        un.dedupe(LOG, "url", against=RELEASED / output / "log.parquet", profile="web")
