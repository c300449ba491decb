"""Answer `GET /CODE` with a redirect. Nothing sent over HTTP can add or change a link."""

import re
import socket
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import unquote

from urlnorm_df.definition import browser
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.links import addresses, store
from urlnorm_df.links.base62 import CODE_PATTERN
from urlnorm_df.links.counter import ClickCounter
from urlnorm_df.links.table import LinkTable

with needs_extra("serve", "cachetools", "starlette", "uvicorn"):
    import uvicorn
    from cachetools import TTLCache
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.requests import Request
    from starlette.responses import PlainTextResponse, Response
    from starlette.routing import Route
    from starlette.types import ASGIApp, Receive, Scope, Send

__all__ = ["create_app", "serve"]

CACHE_BYTES = 64 << 20
CACHE_SECONDS = 3600
# About what an entry costs beside the text of its address.
_ENTRY_BYTES = 500
_NO_STORE = {"Cache-Control": "no-store"}
_SHUTDOWN_SECONDS = 5
_ORIGIN = re.compile(r"^https?://[^/]*/?", re.IGNORECASE)


class HotLinks:
    """The `Location` of each code. Unknown codes are not cached, so new links are found at once."""

    def __init__(self, db: sqlite3.Connection, clock: Callable[[], float] = time.monotonic) -> None:
        self._db = db
        self._cache: TTLCache[str, str] = TTLCache(
            CACHE_BYTES, CACHE_SECONDS, clock, lambda location: len(location) + _ENTRY_BYTES
        )

    def location(self, code: str) -> str | None:
        location = self._cache.get(code)
        if location is None:
            # One indexed read that waits for no writer costs less than a hop to another thread.
            url = store.url_of(self._db, code)
            location = addresses.location(url) if url else None
        if location is not None:
            self._cache[code] = location  # Storing it again restarts its hour.
        return location


def create_app(table: LinkTable, *, permanent: bool = False) -> Starlette:
    """The ASGI application. Its server must run lifespan events, which open and close the table."""
    base_path = unquote(browser.parse(table.base).path) if table.base else "/"
    short_path = re.compile(rf"(?:{re.escape(base_path)}|/)({CODE_PATTERN})/?")
    status, caching = (301, {}) if permanent else (302, _NO_STORE)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Any]]:
        with store.connect(table.path) as db, ClickCounter(table.path) as clicks:
            store.share(db)
            yield {"links": HotLinks(db), "clicks": clicks}

    async def redirect(request: Request) -> Response:
        found = short_path.fullmatch(request.scope["path"])
        location = request.state.links.location(found[1]) if found else None
        if not found or not location:
            return PlainTextResponse("No such link.\n", 404, _NO_STORE)
        if request.method == "GET":
            request.state.clicks.add(found[1])
        return Response(None, status, {"Location": location, **caching})

    routes = [Route("/{path:path}", redirect)]
    app = Starlette(routes=routes, middleware=[Middleware(_without_origin)], lifespan=lifespan)
    app.router.redirect_slashes = False
    return app


def _without_origin(app: ASGIApp) -> ASGIApp:
    """A proxy may ask for `http://host/path`, which a server must take (RFC 9112, 3.2.2)."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope = {**scope, "path": _ORIGIN.sub("/", scope["path"])}
        await app(scope, receive, send)

    return call


def serve(
    table: LinkTable,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    permanent: bool = False,
    on_listening: Callable[[str], object] | None = None,
) -> None:
    """Redirect until SIGINT or SIGTERM. Port 0 is any free one: `on_listening` gets the URL."""
    # Fail now, and not at the first click, if counts could never be written.
    with store.connect(table.path) as db:
        store.require_writable(db)
    config = uvicorn.Config(
        create_app(table, permanent=permanent),
        lifespan="on",
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    with _listen(host, port) as listener:
        if on_listening:
            name = f"[{host}]" if ":" in host else host
            on_listening(f"http://{name}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host:  # To a socket this means every interface, and it is often an unset variable.
        raise ValueError("host is empty; give 127.0.0.1, or 0.0.0.0 for every interface")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise OSError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # Connections inherit this. Without it a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
