"""A web server's log: W3C's format (CloudFront, IIS), or the common and combined ones.

Each gains a column `url`, the page that was asked for. Where the log names no host, it is a path.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from urlnorm_df.definition.resolving import page_asked_for, read_base, undo_server_escapes
from urlnorm_df.errors import FormatError, counted
from urlnorm_df.formats.batching import text_batches, text_schema
from urlnorm_df.formats.decoding import lines_of
from urlnorm_df.formats.model import Source

_QUOTED = r'(?>[^"\\]++|\\.)*+'
# The names are nginx's. Apache's `vhost_combined` starts with a host, and a proxy adds addresses.
_COMBINED = re.compile(
    r"(?:(?P<host>[\w.-]++:\d++|(?>[\w-]++\.)++[A-Za-z][\w-]*+) (?!- ))?"
    r"(?P<remote_addr>[^\s/]++(?> [\da-fA-F]*+[.:][\w.:]++,?)*+) (?P<ident>\S++) "
    r"(?P<remote_user>.{1,256}?) \[(?P<time_local>\d[^]]{15,40}+)\] "
    rf'"(?P<request>{_QUOTED})" (?P<status>\S++) '
    r"(?P<body_bytes_sent>\S++)"
    rf'(?: "(?P<http_referer>{_QUOTED})" "(?P<http_user_agent>{_QUOTED})")?'
    r" *+(?P<rest>.*+)"
)
_REQUEST, _REFERER = (_COMBINED.groupindex[name] - 1 for name in ("request", "http_referer"))
_FIELDS = "#Fields:"
_W3C_CELL = re.compile(r'"(?>[^"]|"")*+"(?![^ ])|[^ ]++')
# CloudFront's `cs(Host)` is its own name, so the header that the visitor sent comes first.
_W3C_HOSTS = ("x-host-header", "cs-host", "cs(host)")
_ESCAPED_TWICE = re.compile("%25(?=[0-9A-Fa-f]{2})")


def is_log(head: str, is_named_table: bool) -> bool:
    """By its first lines, of which one may have been cut when the log was rotated."""
    lines = [line for line in lines_of(head[: 1 << 16]) if line.strip()]
    is_combined = not is_named_table and any(map(_COMBINED.fullmatch, lines[:2]))
    return is_combined or _w3c_fields(lines) is not None


def read_log(name: str, head: str, blocks: Iterable[str], skipped: int) -> Source:
    """`blocks` are whole lines, and start with `head`."""
    every = enumerate((line for block in blocks for line in lines_of(block)), 1)
    lines = ((number, line) for number, line in every if number > skipped and line.strip())
    if names := _w3c_fields(lines_of(head)[skipped:]):
        notes = ["a W3C log"]
        rows = _w3c_rows(lines, names)
    else:
        notes, names = ["a common or combined log"], list(_COMBINED.groupindex)
        rows = _combined_rows(lines, notes)
    schema = text_schema([*names, "url"])
    return Source(name, "log", schema, text_batches(rows, schema), notes)


def _combined_rows(lines: Iterable[tuple[int, str]], notes: list[str]) -> Iterator[list[str]]:
    others = first = 0
    for number, line in lines:
        if not (found := _COMBINED.fullmatch(line)):
            others, first = others + 1, first or number
            yield [""] * (_COMBINED.groups - 1) + [line, ""]
            continue
        row = list(found.groups(""))
        row[_REFERER] = undo_server_escapes(row[_REFERER])
        yield [*row, _url(row[0], "", undo_server_escapes(page_asked_for(row[_REQUEST]) or "-"))]
    if others:
        lines_kept = counted(others, "other line")
        notes.append(f"{lines_kept} kept in the column 'rest', the first on line {first:,}")


def _w3c_fields(lines: Iterable[str]) -> list[str] | None:
    for line in filter(str.strip, lines):
        if not line.startswith("#"):
            break
        if line.startswith(_FIELDS) and "cs-uri" in line.lower():
            return line.removeprefix(_FIELDS).split()
    return None


def _w3c_rows(lines: Iterable[tuple[int, str]], names: list[str]) -> Iterator[list[str]]:
    columns = fields = [name.lower() for name in names]
    for number, line in lines:
        if line.startswith(_FIELDS):  # IIS says them again whenever it starts.
            fields = line.removeprefix(_FIELDS).lower().split()
            if new := set(fields) - set(columns):
                raise FormatError(f"line {number:,}: a new field {min(new)!r}; split the log here")
        if line.startswith("#"):
            continue
        cells = line.split("\t") if "\t" in line else list(filter(None, line.split(" ")))
        if len(cells) != len(fields) and "\t" not in line:
            cells = [found[0] for found in _W3C_CELL.finditer(line)]
        if len(cells) != len(fields):
            raise FormatError(
                f"line {number:,}: {counted(len(cells), 'cell')}, where #Fields names {len(fields)}"
            )
        row = dict(zip(fields, map(_unquoted, cells), strict=True))
        if "x-edge-location" in row and "cs(referer)" in row:
            row["cs(referer)"] = _ESCAPED_TWICE.sub("%", row["cs(referer)"])
        yield [*(row.get(name, "-") for name in columns), _w3c_url(row)]


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _w3c_url(row: dict[str, str]) -> str:
    given = {name: cell for name, cell in row.items() if cell not in ("", "-")}
    # IIS logs the stem decoded.
    stem = given.get("cs-uri-stem", "").replace("#", "%23").replace("?", "%3F")
    page = stem or given.get("cs-uri-path") or given.get("cs-uri", "-")
    if "cs-uri-query" in given and "?" not in page:
        page += "?" + given["cs-uri-query"].removeprefix("?")
    if "x-edge-location" in row:  # CloudFront escapes the % of an escape.
        page = _ESCAPED_TWICE.sub("%", page)
    host = next((given[name] for name in _W3C_HOSTS if name in given), "")
    scheme = given.get("cs-protocol") or given.get("cs-uri-scheme", "")
    return _url(host, "https" if given.get("s-port") == "443" else scheme, page)


def _url(host: str, scheme: str, page: str) -> str:
    if not (page.startswith("/") and _is_host(host)):
        return "/." * page.startswith("//") + page  # Or against a base, `//a` would be a host.
    is_secure = scheme.lower() == "https" or host.endswith(":443")
    return f"{'https' if is_secure else 'http'}://{host}{page}"


@lru_cache(1024)
def _is_host(text: str) -> bool:
    """A visitor can send anything as the host."""
    base = read_base(text.encode())
    return base is not None and base.is_bare_host and "@" not in text
