"""Find the table in the first rows of a sheet or a text file: its delimiter and its header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from urlnorm_df.formats.columns import looks_like_url, loosely
from urlnorm_df.formats.model import FormatError, counted

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_DATUM = re.compile(r"[-+\d\s.,:/%]+|(?i:null|none|n/a|nan|about:blank|\(not set\))")
_LONE_HEADER = re.compile(
    r"(?i)(?!bad|invalid|broken|not?[ _-])(?:\w{1,30}[ _-]?)?"
    r"(?:ur[li]|link|href|page|site|domain|address|referr?er|リンク|アドレス)s?"
)

Row = Sequence[str]


class Layout(NamedTuple):
    """`start` is the index of the table's first row, which is its header if it has one."""

    start: int
    has_header: bool
    names: list[str]

    def notes(self) -> list[str]:
        title = [f"skipped {counted(self.start, 'row')} above the table"] * bool(self.start)
        return title + ["no header"] * (not self.has_header)


def split_rows(lines: Sequence[str], delimiter: str, quotes: bool) -> list[tuple[int, Row]]:
    """Rows with the index of their first line, read leniently: the real reading finds faults."""
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    )
    rows: list[tuple[int, Row]] = []
    line = 0
    with suppress(csv.Error):
        for row in reader:
            rows.append((line, row))
            line = reader.line_num
            if len(rows) == SAMPLE_ROWS:
                break
    return rows


def find_delimiter(
    lines: Sequence[str], usual: str | None, wanted: Sequence[str], quotes: bool
) -> str | None:
    """None for one value a line. `usual` is the delimiter that the file's name promises."""
    scores = {}
    lone_header = _named_row([[line.strip().strip('"')] for line in lines[:SAMPLE_ROWS]], wanted)
    for delimiter in DELIMITERS:
        rows = [row for _, row in split_rows(lines, delimiter, quotes) if _filled(row)]
        named = _named_row(rows, wanted)
        is_named = named is not None and len(rows[named]) > 1
        width = _usual_width(rows)
        if not is_named and (width < 2 or lone_header is not None):
            continue
        if is_named or _is_table(rows, width, promised=usual is not None or delimiter == "\t"):
            even = sum(len(row) == width for row in rows) / len(rows)
            with_urls = sum(_has_url(row) for row in rows) / len(rows)
            scores[delimiter] = (is_named, even, with_urls, delimiter in ("\t", usual), width)
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        rivals = " or by ".join(DELIMITERS[delimiter] for delimiter in best)
        raise FormatError(f"line 1: cells may be split by {rivals}; choose with --delimiter")
    return best[0] if best else None


def _is_table(rows: Sequence[Row], width: int, promised: bool) -> bool:
    """As against a list of URLs that happen to hold the delimiter."""
    wide = [row for row in rows if len(row) > 1]
    if not looks_like_url(wide[0][0]):
        bare = [row for row in rows if len(row) == 1 and looks_like_url(row[0])]
        return promised or 2 * len(bare) < len(wide)
    body = rows[rows.index(wide[0]) :]
    if len(body) < len(rows) and len(rows[0]) == 1 and " " not in rows[0][0].strip():
        return False  # One word above them is the header of one column.
    return promised and sum(len(row) == width for row in body) >= 0.9 * len(body)


def find_layout(
    rows: Sequence[Row], wanted: Sequence[str], header: bool | None, fixed: bool
) -> Layout:
    """With `fixed`, the table starts at the first row that is not blank."""
    filled = [index for index, row in enumerate(rows) if _filled(row)]
    if not filled:
        return Layout(0, False, list(wanted) or ["url"])
    width = _usual_width([rows[index] for index in filled])
    start, found = _find_start(rows, filled, wanted, width)
    if fixed or header is False:
        start, found = filled[0], start != filled[0] or found
    if found if header is None else header:
        return Layout(start, True, list(rows[start]))
    names = ["url"] if width == 1 else [f"column_{number + 1}" for number in range(width)]
    return Layout(start, False, names)


def _find_start(
    rows: Sequence[Row], filled: Sequence[int], wanted: Sequence[str], width: int
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    if (named := _named_row(rows, wanted)) is not None:
        return named, True
    data = next((i for i in filled if _has_url(rows[i]) and len(rows[i]) * 2 > width), None)
    above = [i for i in filled[:_MOST_TITLE_ROWS] if data is None or i < data]
    if width > 1:
        above = [i for i in above if _filled(rows[i]) > 1 or not _is_title(rows[i])]
    if not above:
        return next((i for i in filled if len(rows[i]) >= width), filled[0]), False
    # Lines such as `Period,May` may stand over the header, set off by a blank row.
    wordy = [i for i in above if all(c.strip() and not _DATUM.fullmatch(c) for c in rows[i])]
    if width > 1 and data is not None and wordy and len(rows[wordy[-1]]) == width:
        gaps = [i for i in range(wordy[-1]) if i not in filled]
        above = [i for i in above if i > max(gaps, default=-1)]
    # A header may leave one cell empty, as that of an index is.
    fullest = max(_filled(rows[i]) for i in above)
    start = next(
        i for i in above if _filled(rows[i]) + (not rows[i][0].strip()) >= min(fullest, width)
    )
    cells = [cell.strip() for cell in rows[start]]
    if width == 1:
        # A list may well open with junk, which must not be lost as a header.
        return start, bool(_LONE_HEADER.fullmatch(cells[0]))
    if data is not None:
        over_urls = [a for a, b in zip(cells, rows[data], strict=False) if looks_like_url(b)]
        if any(not cell or _DATUM.fullmatch(cell) for cell in over_urls):
            return start, False
        if _DATUM.fullmatch(cells[0]) and _DATUM.fullmatch(rows[data][0]):
            return start, False
    return start, not all(_DATUM.fullmatch(cell) for cell in cells)


def _is_title(row: Row) -> bool:
    return bool(row[0].strip()) and not _DATUM.fullmatch(row[0]) and not _has_url(row)


def _named_row(rows: Sequence[Row], wanted: Sequence[str]) -> int | None:
    """The row that names the column of URLs, unless one as full comes before it."""
    names = {loosely(name) for name in (*wanted, "url")}
    found, fullest = None, 0
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = _filled(row)
        if any(loosely(cell) in names for cell in row) and not _has_url(row):
            titles_only = fullest <= 1 and all(_is_title(r) for r in rows[:index] if _filled(r))
            if filled > max(fullest, 1) or (found is None and titles_only):
                found = index
        if found is not None and _has_url(row) and _filled(rows[found]) > 1:
            break
        if filled and (_has_url(row) or not _is_caption(rows, index)):
            fullest = max(fullest, filled)
    return found


def _is_caption(rows: Sequence[Row], index: int) -> bool:
    """Whether a blank row follows, as under a title, or the row reads like `Exported:`."""
    first = rows[index][0].strip()
    return (
        first.endswith(":")
        or first.startswith("#")
        or not any(map(_filled, rows[index + 1 : index + 2]))
    )


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in [row for row in rows if _has_url(row)] or rows)
    return max(widths, key=lambda width: widths[width], default=0)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_url(row: Row) -> bool:
    return any(map(looks_like_url, row))
