"""Read CSV, TSV and plain lists. Every cell stays the text that it was.

Python's strict reader decides what a file means, since pyarrow's swallows the rows after an
unclosed quote. pyarrow reads only the blocks that are first proved to be regular.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from urlnorm_df.errors import FormatError, counted
from urlnorm_df.formats.batching import text_batches, text_schema
from urlnorm_df.formats.columns import looks_like_url
from urlnorm_df.formats.decoding import LONGEST_ROW, count_lines, lines_of
from urlnorm_df.formats.layout import (
    DELIMITERS,
    MOST_CELLS,
    find_delimiter,
    find_layout,
    split_rows,
)
from urlnorm_df.formats.model import ReadOptions, Source
from urlnorm_df.kernel.layouts import pack

_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 1 << 24
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"((?>[^"]|"")*+)"')
_USUAL_DELIMITERS = {"csv": ",", "tsv": "\t"}
# No line holds this, so under it a line is one cell.
_NO_DELIMITER = "\0"


class _Lines:
    """Text by the line or by the block. `number` counts the lines handed out."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self.blocks, self.waiting, self.number = blocks, deque[str](), 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if not self.waiting:
            self.split(next(self.blocks))
        self.number += 1
        return self.waiting.popleft()

    def split(self, block: str) -> None:
        self.waiting.extend(io.StringIO(block, newline=""))

    def sample(self) -> list[str]:
        while len(self.waiting) < _SAMPLE_LINES and (block := next(self.blocks, None)):
            self.split(block)
            if sum(map(len, self.waiting)) > _SAMPLE_CHARACTERS:
                break
        return list(islice(self.waiting, _SAMPLE_LINES))

    def skip(self, count: int) -> None:
        for _ in zip(range(count), self, strict=False):
            pass

    def skip_blank(self) -> int:
        before = self.number
        for line in self:
            if line.strip(" ,;|\t\r\n"):
                self.waiting.appendleft(line)
                self.number -= 1
                break
        return self.number - before

    def rest(self) -> str:
        """What is left of the block in hand."""
        text = "".join(self.waiting)
        self.waiting.clear()
        return text


