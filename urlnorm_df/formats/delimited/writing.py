"""Write batches as CSV or TSV, in UTF-8.

Polars has a writer, but hangs in a forked child. pyarrow's quotes every cell of text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.formats.as_text import as_text, bytes_of, concatenated, text_scalar
from urlnorm_df.kernel.layouts import pack

_FORMULA = r"^(?:[\s\v\x85\pZ]*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^(?:-|[+-]?\p{Nd}+(?:[.,]\p{Nd}+)*(?:[eE][+-]?\p{Nd}+)?%?)$"


def delimited_chunks(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], delimiter: str, excel: bool
) -> Iterator[bytes]:
    header = [pack([name.encode()], pa.large_string()) for name in schema.names]
    opening = b"\xef\xbb\xbf" * excel + _delimited(header, delimiter, excel)
    for batch in batches:
        yield opening + _delimited(batch.columns, delimiter, excel)
        opening = b""
    yield opening


def _delimited(columns: Sequence[pa.Array], delimiter: str, excel: bool) -> bytes:
    texts = map(as_text, columns)
    # Only a row of one cell needs quotes around an empty one.
    cells = [
        _quoted(_without_formulas(text) if excel else text, delimiter, len(columns) == 1)
        for text in texts
    ]
    parts = [part for cell in cells for part in (cell, delimiter)][:-1]
    return bytes_of(concatenated(*parts, "\r\n" if excel else "\n")) if cells else b""


def _quoted(cells: pa.Array, delimiter: str, if_empty: bool) -> pa.Array:
    data = bytes_of(cells)
    signs = [re.escape(char) for char in f'"\r\n{delimiter}' if char.encode() in data]
    if if_empty:
        cells, signs = cells.fill_null(text_scalar("")), [*signs, "^$"]
    if not signs:
        return cells
    needs_quotes = pc.match_substring_regex(cells, "|".join(signs))
    doubled = pc.replace_substring(cells.filter(needs_quotes), '"', '""')
    return pc.replace_with_mask(cells, needs_quotes, concatenated('"', doubled, '"'))


def _without_formulas(cells: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(cells, _FORMULA)
    if not is_formula.true_count:
        return cells
    is_harmless = pc.match_substring_regex(cells, _HARMLESS)
    return pc.if_else(pc.and_not(is_formula, is_harmless), concatenated("'", cells), cells)
