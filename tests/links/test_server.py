"""`urlnorm links serve` as a process of its own, over a socket on the loopback interface."""

import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import urlnorm_df as un
from tests.support import wait_until
from urlnorm_df.links import LinkTable, counter, server, store
from urlnorm_df.links.addresses import location

A = "https://Example.com/a?utm_source=mail&q=%7e#top"
B = "https://example.com/b"


@contextmanager
def serving(table, *options):
    command = [sys.executable, "-m", "urlnorm_df.cli", "links", "serve", table.path, "--port", "0"]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
            with httpx.Client(
                base_url=url, trust_env=False, follow_redirects=False, timeout=30
            ) as client:
                yield client, process
        finally:
            process.kill()


def clicks_on(table, code):
    return dict(table.clicks().select("code", "clicks").rows())[code]


@pytest.fixture
def table(tmp_path):
    table = LinkTable(tmp_path / "links.db")
    table.shorten([A, B])
    return table


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    table = LinkTable(tmp_path_factory.mktemp("live") / "links.db", base="https://go.example/s/")
    table.shorten([A])
    with serving(table) as (client, _):
        yield table, client


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("path", ["/0", "/0/", "/0?fbclid=1", "/s/0"])
def test_a_redirect(live, method, path):
    response = live[1].request(method, path)
    assert response.status_code == 302
    assert response.headers["location"] == A
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    "path", ["/", "/zz", "/00", "/0/0", "/0%0A", "/0%0D%0AX:%20y", "/%FF", "/favicon.ico"]
)
def test_unknown_codes(live, path):
    response = live[1].get(path)
    assert response.status_code == 404
    assert "location" not in response.headers


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("http://go.example/0", 302),
        ("HTTPS://go.example:443/s/0?a=/b", 302),
        ("http://go.example/zz", 404),
        ("http://0", 404),
        ("/http://go.example/0", 404),
    ],
)
def test_a_request_in_absolute_form(live, target, status):
    response = live[1].get("/", extensions={"target": target.encode()})
    assert response.status_code == status
    assert response.headers.get("location") == (A if status == 302 else None)


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_http_cannot_write(live, method):
    assert live[1].request(method, "/0", content=B).status_code == 405


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://例え.jp/頁?q=あ#い", "https://xn--r8jz45g.jp/%E9%A0%81?q=%E3%81%82#%E3%81%84"),
        ("https://example.com/\r\nSet-Cookie: a=b", "https://example.com/Set-Cookie:%20a=b"),
        ("https://example.com/x\0\x7f\u2028y", "https://example.com/x%00%7F%E2%80%A8y"),
        ("\u3000https://example.com/\n", "https://example.com/"),
        ("http:example.com", "http://example.com/"),
        ("https://example.com\\@other.example/", "https://example.com/@other.example/"),
    ],
)
def test_links_added_while_it_runs_get_a_safe_location(live, url, expected):
    table, client = live
    next_code = str(table.count())
    assert client.get(next_code).status_code == 404
    assert table.shorten([url]).to_pylist() == [next_code]
    headers = client.get(next_code).headers
    assert headers["location"] == expected
    assert set(headers) == {"location", "cache-control", "content-length", "date"}


@given(st.text() | st.text("/\\@:?#%.a1 \r\n\0[]é"))
def test_a_location_is_visible_ascii_and_names_the_same_page(tail):
    for url in ("https://example.com/" + tail, "http://example.com" + tail):
        if key := un.first_normalize_url(url):
            assert re.fullmatch(r"https?://[!-~]+", location(url))
            assert un.first_normalize_url(location(url)) == key


def test_other_schemes_in_an_edited_table_are_not_served():
    assert location("javascript:alert(1)") is None
    assert location("/relative") is None


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_counts_outlast_a_locked_table_and_a_shutdown(table, stop):
    with serving(table) as (client, process):
        assert client.head("/1").status_code == 302
        with store.connect(table.path) as db, store.writing(db):
            assert [client.get("/0").status_code for _ in range(20)] == [302] * 20
        client.get("/1")
        client.get("/nothing")
        process.send_signal(stop)
        assert process.communicate(timeout=30)[1] == ""
    assert table.clicks().rows() == [("0", A, 20), ("1", B, 1)]


@pytest.mark.slow
def test_permanent_redirects_and_counts_that_outlast_kill_9(table):
    with serving(table, "--permanent") as (client, _):
        response = client.get("/1")
        wait_until(lambda: clicks_on(table, "1") == 1)
        client.get("/1")
        wait_until(lambda: clicks_on(table, "1") == 2)
    assert (response.status_code, response.headers["location"]) == (301, B)
    assert "cache-control" not in response.headers
    assert clicks_on(table, "1") == 2


def test_counts_wait_while_the_table_cannot_be_written(table, monkeypatch, caplog):
    monkeypatch.setattr(counter, "FLUSH_SECONDS", 0.01)
    away = table.path.rename(table.path.with_name("away.db"))
    with counter.ClickCounter(table.path) as clicks:
        clicks.add("0")
        wait_until(lambda: "wait for the next try" in caplog.text)
        away.rename(table.path)
        clicks.add("0")
    assert clicks_on(table, "0") == 2


def test_a_cached_link_lives_an_hour_after_its_last_use(table):
    now = 0
    with store.connect(table.path) as db:
        links = server.HotLinks(db, lambda: now)
        assert links.location("0") == A
        db.execute("DELETE FROM links")
        for _ in range(3):
            now += 3599
            assert links.location("0") == A
        now += 3601
        assert links.location("0") is None


def test_a_full_cache_drops_the_coldest_link(table, monkeypatch):
    monkeypatch.setattr(server, "CACHE_BYTES", 1200)
    table.shorten([B + "2"])
    with store.connect(table.path) as db:
        links = server.HotLinks(db)
        for code in "0102":
            links.location(code)
        db.execute("DELETE FROM links")
        assert [links.location(code) for code in "012"] == [A, None, B + "2"]


def test_a_port_in_use(table):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1, port {port}"):
            server.serve(table, port=port)
