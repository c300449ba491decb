"""The lines of a site list, from wherever it is kept: files, folders, a frame or a column."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeAlias

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.inputs import as_chunks, cast_text, holds_text
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.errors import OptionError, masked
from urlnorm_df.formats import ReadOptions, Source, choose_url_column, column_of, open_source
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import choose_column, loosely
from urlnorm_df.formats.reading import format_of
from urlnorm_df.frames import check_names, is_pandas
from urlnorm_df.sites.lines import COMMENT
from urlnorm_df.sites.shorteners import SHORTENERS
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place
from urlnorm_df.syntax import adblock
from urlnorm_df.tables import find_files

File: TypeAlias = str | os.PathLike[str]

_USUAL_HEADERS = ("entry", "site", "domain", "host", "url")
# In these formats, whether the first row is a header is a guess.
_TYPED_BY_HAND = ("csv", "tsv", "xlsx")
# UT1 and its like have a folder for each category, with these beside notes and expressions.
_IN_CATEGORY = ("domains", "urls")
_BYTES = pa.large_binary()
# Bytes are searched as Latin-1, so a no-break and an ideographic space are spelled in UTF-8.
_NO_ENTRY = rf"^(\s|\xC2\xA0|\xE3\x80\x80)*($|{COMMENT})"
# No header reads like this.
_ENTRY = re.compile(r"\s*(?:\S*?(?:\w\.\w\w|\d\.\d|\*\.|::|\[\.\])\S*|(?:id)?\d+)\s*")


class _Cells(NamedTuple):
    entries: pa.Array
    labels: pa.Array | None = None


class Files(tuple[File, ...]):
    """Names that are known to be files, as those on a command line are."""


def files_among(source: object) -> list[File] | None:
    """None if it holds the entries themselves."""
    if isinstance(source, str | os.PathLike):
        return [source]
    if isinstance(source, list | tuple) and source:
        return list(source) if isinstance(source, Files) or all(map(_is_file, source)) else None
    return None


def _is_file(name: object) -> bool:
    """A folder may have a host's name, so text stands for one only with a slash."""
    if not isinstance(name, str) or re.match("(?i)https?:", name):
        return isinstance(name, os.PathLike)
    first, slash, _ = name.replace(os.sep, "/").partition("/")
    # `example.com/ads.txt` is an entry, and `ads.txt` a file even if it is missing.
    has_ending = parse_name(name).format and not (slash and "." in first.strip("."))
    return bool(has_ending) or (os.path.exists if slash else os.path.isfile)(name)


def read_files(files: Sequence[File], column: str | None, label: str | None) -> pa.Table:
    """Each `line`, with its `label`, its `list` and its `position` there. A comment is no entry."""
    parts = [_lines(_Cells(as_lines([])))]
    for name, by_name, cells in (each for file in files for each in _read(file, column, label)):
        lines = _lines(cells, masked(name), by_name).drop_columns("position")
        lines = lines.filter(pc.invert(pc.match_substring_regex(lines["line"], _NO_ENTRY)))
        parts.append(lines.append_column("position", _positions(len(lines))))
    return pa.concat_tables(parts)


def read_values(values: Any, column: str | None, label: str | None) -> pa.Table:
    """The same for a frame or a column."""
    if isinstance(values, pl.LazyFrame):
        values = values.collect()
    if isinstance(values, pl.DataFrame | pa.Table | pa.RecordBatch) or is_pandas(values):
        names = list(getattr(values, "column_names", values.columns))
        others = [name for name in names if name != label]
        column = column or _likely_column(others, "the frame") or "entry"
        for name in filter(None, (column, label)):
            check_names(names, name, [])
        labels = as_text(pa.chunked_array(values[label]).combine_chunks()) if label else None
        return _lines(_Cells(as_lines(values[column]), labels))
    if column or label:
        option = "column" if column else "label"
        raise ValueError(f"{option} picks from a table; with a column of entries, leave it out")
    is_set = isinstance(values, set | frozenset)
    return _lines(_Cells(as_lines(sorted(values, key=str) if is_set else values)))


def as_lines(values: object) -> pa.Array:
    """Any column of text, or of apps' numbers, as one array of bytes."""
    if isinstance(values, list | tuple):
        values = [str(value) if type(value) is int else value for value in values]
    chunks = as_chunks(values, also=pa.types.is_integer)
    texts = (chunk if holds_text(chunk.type) else as_text(chunk) for chunk in chunks)
    return pa.chunked_array([cast_text(text, _BYTES) for text in texts], _BYTES).combine_chunks()


