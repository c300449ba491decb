"""Find the table in the first rows of a sheet or a text file: its delimiter and its header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

from urlnorm_df.errors import FormatError, counted
from urlnorm_df.formats.columns import looks_like_url, loosely

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
SAMPLE_ROWS = 200
MOST_CELLS = 100_000
_MOST_TITLE_ROWS = 30
_DATUM = re.compile(r"[-+\d\s.,:/%]+|(?i:null|none|n/a|nan|about:blank|\(not set\))")
_LONE_HEADER = re.compile(
    r"(?i)(?!bad|invalid|broken|not?[ _-])(?:\w{1,30}[ _-]?)?"
    r"(?:ur[li]|link|href|page|path|site|domain|address|referr?er|リンク|アドレス)s?"
)
_DOTTED_NAME = re.compile(r"(?!www\.)[\w-]+(?:\.[\w-]+)+")
# No top-level domain is one of these.
_URL_FIELD = re.compile(r"(?i).*[._](?:ur[li]|href|referr?er)")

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
    line = cells = 0
    with suppress(csv.Error):
        for row in reader:
            rows.append((line, row[: MOST_CELLS + 1]))
            line, cells = reader.line_num, cells + len(row)
            if len(rows) == SAMPLE_ROWS or cells > 3 * MOST_CELLS:
                break
    return rows


def find_delimiter(
    lines: Sequence[str], usual: str | None, wanted: Sequence[str], quotes: bool
) -> str | None:
    """None for one value a line. `usual` is the delimiter that the file's name promises."""
    scores = {}
    whole = [[line.strip().strip('"')] for line in lines[:SAMPLE_ROWS]]
    lone_header = _named_row(whole, wanted)
    for delimiter in DELIMITERS:
        split = [row for _, row in split_rows(lines, delimiter, quotes)]
        rows = [row for row in _without_dotted_names(split, wanted) if _filled(row)]
        named = _named_row(rows, wanted)
        is_named = named is not None and len(rows[named]) > 1
        width = _usual_width(rows)
        # A line that says only `url` may also be a row of a table, with its other cells empty.
        is_list = lone_header is not None and delimiter not in lines[lone_header]
        if is_list and lone_header and any(map(_has_url, rows)):
            is_list = any(map(_has_url, whole[lone_header:]))
        if not is_named and (width < 2 or is_list):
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
    plain = _without_dotted_names(rows, wanted)
    filled = [index for index, row in enumerate(rows) if _filled(row)]
    if not filled:
        return Layout(0, False, list(wanted) or ["url"])
    width = _usual_width([plain[index] for index in filled])
    start, found = _find_start(plain, filled, wanted, width)
    if fixed or header is False:
        start, found = filled[0], start != filled[0] or found
    if found if header is None else header:
        return Layout(start, True, list(rows[start]))
    names = ["url"] if width == 1 else [f"column_{number + 1}" for number in range(width)]
    return Layout(start, False, names)


def _without_dotted_names(rows: Sequence[Row], wanted: Sequence[str]) -> Sequence[Row]:
    """The rows with plain words for names such as `page.url` or `user.id`, which read as hosts."""
    names = {loosely(name) for name in (*wanted, "url")}
    plain = [
        ["url" if _is_dotted(cell) and _is_url_field(cell, names) else cell for cell in row]
        for row in rows[:_MOST_TITLE_ROWS]
    ]
    plain += map(list, rows[_MOST_TITLE_ROWS:])
    urls = Counter(place for row in plain for place, cell in enumerate(row) if looks_like_url(cell))
    has_whole_urls = any("/" in cell and looks_like_url(cell) for row in rows for cell in row)
    for index, row in enumerate(plain[:_MOST_TITLE_ROWS]):
        if not _filled(row) or (len(rows) > 1 and _is_caption(rows, index)):
            continue
        named = [place for place, cell in enumerate(row) if loosely(cell) in names]
        is_header = any(urls[place] or len(rows) == 1 for place in named)
        for place, cell in enumerate(row):
            # A host would have others in its column, or else be the only URL in sight.
            if _is_dotted(cell) and (is_header or (urls[place] == 1 and has_whole_urls)):
                row[place] = "name"
    return plain


