"""The entries of a site list's file: one a line, or one column of a table."""

import os
import re

from urlnorm_df.formats import (
    OptionError,
    ReadOptions,
    Source,
    choose_url_column,
    column_of,
    open_source,
)
from urlnorm_df.formats.columns import loosely
from urlnorm_df.formats.model import parse_name

_USUAL_HEADERS = ("entry", "site", "domain", "host", "url")
# In these formats, whether the first row is a header is a guess.
_TYPED_BY_HAND = ("csv", "tsv", "xlsx")
_COMMENT = re.compile(r"(?:^|\s)#.*")
# No header reads like this.
_ENTRY = re.compile(r"\s*\S*?(?:\w\.\w\w|\*\.|::)\S*\s*")


def read_list(path: str | os.PathLike[str], column: str | None) -> list[str | bytes]:
    """Blank cells and `#` comments are not entries."""
    name = os.fspath(path)
    if column is None and parse_name(name).format in (None, "list"):
        cells = _read_every_row(name, "list", 0)
    else:
        cells = _read_table(name, column)
    texts = (_COMMENT.sub("", c).rstrip() if isinstance(c, str) and "#" in c else c for c in cells)
    return [text for text in texts if text and text.strip()]


def _read_table(name: str, column: str | None) -> list[str | bytes | None]:
    with open_source(name, wanted=[column] if column else _USUAL_HEADERS) as source:
        chosen = choose_url_column(source, column or _likely_column(source))
        if column or source.format not in _TYPED_BY_HAND or not _ENTRY.fullmatch(chosen):
            return _cells(source, chosen)
    # An entry such as `*.example.com` was taken for a header, and any above it for titles.
    return _read_every_row(name, source.format, source.schema.names.index(chosen))


def _read_every_row(name: str, kind: str, position: int) -> list[str | bytes | None]:
    with open_source(name, ReadOptions(format=kind, header=False)) as source:
        return _cells(source, source.schema.names[position])


def _cells(source: Source, column: str) -> list[str | bytes | None]:
    return [cell for batch in source.batches for cell in column_of(batch, column).to_pylist()]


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
