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
_COMMENT = re.compile(r"(?:^|\s)#.*")
# No header reads like this, so a first entry that was taken for one is not lost.
_ENTRY = re.compile(r"\S*(?:\w\.\w\w|\*\.|::)\S*")


def read_list(path: str | os.PathLike[str], column: str | None) -> list[str | bytes]:
    """Blank cells and `#` comments are not entries."""
    name = os.fspath(path)
    is_plain = column is None and parse_name(name).format in (None, "list")
    options = ReadOptions(format="list", header=False) if is_plain else ReadOptions()
    with open_source(name, options, wanted=[column] if column else _USUAL_HEADERS) as source:
        chosen = _choose_column(source, column)
        cells = [chosen] if column is None and _ENTRY.fullmatch(chosen.strip()) else []
        for batch in source.batches:
            cells += column_of(batch, chosen).to_pylist()
    texts = (_COMMENT.sub("", c).rstrip() if isinstance(c, str) and "#" in c else c for c in cells)
    return [text for text in texts if text and text.strip()]


def _choose_column(source: Source, column: str | None) -> str:
    names = source.schema.names
    usual = names if len(names) == 1 else [n for n in names if loosely(n) in _USUAL_HEADERS]
    if column is None and len(usual) > 1:
        raise OptionError(f"{source.name}: several columns may hold the entries: {usual}")
    return choose_url_column(source, column or next(iter(usual), None))