def read_text(
    name: str, blocks: Iterator[str], kind: str | None, options: ReadOptions, wanted: Sequence[str]
) -> Source:
    """`kind` is what the name or the options call the file: `csv`, `tsv`, `list` or nothing."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    notes: list[str] = []
    lines = _Lines(blocks)
    lines.skip(options.skip_lines or 0)
    blank_lines = lines.skip_blank()
    delimiter, sample = options.delimiter, lines.sample()
    if sample and options.format != "list" and (declared := _SEP_LINE.fullmatch(sample[0])):
        notes.append("a sep= line")
        delimiter, sample = delimiter or declared[1], sample[1:]
        lines.skip(1)
    if not sample:
        schema = text_schema(wanted or ["url"])
        return Source(name, kind or "csv", schema, iter([]), [*notes, "it is empty"])
    usual = _USUAL_DELIMITERS.get(kind or "")
    if delimiter is None and options.format != "list":
        delimiter = find_delimiter(sample, usual, wanted, options.quotes is not False)
        if delimiter != usual:
            notes.append(
                f"cells split by {DELIMITERS[delimiter]}" if delimiter else "one URL a line"
            )

    # In a plain list a quote is part of the URL.
    quotes = options.quotes is not False and bool(delimiter or usual)
    rows = split_rows(sample, delimiter or _NO_DELIMITER, quotes and bool(delimiter))
    if quotes and not delimiter:
        rows = [(line, [_unquoted(cell) for cell in row]) for line, row in rows]
    fixed = options.skip_lines is not None
    layout = find_layout([row for _, row in rows], wanted, options.header, fixed)
    notes += layout._replace(start=layout.start + blank_lines).notes()
    lines.skip(rows[layout.start][0] if rows else 0)

    body = [row for _, row in rows[layout.start + 1 :] if any(row)]
    width = len(layout.names)
    trailing = bool(body) and all(len(row) == width + 1 and not row[-1] for row in body)
    table = _Table(lines, delimiter, quotes, layout.names, trailing)
    table.doubts_quotes = options.quotes is None
    if layout.has_header:
        next(table.rows())
    found = "list" if not (delimiter or usual) else "tsv" if delimiter == "\t" else "csv"
    return Source(name, found, table.schema, table.batches(notes), notes)


def _unquoted(line: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED_LINE.fullmatch(line)) else line


def _are_addresses(*cells: str) -> bool:
    return all(cell.startswith("/") for cell in cells) or all(map(looks_like_url, cells))


class _Table:
    def __init__(
        self, lines: _Lines, delimiter: str | None, quotes: bool, names: list[str], trailing: bool
    ) -> None:
        self.lines, self.delimiter, self.quotes = lines, delimiter, quotes
        self.schema, self.width = text_schema(names), len(names)
        self.trailing = trailing  # Whether each row ends in a delimiter that the header lacks.
        self.doubts_quotes = False
        self.row_line = self.blank_rows = self.short_rows = self.first_short_line = 0

    def batches(self, notes: list[str]) -> Iterator[pa.RecordBatch]:
        first_line, rows = self.lines.number, 0
        for batch in self._read_blocks():
            rows += len(batch)
            yield batch
        if breaks := self.lines.number - first_line - rows - self.blank_rows:
            notes.append(f"{counted(breaks, 'line break')} inside quoted cells")
        if self.blank_rows:
            notes.append(f"skipped {counted(self.blank_rows, 'blank row')}")
        if self.short_rows:
            short = counted(self.short_rows, "short row")
            notes.append(f"added empty cells to {short}, the first on line {self.first_short_line}")

    def _read_blocks(self) -> Iterator[pa.RecordBatch]:
        for block in filter(None, chain([self.lines.rest()], self.lines.blocks)):
            if (regular := self._read_regular(block)) is not None:
                self.lines.number += len(regular)
                yield from regular.to_batches()
                continue
            self.lines.split(block)
            while self.lines.waiting:
                yield from text_batches(self._read_carefully(len(self.lines.waiting)), self.schema)

    def rows(self) -> Iterator[list[str]]:
        self.row_line = self.lines.number + 1
        try:
            for row in self._split(self.lines):
                if len(row) > MOST_CELLS:
                    raise self._broken(f"{len(row):,} cells, where the limit is {MOST_CELLS:,}")
                if self.lines.number > self.row_line and self.doubts_quotes:
                    self._refuse_swallowed_rows(row)
                yield row
                self.row_line = self.lines.number + 1
        except csv.Error as error:
            cause = "a quote is never closed"
            if "expected after" in str(error):
                cause = f"a quote is not closed, or text follows it on line {self.lines.number:,}"
            raise self._broken(f"{cause}; if quotes are plain text, give --no-quotes") from None

    def _refuse_swallowed_rows(self, row: list[str]) -> None:
        """Two stray quotes make valid CSV of the rows between them."""
        split = self.delimiter or _NO_DELIMITER
        lines = [line.split(split) for line in lines_of(split.join(row))]
        # Prose has commas, so two lines of the right width are not enough to tell.
        is_grid = all(len(cells) == self.width > 1 for cells in lines)
        is_grid &= any(looks_like_url(cell) for cells in lines[1:] for cell in cells)
        has_rows = any(
            len(cells) >= self.width and any(map(_are_addresses, lines[0], cells))
            for cells in lines[1:]
        )
        if has_rows or (is_grid and (split == "\t" or len(lines) > 2)):
            raise self._broken(
                f"a quote runs on to line {self.lines.number:,}, over what looks like other rows; "
                "give --no-quotes if quotes are plain text, or --quotes if it is one cell"
            )

    def _split(self, lines: _Lines) -> Iterator[list[str]]:
        if self.delimiter:
            yield from csv.reader(
                lines,
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
                strict=True,
            )
            return
        for line in lines:
            if self.quotes and line.startswith('"'):
                yield next(csv.reader(chain([line], lines), delimiter=_NO_DELIMITER, strict=True))
            else:
                yield [line.rstrip("\r\n")] if line.strip() else []

    def _read_carefully(self, line_count: int) -> Iterator[list[str]]:
        """The rows that start in the next lines. The last may run on into another block."""
        end = self.lines.number + line_count
        for row in self.rows():
            if not row or (self.width > 1 and not "".join(row).strip()):
                self.blank_rows += 1
            else:
                yield row if len(row) == self.width else self._fit(row)
            if self.lines.number >= end:
                return

    def _fit(self, row: list[str]) -> list[str]:
        if len(row) < self.width:
            self.short_rows += 1
            self.first_short_line = self.first_short_line or self.row_line
            return row + [""] * (self.width - len(row))
        if self.trailing and row[self.width :] == [""]:
            return row[:-1]
        raise self._broken(
            f"{len(row)} cells, where the table has {counted(self.width, 'column')}; "
            f"a cell that holds {self.delimiter!r} must be in quotes"
        )

    def _broken(self, cause: str) -> FormatError:
        return FormatError(f"line {self.row_line:,}: {cause}")

    def _read_regular(self, block: str) -> pa.Table | None:
        """The block by pyarrow, if it has one row a line, of the right width and none blank."""
        if block.startswith("\ufeff") or (not self.delimiter and self.quotes and '"' in block):
            return None
        data, split = block.encode(), self.delimiter or "\x01"
        mark = rf"\x{ord(split):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*|)'
        whole = pack([data], pa.large_binary())
        if self.quotes and '"' in block:
            quoted_well = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"
            if not pc.match_substring_regex(whole, quoted_well)[0].as_py():
                return None
        numbered = text_schema(map(str, range(self.width)))
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=numbered.names
                ),
                pa.csv.ParseOptions(
                    delimiter=split,
                    quote_char=self.quotes and '"',
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pa.csv.ConvertOptions(column_types=numbered, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) < count_lines(block) + (block[-1] not in "\r\n") or _has_blank_row(table):
            return None
        return table.rename_columns(self.schema.names)


def _has_blank_row(table: pa.Table) -> bool:
    for column in range(table.num_columns):
        table = table.filter(
            pc.match_substring_regex(table[column], r"\A[\s\pZ\v\x1c-\x1f\x85]*\z")
        )
        if not len(table):
            return False
    return True
