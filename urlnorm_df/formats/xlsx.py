"""Read one sheet of a workbook, as text. Needs the `xlsx` extra."""

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING, BinaryIO

from urlnorm_df.errors import suggest
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.formats.columns import looks_like_url
from urlnorm_df.formats.delimited import text_batch, text_schema
from urlnorm_df.formats.layout import SAMPLE_ROWS, find_layout
from urlnorm_df.formats.model import (
    BATCH_ROWS,
    FormatError,
    OptionError,
    ReadOptions,
    Source,
    counted,
)

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


def read_xlsx(name: str, file: BinaryIO, options: ReadOptions, wanted: Sequence[str]) -> Source:
    notes: list[str] = []
    cells = _read_sheet(name, file, options, notes)[options.skip_lines or 0 :]
    rows = [list(map(_as_text, row)) for row in cells]
    layout = find_layout(rows[:SAMPLE_ROWS], wanted, options.header, options.skip_lines is not None)
    notes += layout.notes()
    body = rows[layout.start + layout.has_header :]
    filled = [row for row in body if "".join(row).strip()]
    if blank := len(body) - len(filled):
        notes.append(f"skipped {counted(blank, 'blank row')}")
    schema = text_schema(layout.names)
    starts = range(0, len(filled), BATCH_ROWS)
    batches = (text_batch(filled[start : start + BATCH_ROWS], schema) for start in starts)
    return Source(name, "xlsx", schema, batches, notes)


def _read_sheet(
    name: str, file: BinaryIO, options: ReadOptions, notes: list[str]
) -> Sequence[Sequence[object]]:
    with needs_extra("xlsx", "python_calamine"):
        from python_calamine import CalamineError, CalamineWorkbook
    try:
        book = CalamineWorkbook.from_filelike(file)
        chosen = options.sheet or _choose_sheet(name, book, notes)
        if chosen not in book.sheet_names:
            hint = suggest(chosen, book.sheet_names)
            raise OptionError(f"{name} has no sheet {chosen!r}; {hint}")
        sheet = book.get_sheet_by_name(chosen)
        # Empty rows at the top stay, so that rows are counted as the spreadsheet counts them.
        top = sheet.start[0] if sheet.start else 0
        return [*[[""] * sheet.width] * top, *sheet.to_python()]
    except CalamineError as error:
        raise FormatError(f"not a readable workbook ({error})") from None


def _choose_sheet(name: str, book: "CalamineWorkbook", notes: list[str]) -> str:
    """The only sheet that is not empty, or else the only one with URLs near its top."""
    tops = {
        tab: book.get_sheet_by_name(tab).to_python(nrows=SAMPLE_ROWS) for tab in book.sheet_names
    }
    used = [tab for tab, rows in tops.items() if rows] or book.sheet_names[:1]
    with_urls = [
        tab for tab in used if any(looks_like_url(str(cell)) for row in tops[tab] for cell in row)
    ]
    chosen, *rivals = with_urls or used
    if rivals:
        listed = ", ".join(map(repr, [chosen, *rivals]))
        raise OptionError(f"{name} has several sheets; choose with --sheet from {listed}")
    notes.append(f"the sheet {chosen!r}" + f" of {len(used)}" * (len(used) > 1))
    return chosen


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return str(int(cell))
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)
