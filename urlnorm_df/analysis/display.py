"""Results as text, HTML and JSON. A URL stays text in each, and shows no secret."""

import html
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from urlnorm_df.errors import printable
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.syntax.readable import readable

# A wider table is printed as one record after another, so that no URL wraps into a column.
MAX_TABLE_WIDTH = 120
MAX_CELL_CHARACTERS = 300
# In HTML, longer text may wrap between words, or inside a run that is this long.
MAX_UNBROKEN = 32

_PIECES = re.compile(rf".[^/?&#_. -]{{0,{MAX_UNBROKEN}}}")
_CELL = "padding: 0.2em 0.6em; vertical-align: top"
_LINE = "display: block; padding-left: 1em; text-indent: -1em"
_UNDER_ROW = "padding: 0 0.6em 0.8em 2em; text-align: left; font-size: 85%; opacity: 0.75"


class Section(NamedTuple):
    title: str
    body: pl.DataFrame | str


class Result(ABC):
    """Frames that print as one document, in a terminal or a notebook."""

    notes: tuple[str, ...]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def _sections(self) -> list[Section]: ...

    def _filled_sections(self) -> Iterator[Section]:
        return (Section(printable(title), body) for title, body in self._sections() if len(body))

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{title}\n{body.rstrip() if isinstance(body, str) else _text_table(body)}"
            for title, body in self._filled_sections()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<h4>{html.escape(title)}</h4>"
            + (f"<pre>{html.escape(body)}</pre>" if isinstance(body, str) else _html_table(body))
            for title, body in self._filled_sections()
        )


def ranking(title: str, top: int, found: int) -> str:
    return title + f" (the top {top:,} of {found:,})" * (found > top)


def records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain values, ready for JSON."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return list(map(plain, value))
        return hide_secrets(value) if isinstance(value, str) else value

    return [{name: plain(value) for name, value in row.items()} for row in frame.to_dicts()]


def as_text(url: bytes) -> str:
    return url.decode(errors="backslashreplace")


def _for_people(row: dict[str, Any]) -> dict[str, Any]:
    """With its URLs readable, unless that would hide how two of them differ."""
    cells = [value if isinstance(value, list) else [value] for value in row.values()]
    texts = {hide_secrets(text) for cell in cells for text in cell if isinstance(text, str)}
    if len(set(map(readable, texts))) < len(texts):
        return row

    def shown(value: object) -> object:
        if isinstance(value, list):
            return list(map(shown, value))
        is_url = isinstance(value, str) and value.isprintable()
        return readable(hide_secrets(str(value))) if is_url else value

    return {
        name: value if name in ("rule", "parameter") else shown(value)
        for name, value in row.items()
    }


def _width(text: str) -> int:
    """In a terminal's cells."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _lines(value: object) -> list[str]:
    if isinstance(value, list):
        return [line for item in value for line in _lines(item)] or [""]
    if isinstance(value, int):
        return [f"{value:,}"]
    if isinstance(value, float):
        return [f"{value:.4f}"]
    text = "null" if value is None else hide_secrets(str(value))
    return [printable(text[:MAX_CELL_CHARACTERS]) + "…" * (len(text) > MAX_CELL_CHARACTERS)]


def _text_table(frame: pl.DataFrame) -> str:
    rows = [[_lines(value) for value in _for_people(row).values()] for row in frame.to_dicts()]
    grid = [frame.columns, *([", ".join(cell) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]
    if sum(width + 2 for width in widths) <= MAX_TABLE_WIDTH or _only_last_is_text(frame):
        sides = [str.rjust if dtype.is_numeric() else str.ljust for dtype in frame.dtypes]
        return "\n".join(
            "".join(
                "  " + side(cell, width - _width(cell) + len(cell))
                for cell, side, width in zip(row, sides, widths, strict=True)
            ).rstrip()
            for row in grid
        )

    width = max(map(len, frame.columns))
    return "\n\n".join(
        "\n".join(
            f"  {'' if index else name:{width}}  {text}".rstrip()
            for name, cell in zip(frame.columns, row, strict=True)
            for index, text in enumerate(cell)
        )
        for row in rows
    )


def _only_last_is_text(frame: pl.DataFrame) -> bool:
    return all(dtype.is_numeric() for dtype in frame.dtypes[:-1])


def _html_table(frame: pl.DataFrame) -> str:
    """A rule's TOML is long, so it goes under its row and leaves the width to the keys."""
    columns = [name for name in frame.columns if name != "rule"]
    head = "".join(f"<th style='{_align(frame[name])}'>{name}</th>" for name in columns)
    body = []
    for row in map(_for_people, frame.iter_rows(named=True)):
        cells = (f"<td style='{_align(frame[name])}'>{_html(row[name])}</td>" for name in columns)
        body.append(f"<tr>{''.join(cells)}</tr>")
        if "rule" in row:
            cell = f"<td colspan='{len(columns)}' style='{_UNDER_ROW}'>{_html(row['rule'])}</td>"
            body.append(f"<tr>{cell}</tr>")
    return f"<div style='overflow-x: auto'><table><tr>{head}</tr>{''.join(body)}</table></div>"


def _align(column: pl.Series) -> str:
    return f"{_CELL}; text-align: {'right' if column.dtype.is_numeric() else 'left'}"


def _html(value: object) -> str:
    return (
        _lines(value)[0] if isinstance(value, int | float) else "".join(map(_code, _lines(value)))
    )


def _code(line: str) -> str:
    """In <code>, a notebook does not typeset what stands between two dollar signs."""
    pieces = _PIECES.findall(line) if len(line) > MAX_UNBROKEN else [line]
    style = f"{_LINE}; white-space: {'normal' if len(pieces) > 1 else 'nowrap'}"
    return f"<code style='{style}'>{'<wbr>'.join(map(html.escape, pieces))}</code>"