def _lines(cells: _Cells, name: str | None = None, by_name: str | None = None) -> pa.Table:
    count = len(cells.entries)
    labels = pa.repeat(pa.scalar(by_name, TEXT), count)
    if cells.labels is not None:
        labels = pc.utf8_trim_whitespace(as_lines(cells.labels).cast(TEXT))
        labels = pc.if_else(pc.equal(labels, ""), None, labels)
    lists = pa.repeat(pa.scalar(name, TEXT), count)
    columns = [_without_unread_branches(cells.entries), labels, lists, _positions(count)]
    return pa.table(columns, ["line", "label", "list", "position"])


def _positions(count: int) -> pa.Array:
    return pa.array(range(1, count + 1), pa.int64())


def _without_unread_branches(lines: pa.Array) -> pa.Array:
    """What stands under an `!#if` that no full blocker meets becomes a comment."""
    if not pc.match_substring(lines, "!#if").true_count:
        return lines
    texts = ((line or b"").decode(errors="replace") for line in lines.to_pylist())
    is_read = pa.array(map(bool, adblock.readers(texts)), pa.bool_())
    return pc.if_else(is_read, lines, pa.scalar(b"!", _BYTES))


def _read(file: File, column: str | None, label: str | None) -> Iterator[tuple[str, str, _Cells]]:
    """Each list that it stands for: its name, the label that its name gives, and its cells."""
    if file == "shorteners" and not Path(file).is_file():
        yield "shorteners", "shorteners", _Cells(as_lines(SHORTENERS))
        return
    listing = find_files(os.fspath(file))
    in_categories = {
        name: place
        for name, place in listing.files.items()
        if _stem(name) in _IN_CATEGORY and ("/" in name or "usage" in listing.files)
    }
    for name, place in (in_categories or listing.files).items():
        alone = listing._replace(files={name: place})
        if column is not None or _is_table(place):
            cells = _read_table(alone, column, label)
        else:
            cells = _read_every_row(alone, "list", 0)
        if place.rows:  # A part of a table such as Delta's.
            yield os.fspath(file), _stem(os.fspath(file)), cells
        elif in_categories or "/" in name:
            yield place.name, name.rpartition("/")[0] or _stem(os.fspath(file)), cells
        else:
            is_bare = PurePosixPath(place.path).name in _IN_CATEGORY
            yield place.name, _stem(place.parent().path if is_bare else name), cells


def _stem(path: str) -> str:
    return parse_name(PurePosixPath(path).name).stem


def _is_table(file: Place) -> bool:
    if parse_name(file.path).format not in (None, "list"):
        return True
    # A pipe can be opened only once.
    return file.is_file and format_of(file) not in (None, "list")


def _read_table(files: Listing, column: str | None, label: str | None) -> _Cells:
    wanted = [*([column] if column else _USUAL_HEADERS), *([label] if label else [])]
    with open_source(files, wanted=wanted) as source:
        label = choose_column(source, label) if label else None
        names = [name for name in source.schema.names if name != label]
        likely = column or _likely_column(names, source.name, len(source.peek()) > 0)
        chosen = choose_column(source, likely) if likely else choose_url_column(source, None, label)
        if column or label or source.format not in _TYPED_BY_HAND or not _ENTRY.fullmatch(chosen):
            return _cells(source, chosen, label)
    # An entry such as `*.example.com` was taken for a header, and any above it for titles.
    return _read_every_row(files, source.format, source.schema.names.index(chosen))


def _read_every_row(files: Listing, kind: str, position: int) -> _Cells:
    with open_source(files, ReadOptions(format=kind, header=False)) as source:
        return _cells(source, source.schema.names[position])


def _cells(source: Source, column: str, label: str | None = None) -> _Cells:
    def whole(name: str) -> pa.Array:
        parts = [column_of(batch, name) for batch in batches]
        texts = (part if holds_text(part.type) else as_text(part) for part in parts)
        return pa.chunked_array(map(as_lines, texts), _BYTES).combine_chunks()

    batches = list(source.batches)
    return _Cells(whole(column), whole(label) if label else None)


def _likely_column(names: list[str], table: str, has_rows: bool = True) -> str | None:
    """None leaves the choice to what the columns hold."""
    usual = [name for name in names if loosely(name) in _USUAL_HEADERS]
    likely = usual or [name for name in names if len(names) == 1 or "*." in name]
    if len(likely) > 1 and (not usual or has_rows):
        raise OptionError(
            f"{table}: several columns may hold the entries: {likely};"
            " choose with column= or --match-column"
        )
    return next(iter(likely), None)