def _is_dotted(cell: str) -> bool:
    return bool(_DOTTED_NAME.fullmatch(cell.strip())) and looks_like_url(cell)


def _is_url_field(cell: str, names: set[str]) -> bool:
    return loosely(cell) in names or bool(_URL_FIELD.fullmatch(cell.strip()))


def _find_start(
    rows: Sequence[Row], filled: Sequence[int], wanted: Sequence[str], width: int
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    if (named := _named_row(rows, wanted)) is not None:
        return named, True
    if _is_numbered(rows[filled[0]]):
        return filled[0], True
    if (header := _header_under_url(rows, filled)) is not None:
        return header, True
    data = next((i for i in filled if _has_url(rows[i]) and len(rows[i]) * 2 > width), None)
    above = [i for i in filled[:_MOST_TITLE_ROWS] if data is None or i < data]
    if width > 1:
        above = [i for i in above if _filled(rows[i]) > 1 or not _is_title(rows[i])]
    if not above:
        return next((i for i in filled if len(rows[i]) >= width), filled[0]), False
    if width == 1:
        # A list may well open with junk, which must not be lost as a header.
        return above[0], bool(_LONE_HEADER.fullmatch(rows[above[0]][0].strip()))
    with_urls = [] if data is None else rows[data]
    likely = _likely_header(rows, above, with_urls, width)
    # What looks like a header may be a row whose URL is junk, under the real one.
    earlier = [i for i in above if i < likely and len(rows[i]) >= width]
    headers = [i for i in earlier if _names_urls(rows[i], with_urls) and not _is_caption(rows, i)]
    if headers and not _names_urls(rows[likely], with_urls):
        return headers[0], True
    if likely == above[-1] and _is_over_index(rows[likely], rows[likely + 1 :]):
        return likely, True
    start = likely if _can_be_header(rows[likely], with_urls) else [*earlier, likely][0]
    return start, _can_be_header(rows[start], with_urls)


def _is_numbered(row: Row) -> bool:
    """Whether it is such as `,0,1`: the header that pandas gives to columns without names."""
    names = list(dropwhile(lambda cell: not cell, row))
    return len(names) < len(row) and names == list(map(str, range(len(names))))


def _is_over_index(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is such as `,count`, and no row that lacks its URL: a word is over other data."""
    names = list(dropwhile(lambda cell: not cell, row))
    if len(names) == len(row) or not all(n and not _is_value(n) for n in names):
        return False
    columns = (
        [cells[place] for cells in below if place < len(cells) and cells[place]]
        for place in range(len(row) - len(names), len(row))
    )
    return any(2 * sum(map(_is_value, cells)) > len(cells) for cells in columns)


def _is_value(cell: str) -> bool:
    return bool(_DATUM.fullmatch(cell)) or cell.lower() in ("true", "false") or looks_like_url(cell)


def _header_under_url(rows: Sequence[Row], filled: Sequence[int]) -> int | None:
    """A header below a first line that names the site: `Site,https://example.com`, or the URL."""
    first = rows[filled[0]]
    is_labelled = _filled(first) == 2 and _is_title(first[:1])
    if not (_has_url(first) and (is_labelled or _filled(first) == 1)):
        return None
    # The header stands just above the next URL: any more above it may be rows of a table.
    later = filled[1:_MOST_TITLE_ROWS]
    without_urls = list(takewhile(lambda index: not _has_url(rows[index]), later))
    if not 0 < len(without_urls) < len(later):
        return None
    index, below = without_urls[-1], later[len(without_urls)]
    row = rows[index]
    is_wordy = _filled(row) > 1 and not any(map(_DATUM.fullmatch, row))
    if not (is_wordy and _names_urls(row, rows[below])):
        return None
    is_set_off = not _filled(rows[index - 1]) or all(len(r) < len(row) for r in rows[:index])
    return index if is_set_off and not (is_labelled and _names_urls(row, first)) else None


def _likely_header(rows: Sequence[Row], above: Sequence[int], with_urls: Row, width: int) -> int:
    """The first of the fullest rows that stand above the URLs."""
    # Lines such as `Period,May` may stand over the header, set off by a blank row.
    names = {i: rows[i][_index_cells(rows[i], with_urls) :] for i in above}
    wordy = [i for i in above if all(c.strip() and not _DATUM.fullmatch(c) for c in names[i])]
    is_table_above = (
        width > 2 and _filled(rows[above[0]]) == width and not _is_caption(rows, above[0])
    )
    if with_urls and wordy and len(rows[wordy[-1]]) == width and not is_table_above:
        gaps = [i for i in range(wordy[-1]) if not _filled(rows[i])]
        above = [i for i in above if i > max(gaps, default=-1)]
    fullest = min(max(_filled(rows[i]) for i in above), width)
    return next(i for i in above if _filled(rows[i]) + _index_cells(rows[i], with_urls) >= fullest)


def _index_cells(row: Row, with_urls: Row) -> int:
    """A header may open with an empty cell for each level of an index. A title may too."""
    empty = len(list(takewhile(lambda cell: not cell.strip(), row)))
    is_header = _names_urls(row, with_urls) or (_filled(row) > 1 and row[-1].strip())
    return empty if is_header else min(empty, 1)


def _can_be_header(row: Row, with_urls: Row) -> bool:
    if any(not cell or _DATUM.fullmatch(cell) for cell in _over_urls(row, with_urls)):
        return False
    if with_urls and _DATUM.fullmatch(row[0].strip()) and _DATUM.fullmatch(with_urls[0]):
        return False
    return not all(_DATUM.fullmatch(cell.strip()) for cell in row)


def _names_urls(row: Row, with_urls: Row) -> bool:
    return any(map(_LONE_HEADER.fullmatch, _over_urls(row, with_urls)))


def _over_urls(row: Row, with_urls: Row) -> list[str]:
    return [a.strip() for a, b in zip(row, with_urls, strict=False) if looks_like_url(b)]


def _is_title(row: Row) -> bool:
    return bool(row[0].strip()) and not _DATUM.fullmatch(row[0]) and not _has_url(row)


def _named_row(rows: Sequence[Row], wanted: Sequence[str]) -> int | None:
    """The row that names the column of URLs, unless one as full comes before it."""
    names = {loosely(name) for name in (*wanted, "url")}
    found, fullest = None, 0
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = _filled(row)
        named = [place for place, cell in enumerate(row) if loosely(cell) in names]
        if named and not _has_url(row) and not _is_under_header(rows, index, named):
            titles_only = fullest <= 1 and all(_is_title(r) for r in rows[:index] if _filled(r))
            if filled > max(fullest, 1) or (found is None and titles_only):
                found = index
        if found is not None and _has_url(row) and _filled(rows[found]) > 1:
            break
        if filled and (_has_url(row) or not _is_caption(rows, index)):
            fullest = max(fullest, filled)
    return found


def _is_under_header(rows: Sequence[Row], index: int, named: Sequence[int]) -> bool:
    """Whether `url` in this row is a value, below a header with empty cells, as over an index."""
    below = [row for row in rows[index + 1 :] if _has_url(row)]
    heads_urls = any(looks_like_url(row[i]) for row in below for i in named if i < len(row))
    for above, row in enumerate(rows[:index]):
        if len(row) != len(rows[index]) or _is_caption(rows, above) or _has_url(row):
            continue
        names_urls = bool(below) and _names_urls(row, below[0])
        if not row[0].strip() and row[-1].strip():
            if names_urls or not heads_urls or _DATUM.fullmatch(rows[index][0]):
                return True
            is_named = all(row[place].strip() for place in named)
            # A header has no numbers just where the rows below it have theirs.
            numbers = _number_places(rows[index])
            if is_named and numbers and numbers == _number_places(below[0]):
                return True
        elif names_urls and not heads_urls and _filled(row) > 1:
            return True
    return False


def _number_places(row: Row) -> list[int]:
    return [i for i, cell in enumerate(row) if _DATUM.fullmatch(cell) and re.search(r"\d", cell)]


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
