import pickle
import sqlite3
from contextlib import closing

import polars as pl
import pyarrow as pa
import pytest

import urlnorm_df as un
from tests.support import TESTDATA
from urlnorm_df.links import LinkTable, store
from urlnorm_df.links import table as table_module

A, B, C = (f"https://example.com/{name}?utm_source=mail" for name in "abc")
# Their first digest candidate is the same, `jgmpr5`.
RIVALS = ["https://example.com/1548", "https://example.com/2133"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "links #1?%20.db"


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_the_counter_follows_the_order_of_first_sight(path, monkeypatch):
    monkeypatch.setattr(table_module, "BATCH_ROWS", 2)
    assert LinkTable(path).shorten([C, None, A, C, B]).to_pylist() == ["0", None, "1", "0", "2"]
    assert LinkTable(path).shorten([B, A + "2", C]).to_pylist() == ["2", "3", "0"]
    assert LinkTable(path).count() == 4


def test_the_counter_starts_high_and_ends_at_the_last_id(path):
    table = LinkTable(path, start=2**63 - 2)
    with pytest.raises(ValueError, match="2 ids left"):
        table.shorten([A, B, C])
    assert table.shorten([A, B]).to_pylist() == ["6M85y0N8lZa", "7M85y0N8lZa"]
    assert table.shorten([B]).to_pylist() == ["7M85y0N8lZa"]
    with pytest.raises(ValueError, match="0 ids left"):
        table.shorten([C])


@pytest.mark.parametrize("calls", [[RIVALS], [RIVALS[:1], RIVALS[1:]]])
def test_a_real_digest_collision(path, calls):
    table = LinkTable(path, scheme="digest")
    codes = [code for urls in calls for code in table.shorten(urls).to_pylist()]
    assert codes == ["jgmpr5", "5makqi"]
    assert table.expand(codes).to_pylist() == RIVALS


@pytest.mark.parametrize("taken", [0, 1, 3, 4, 8])
def test_the_digest_finds_a_free_code(path, taken):
    codes = "1wtzcm 5byt0z sn4ar5 rrgu3e ux3yhe rgjlox 52pf1z ximo1y urr3ro"
    *others, free = codes.split()[: taken + 1]
    table = LinkTable(path, scheme="digest")
    for code in others:
        run_sql(path, f"INSERT INTO links VALUES ('{code}', 'http://{code}.example/', NULL)")
    assert table.shorten(["https://example.com/"]).to_pylist() == [free]
    assert table.shorten(["https://example.com/"]).to_pylist() == [free]
    assert table.count() == taken + 1


@pytest.mark.parametrize("scheme", ["counter", "digest"])
def test_addresses_are_stored_as_given(path, scheme):
    urls = [
        A,
        "HTTP://Example.com/a#top",
        " https://example.com/a\r\n",
        "https://例え.jp/頁",
        "https://example.com/x\0y",
        "https://example.com/x\0z",
        "https://example.com/'); DROP TABLE links; --",
        "https://apps.apple.com/jp/app/notes/id123",
        "https://example.com/" + "x" * 65_000,
    ]
    table = LinkTable(path, scheme=scheme)
    codes = table.shorten(urls, strict=True)
    assert table.expand(codes).to_pylist() == urls
    assert table.shorten(urls) == codes


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("", "empty"),
        ("example.com/a", "does not start with http"),
        ("//example.com/a", "does not start with http"),
        ("mobileapp::1-123", "does not start with http"),
        ("javascript:alert(1)", "unsupported_scheme"),
        ("http://ann:hunter2@exa mple.com/", r"ann:\*\*\*@.*invalid_host"),
        ("http://ann:hunter2@example.com/", r"ann:\*\*\*@.*holds a user or a password"),
        (
            "https://web.archive.org/web/2020/https://ann:hunter2@a.jp/",
            "holds a user or a password",
        ),
        (" HTTPS:\\hunter2\t@example.com/", r"\*\*\*@.*holds a user or a password"),
        ("https://example.com/\ud800", "invalid_utf8"),
        ("https://example.com/" + "x" * 70_000, "too_long"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_other_rows_get_null(path, value, message):
    table = LinkTable(path)
    with pytest.raises(un.InvalidURLError, match=message):
        table.shorten([A, value], strict=True)
    assert table.count() == 0
    assert table.shorten([value, A]).to_pylist() == [None, "0"]


@pytest.mark.parametrize("scheme", ["counter", "digest"])
def test_one_code_a_page(path, scheme):
    first, other, same = LinkTable(path, scheme=scheme, per_page=True).shorten([A, B, A + "2"])
    assert first == same != other
    codes = LinkTable(path).shorten(["http://EXAMPLE.com/a/#top", "example.com/a"])
    assert codes.to_pylist() == [first.as_py(), None]
    assert LinkTable(path).expand(codes).to_pylist() == [A, None]


def test_expand_reads_short_urls_as_logs_spell_them(path):
    table = LinkTable(path, start=10, base="https://go.example/s")
    table.shorten([A])
    short = [
        "a",
        "https://go.example/s/a",
        "HTTP://GO.example.:80/s/a/",
        "go.example/s/a?fbclid=1",
        " //go.example/s/a#top\n",
    ]
    others = [
        None,
        "",
        "A",
        " - ",
        "https://go.example/s/b",
        "https://go.example/a",
        "https://go.example/S/a",
        "https://go.example/s/a/b",
        "https://go.example:8080/s/a",
        "https://goxexample/s/a",
        "https://go.example.com/s/a",
        "https://example.com/?u=https://go.example/s/a",
    ]
    assert table.expand(short + others).to_pylist() == [A] * len(short) + others
    assert table.expand(short[:2], bare_codes=False).to_pylist() == ["a", A]
    assert table.expand(pa.array([b"a", b"\xff"])).to_pylist() == [A.encode(), b"\xff"]


@pytest.mark.parametrize(
    ("base", "short"),
    [
        ("https://例え.jp/短/", "https://例え.jp/短/0"),
        ("https://例え.jp/短/", "https://xn--r8jz45g.jp/%E7%9F%AD/0"),
        ("http://[::1]:8000", "http://[::1]:8000/0"),
        ("https://go.example/a+(b)", "https://go.example/a+(b)/0"),
    ],
)
def test_a_base_given_later_is_not_stored(path, base, short):
    LinkTable(path).shorten([A])
    assert LinkTable(path, base=base).expand([short]).to_pylist() == [A]
    assert LinkTable(path).expand([short]).to_pylist() == [short]
    with pytest.raises(ValueError, match="has no base"):
        LinkTable(path).expand([short], bare_codes=False)


def test_a_log_is_expanded_and_keyed_in_one_plan(path):
    table = pickle.loads(pickle.dumps(LinkTable(path, base="https://go.example")))
    links = pl.LazyFrame({"url": [A, "-"]}, schema={"url": pl.Categorical})
    assert links.select(table.shorten("url")).collect()["url"].to_list() == ["0", None]
    log = pl.LazyFrame({"url": ["https://go.example/0", B, None]})
    keys = log.select(un.n1url(table.expand("url"))).collect(engine="streaming")
    assert keys["n1url"].to_list() == ["http://example.com/a/", "http://example.com/b/", None]


@pytest.mark.parametrize("values", [[], [None]])
def test_nothing_to_do(path, values):
    table = LinkTable(path)
    assert table.shorten(values) == table.expand(values) == pa.array(values, pa.large_string())
    assert table.clicks().schema == {"code": pl.String, "url": pl.String, "clicks": pl.Int64}


@pytest.mark.parametrize("option", [{"scheme": "digest"}, {"start": 0}, {"per_page": True}])
def test_settings_cannot_change(path, option):
    LinkTable(path, start=5)
    assert LinkTable(path, scheme="counter", start=5, per_page=False).start == 5
    with pytest.raises(ValueError, match="cannot change"):
        LinkTable(path, **option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "digets"}, "did you mean 'digest'"),
        ({"start": -1}, "start must be from 0"),
        ({"scheme": "digest", "start": 1}, "start is for the counter"),
        ({"base": "go.example"}, "base must be"),
        ({"base": "https://go.example/?c="}, "base must be"),
        ({"base": "https://go..example/"}, "base must be"),
    ],
)
def test_bad_options_make_no_file(path, options, message):
    with pytest.raises(ValueError, match=message):
        LinkTable(path, **options)
    assert not path.exists()


