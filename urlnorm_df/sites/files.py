"""The entries of a site list's file: one a line, or one column of a table."""

import os
import re

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.inputs import as_chunks, cast_text
from urlnorm_df.errors import OptionError
from urlnorm_df.formats import ReadOptions, Source, choose_url_column, column_of, open_source
from urlnorm_df.formats.columns import loosely
from urlnorm_df.formats.reading import format_of
from urlnorm_df.sites.published import COMMENT_LINE
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place
from urlnorm_df.tables import find_files

_USUAL_HEADERS = ("entry", "site", "domain", "host", "url")
# In these formats, whether the first row is a header is a guess.
_TYPED_BY_HAND = ("csv", "tsv", "xlsx")
_BYTES = pa.large_binary()
# Bytes are searched as Latin-1, so a no-break and an ideographic space are spelled in UTF-8.
_NO_ENTRY = rf"^(\s|\xC2\xA0|\xE3\x80\x80)*($|{COMMENT_LINE})"
# No header reads like this.
_ENTRY = re.compile(r"\s*\S*?(?:\w\.\w\w|\*\.|::)\S*\s*")


def read_list(path: str | os.PathLike[str], column: str | None) -> pa.Array:
    """Blank cells and comments are not entries."""
    listing = find_files(os.fspath(path))
    tables = {n: p for n, p in listing.files.items() if column is not None or _is_table(p)}
    lists = {n: p for n, p in listing.files.items() if n not in tables}
    parts = [_read_every_row(listing._replace(files=lists), "list", 0)] if lists else []
    parts += [_read_table(listing._replace(files=tables), column)] if tables else []
    cells = pa.chunked_array(parts, _BYTES).combine_chunks()
    return cells.filter(pc.invert(pc.match_substring_regex(cells, _NO_ENTRY)))


def as_lines(values: object) -> pa.Array:
    """Any column of text as one array of bytes."""
    chunks = [cast_text(chunk, _BYTES) for chunk in as_chunks(values)]
    return pa.chunked_array(chunks, _BYTES).combine_chunks()


def _is_table(file: Place) -> bool:
    if parse_name(file.path).format not in (None, "list"):
        return True
    # A pipe can be opened only once.
    return file.is_file and format_of(file) not in (None, "list")


def _read_table(files: Listing, column: str | None) -> pa.Array:
    with open_source(files, wanted=[column] if column else _USUAL_HEADERS) as source:
        chosen = choose_url_column(source, column or _likely_column(source))
        if column or source.format not in _TYPED_BY_HAND or not _ENTRY.fullmatch(chosen):
            return _cells(source, chosen)
    # An entry such as `*.example.com` was taken for a header, and any above it for titles.
    return _read_every_row(files, source.format, source.schema.names.index(chosen))


def _read_every_row(files: Listing, kind: str, position: int) -> pa.Array:
    with open_source(files, ReadOptions(format=kind, header=False)) as source:
        return _cells(source, source.schema.names[position])


def _cells(source: Source, column: str) -> pa.Array:
    chunks = [as_lines(column_of(batch, column)) for batch in source.batches]
    return pa.chunked_array(chunks, _BYTES).combine_chunks()


def _likely_column(source: Source) -> str | None:
    """None leaves the choice to what the columns hold."""
    names = source.schema.names
    usual = [name for name in names if loosely(name) in _USUAL_HEADERS]
    likely = usual or [name for name in names if len(names) == 1 or "*." in name]
    if len(likely) > 1 and (not usual or len(source.peek())):
        raise OptionError(
            f"{source.name}: several columns may hold the entries: {likely};"
            " choose with column= or --match-column"
        )
    return next(iter(likely), None)
