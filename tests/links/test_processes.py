"""Real processes that write one table at once, and that are killed while they write."""

import json
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.support import wait_until
from urlnorm_df.links import LinkTable, store

SCHEMES = ["counter", pytest.param("digest", marks=pytest.mark.slow)]

# Waits for a line, then shortens overlapping batches and prints each one that it was handed.
WRITER = """
import json, random, sys
from urlnorm_df.links import LinkTable

path, scheme, seed, batches, size = *sys.argv[1:3], *map(int, sys.argv[3:])
rng = random.Random(seed)
print("ready", flush=True)
input()
table = LinkTable(path, scheme=scheme)
for batch in range(batches):
    urls = [f"https://example.com/{rng.randrange(size * (batch + 2))}" for _ in range(size)]
    print(json.dumps(dict(zip(urls, table.shorten(urls).to_pylist()))), flush=True)
"""


@contextmanager
def writer(output, *arguments):
    command = [sys.executable, "-c", WRITER, *map(str, arguments)]
    with (
        output.open("w") as file,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def is_being_written(path):
    with closing(sqlite3.connect(path, timeout=0)) as db:
        try:
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def check_promises(path, outputs):
    """Every code that any process was handed still names its URL, and no other does."""
    lines = [line for output in outputs for line in output.read_text().split("\n")[1:-1]]
    handed_out = {pair for line in lines for pair in json.loads(line).items()}
    urls, codes = map(list, zip(*handed_out, strict=True))
    assert len(set(urls)) == len(set(codes)) == len(handed_out)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    table = LinkTable(path)
    assert table.expand(codes).to_pylist() == urls
    assert table.shorten(urls).to_pylist() == codes
    return len(handed_out)


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SCHEMES)
def test_processes_make_and_fill_one_table_at_once(tmp_path, scheme):
    path = tmp_path / "links.db"
    outputs = [tmp_path / f"{seed}.txt" for seed in range(3)]
    with ExitStack() as stack:
        processes = [
            stack.enter_context(writer(output, path, scheme, seed, 20, 200))
            for seed, output in enumerate(outputs)
        ]
        wait_until(lambda: all(output.read_text() for output in outputs))
        for process in processes:
            process.stdin.write(b"\n")
            process.stdin.close()
        assert [process.wait(60) for process in processes] == [0, 0, 0]
    assert check_promises(path, outputs) == LinkTable(path).count() > 2000


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SCHEMES)
def test_kill_9_in_mid_transaction(tmp_path, scheme):
    path = tmp_path / "links.db"
    outputs = [tmp_path / f"{seed}.txt" for seed in range(8)]
    for seed, output in enumerate(outputs):
        with writer(output, path, scheme, seed, 10**6, 5000) as process:
            process.stdin.write(b"\n")
            process.stdin.close()
            wait_until(lambda output=output: output.read_text().count("\n") > 2)
            wait_until(lambda: is_being_written(path))
            time.sleep(0.004 * seed)
            process.kill()
            assert process.wait() != 0
    assert check_promises(path, outputs) > 5000


def test_no_writer_can_commit_during_a_checkpoint(tmp_path):
    """That race is what can damage a file under SQLite 3.51.2 and earlier."""
    path, locked = LinkTable(tmp_path / "links.db").path, []
    with store.connect(path) as db:
        assert db.execute("PRAGMA wal_autocheckpoint").fetchall() == [(0,)]
        db.set_trace_callback(
            lambda sql: "wal_checkpoint" in sql and locked.append(is_being_written(path))
        )
        store.add_clicks(db, {"0": 1})
    assert set(locked) == {True}
    assert not is_being_written(path)


def test_the_log_stays_short_while_a_server_holds_the_table_open(tmp_path):
    table, sizes = LinkTable(tmp_path / "links.db"), []
    with store.connect(table.path) as server:
        for batch in range(30):
            assert store.count_links(server) == batch
            table.shorten([f"https://example.com/{batch}"])
            sizes.append((tmp_path / "links.db-wal").stat().st_size)
    assert sizes[-1] == sizes[1] > 0


def test_threads_share_one_object(tmp_path):
    table = LinkTable(tmp_path / "links.db")
    batches = [[f"https://example.com/{n + shift}" for n in range(50)] for shift in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(table.shorten, batches))
    assert [table.expand(codes).to_pylist() for codes in results] == batches
    assert table.count() == 57