def test_missing_files(path):
    with pytest.raises(FileNotFoundError, match="no link table"):
        LinkTable(path, create=False)
    with pytest.raises(FileNotFoundError, match="no folder"):
        LinkTable(path / "links.db")
    with pytest.raises(IsADirectoryError):
        LinkTable(path.parent)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("url\n" + A),
        lambda path: path.write_text("\n"),
        lambda path: run_sql(path, "CREATE TABLE links (a); PRAGMA user_version = 1"),
    ],
)
def test_foreign_files_are_left_untouched(path, make):
    make(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="not a link table"):
        LinkTable(path)
    assert path.read_bytes() == before


def test_a_newer_schema_is_refused(path):
    LinkTable(path)
    run_sql(path, "PRAGMA user_version = 2")
    with pytest.raises(ValueError, match=r"schema version 2.*upgrade"):
        LinkTable(path)


def test_a_writer_gives_up_on_a_lock_that_readers_ignore(path, monkeypatch):
    monkeypatch.setattr(store, "LOCK_WAIT_SECONDS", 0)
    table = LinkTable(path)
    table.shorten([A])
    with store.connect(path) as db, store.writing(db):
        assert LinkTable(path).expand(["0"]).to_pylist() == [A]
        with pytest.raises(OSError, match="locked"):
            table.shorten([B])


def test_version_1_opens(path):
    run_sql(path, (TESTDATA / "links/version_1.sql").read_text(encoding="utf-8"))
    table = LinkTable(path, create=False)
    sale = "https://example.com/sale?utm_source=mail"
    assert table.clicks().rows() == [("BOYKUa", "https://例え.jp/頁", 7), ("AOYKUa", sale, 0)]
    assert table.expand(["https://go.example/AOYKUa"]).to_pylist() == [sale]
    assert table.shorten(["http://example.com/sale", A]).to_pylist() == ["AOYKUa", "DOYKUa"]


def test_new_tables_have_the_schema_that_their_version_pins(path, tmp_path):
    def schema(file):
        with closing(sqlite3.connect(file)) as db:
            return db.execute("SELECT name, sql FROM sqlite_master ORDER BY name").fetchall()

    pinned = TESTDATA / f"links/version_{store.SCHEMA_VERSION}.sql"
    run_sql(tmp_path / "pinned.db", pinned.read_text(encoding="utf-8"))
    assert schema(LinkTable(path).path) == schema(tmp_path / "pinned.db")
