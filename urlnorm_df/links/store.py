"""The SQLite file: its schema, connections and transactions.

Users keep these files, so every later release must open version 1. A code is chosen and stored
under SQLite's write lock, and is handed out only after its transaction is on disk.
"""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

APPLICATION_ID = int.from_bytes(b"UNlk")
SCHEMA_VERSION = 1
LOCK_WAIT_SECONDS = 600

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
    # One row. `issued` counts the counter's codes, so that a deleted link's is not used again.
    """CREATE TABLE settings (
    scheme TEXT NOT NULL,
    start INTEGER NOT NULL,
    per_page INTEGER NOT NULL,
    base TEXT,
    issued INTEGER NOT NULL
)""",
    """CREATE TABLE links (
    code TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL UNIQUE,
    page TEXT
)""",
    "CREATE UNIQUE INDEX links_by_page ON links (page) WHERE page IS NOT NULL",
    "CREATE TABLE clicks (code TEXT PRIMARY KEY, clicks INTEGER NOT NULL) WITHOUT ROWID",
)
# Every build of SQLite allows this many parameters in a statement: 333 whole links.
_MAX_PARAMETERS = 999
_CACHE_KIB = 256 * 1024
_PAGE_BYTES = 16_384

Field = Literal["code", "url", "page"]


class Settings(NamedTuple):
    scheme: str
    start: int
    per_page: bool
    base: str | None


@contextmanager
def connect(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection for one thread. SQLite's errors leave it as OSError or ValueError."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a link table")
    if not path.exists() and not (create and path.parent.is_dir()):
        missing = f"folder {path.parent} for the link table" if create else f"link table {path}"
        raise FileNotFoundError(f"there is no {missing}")
    uri = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=1, isolation_level=None)) as db:
            _when_unlocked(db, f"PRAGMA cache_size = -{_CACHE_KIB}")
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA wal_autocheckpoint = 0")  # See _checkpoint.
            yield db
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot use the link table {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is not a link table, or is damaged: {error}") from error


def share(db: sqlite3.Connection) -> None:
    """Switch the file to a write-ahead log, under which readers never wait for a writer."""
    _when_unlocked(db, "PRAGMA journal_mode = WAL")


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    """One transaction, which holds the write lock from its start."""
    share(db)
    _when_unlocked(db, "BEGIN IMMEDIATE")
    with db:
        yield
    _checkpoint(db)


def _checkpoint(db: sqlite3.Connection) -> None:
    """Move the log into the file, while a second connection keeps every writer out.

    Up to 3.51.2, SQLite can lose a commit that restarts the log just as another connection begins
    a checkpoint (its "WAL-reset bug"). Its automatic checkpoints hold no write lock, and the
    stricter modes go on without one if it is taken. The one on closing has the file to itself.
    """
    path = db.execute("PRAGMA database_list").fetchone()[2]
    # The commit stands whatever fails here. If another writer has the lock, it will do this next.
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, timeout=0)) as guard:
        guard.execute("BEGIN IMMEDIATE")
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def require_writable(db: sqlite3.Connection) -> None:
    with writing(db):
        db.execute("UPDATE settings SET issued = issued")


def _when_unlocked(db: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Wait in short turns: SQLite's own wait ignores Ctrl-C, and does not cover every lock."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return db.execute(statement)
        except sqlite3.OperationalError as error:
            is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not is_busy or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def load_settings(path: Path, new: Settings | None) -> Settings:
    """The settings of the table. With `new`, a missing or empty file becomes a table first."""
    if path.is_file() and path.stat().st_size == 1:  # SQLite would take it for empty.
        raise ValueError(f"{path} is not a link table")
    with connect(path, create=new is not None) as db:
        if new and _is_empty(db):
            db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            with writing(db):
                if _is_empty(db):  # Another process may have been quicker.
                    for statement in _SCHEMA:
                        db.execute(statement)
                    db.execute("INSERT INTO settings VALUES (?, ?, ?, ?, 0)", new)

        if _number(db, "PRAGMA application_id") != APPLICATION_ID:
            raise ValueError(f"{path} is not a link table")
        if (version := _number(db, "PRAGMA user_version")) != SCHEMA_VERSION:
            raise ValueError(
                f"{path} has schema version {version}, but this release reads only version "
                f"{SCHEMA_VERSION}; upgrade urlnorm-df"
            )
        rows = _when_unlocked(db, "SELECT scheme, start, per_page, base FROM settings").fetchall()
    if len(rows) != 1:
        raise ValueError(f"{path} is damaged: it has {len(rows)} rows of settings, not one")
    scheme, start, per_page, base = rows[0]
    return Settings(scheme, start, bool(per_page), base)


def _is_empty(db: sqlite3.Connection) -> bool:
    return not _number(db, "SELECT count(*) FROM sqlite_master")


def _number(db: sqlite3.Connection, query: str) -> int:
    return int(_when_unlocked(db, query).fetchone()[0])


def count_links(db: sqlite3.Connection) -> int:
    return _number(db, "SELECT count(*) FROM links")


def url_of(db: sqlite3.Connection, code: str) -> str | None:
    rows = db.execute("SELECT url FROM links WHERE code = ?", [code]).fetchall()
    return rows[0][0] if rows else None


def find_links(
    db: sqlite3.Connection, wanted: Field, by: Field, values: pa.Array
) -> pa.RecordBatch:
    """The columns `by` and `wanted` of the links whose `by` is one of `values`."""
    found: dict[str, str] = {}
    for part in _in_statements(values.sort().to_pylist()):
        marks = ",".join("?" * len(part))
        found.update(db.execute(f"SELECT {by}, {wanted} FROM links WHERE {by} IN ({marks})", part))
    schema = pa.schema({by: pa.large_string(), wanted: pa.large_string()})
    return pa.record_batch([list(found), list(found.values())], schema=schema)


def issued(db: sqlite3.Connection) -> int:
    return _number(db, "SELECT issued FROM settings")


def advance_counter(db: sqlite3.Connection, ids: int) -> None:
    db.execute("UPDATE settings SET issued = issued + ?", [ids])


def add_links(db: sqlite3.Connection, links: pa.RecordBatch) -> None:
    """Store each row's `code`, `url` and `page`. Index order and long statements halve the time."""
    columns = links.sort_by("url").select(["code", "url", "page"]).to_pydict().values()
    for part in _in_statements(list(chain.from_iterable(zip(*columns, strict=True)))):
        rows = ",".join(["(?,?,?)"] * (len(part) // 3))
        # FAIL spares SQLite a journal for each statement; the transaction still rolls back whole.
        db.execute(f"INSERT OR FAIL INTO links (code, url, page) VALUES {rows}", part)


def _in_statements(values: Sequence[object]) -> Iterator[Sequence[object]]:
    for start in range(0, len(values), _MAX_PARAMETERS):
        yield values[start : start + _MAX_PARAMETERS]


def add_clicks(db: sqlite3.Connection, counts: Mapping[str, int]) -> None:
    with writing(db):
        db.executemany(
            "INSERT INTO clicks VALUES (?, ?) "
            "ON CONFLICT (code) DO UPDATE SET clicks = clicks + excluded.clicks",
            counts.items(),
        )


def read_clicks(db: sqlite3.Connection) -> sqlite3.Cursor:
    """The code, URL and clicks of every link."""
    return db.execute(
        "SELECT code, url, coalesce(clicks, 0) FROM links LEFT JOIN clicks USING (code)"
    )
