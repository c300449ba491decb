"""Read one sheet of a workbook, as text. Needs the `xlsx` extra."""

import datetime
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO

from urlnorm_df.errors import FormatError, OptionError, counted, suggest
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.formats.batching import text_batches, text_schema
from urlnorm_df.formats.columns import looks_like_url
from urlnorm_df.formats.layout import SAMPLE_ROWS, find_layout
from urlnorm_df.formats.model import ReadOptions, Source

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def read_xlsx(name: str, file: BinaryIO, options: ReadOptions, wanted: Sequence[str]) -> Source:
    notes: list[str] = []
    sheet = _open_sheet(name, file, options.sheet, notes)
    # Empty rows at the top stay, so that rows are counted as the spreadsheet counts them.
    empty = [""] * sheet.width
    rows = (empty if row == empty else list(map(_as_text, row)) for row in sheet.iter_rows())
    skipped = options.skip_lines
    top = list(islice(rows, skipped, (skipped or 0) + SAMPLE_ROWS))
    layout = find_layout(top, wanted, options.header, skipped is not None)
    notes += layout.notes()

    def filled() -> Iterator[Sequence[str]]:
        blank = 0
        for row in chain(top[layout.start + layout.has_header :], rows):
            if row is not empty and "".join(row).strip():
                yield row
            else:
                blank += 1
        if blank:
            notes.append(f"skipped {counted(blank, 'blank row')}")

    schema = text_schema(layout.names)
    return Source(name, "xlsx", schema, text_batches(filled(), schema), notes)


def _open_sheet(name: str, file: BinaryIO, tab: str | None, notes: list[str]) -> "CalamineSheet":
    with needs_extra("xlsx", "python_calamine"):
        from python_calamine import CalamineError, CalamineWorkbook
    try:
        book = CalamineWorkbook.from_filelike(file)
        tab = tab or _choose_sheet(name, book, notes)
        if tab not in book.sheet_names:
            raise OptionError(f"{name} has no sheet {tab!r}; {suggest(tab, book.sheet_names)}")
        return book.get_sheet_by_name(tab, load_merged_cells=False)
    except CalamineError as error:
        raise FormatError(f"not a readable workbook ({error})") from None


def _choose_sheet(name: str, book: "CalamineWorkbook", notes: list[str]) -> str:
    """The only sheet that is not empty, or else the only one with URLs near its top."""
    tabs = book.sheet_names if len(book.sheet_names) > 1 else []  # To look is to read it whole.
    tops = {
        tab: book.get_sheet_by_name(tab, load_merged_cells=False).to_python(nrows=SAMPLE_ROWS)
        for tab in tabs
    }
    used = [tab for tab, rows in tops.items() if rows] or book.sheet_names[:1]
    with_urls = [
        tab for tab in tabs if any(looks_like_url(str(cell)) for row in tops[tab] for cell in row)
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
