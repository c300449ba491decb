"""The lines of a site list, from wherever it is kept: files, folders, a frame or a column."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.apps import numbers_as_text
from urlnorm_df.arrow.inputs import as_chunks, cast_text, holds_text
from urlnorm_df.definition.browser import ANDROID_FIRST_LABELS
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.errors import OptionError, masked
from urlnorm_df.formats import ReadOptions, choose_url_column, column_of, open_source
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import choose_column, loosely
from urlnorm_df.formats.reading import format_of
from urlnorm_df.frames.kinds import column_names, is_pandas
from urlnorm_df.frames.pandas import from_pandas
from urlnorm_df.frames.reading import batches_of, frame_or_column
from urlnorm_df.sites.lines import COMMENT
from urlnorm_df.sites.shorteners import SHORTENERS
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place
from urlnorm_df.syntax import adblock
from urlnorm_df.tables import find_files

File: TypeAlias = str | os.PathLike[str]

_USUAL_HEADERS = ("entry", "site", "domain", "host", "url")
_OTHER_HEADERS = ("app", "app_id", "bundle", "bundle_id", "package", "ip", "cidr", "network")
# A longer list holds entries, whatever one of them looks like.
_MOST_FILES = 100
# In these formats, whether the first row is a header is a guess.
_TYPED_BY_HAND = ("csv", "tsv", "xlsx")
# UT1 and its like have a folder for each category, with these beside notes and expressions.
_IN_CATEGORY = ("domains", "urls", "hosts")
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
    if not (isinstance(source, list | tuple) and source):
        return None
    if isinstance(source, Files) or all(_is_no_entry(each) or _exists(each) for each in source):
        return list(source)
    for file in filter(_is_no_entry, source if len(source) <= _MOST_FILES else ()):
        other = next(each for each in source if not (_is_no_entry(each) or _exists(each)))
        raise OptionError(
            f"{os.fspath(file)!r} names a file, but {other!r} does not; give files or entries"
        )
    return None


def _is_no_entry(name: object) -> bool:
    """Whether it plainly names a file: `ads.txt` does, though `example.com/ads.txt` does not."""
    if not isinstance(name, str) or re.match("(?i)https?:", name):
        return isinstance(name, os.PathLike)
    first, slash, _ = name.replace(os.sep, "/").partition("/")
    if slash and "." in first.strip("."):
        return False
    is_id = name.partition(".")[0] in ANDROID_FIRST_LABELS
    return name == "shorteners" or (bool(parse_name(name).format) and not is_id)


def _exists(name: object) -> bool:
    """A mirror's folder may have a host's name, and is no list."""
    if not isinstance(name, str):
        return False
    if "." in name and "/" not in name.replace(os.sep, "/"):
        return os.path.isfile(name)  # noqa: PTH113 (Path would raise for a long name)
    is_glob = "*" in name and parse_name(name).format
    return os.path.exists(os.path.dirname(name) if is_glob else name)  # noqa: PTH110, PTH120


def read_files(files: Sequence[File], column: str | None, label: str | None) -> pa.Table:
    """Each `line`, with its `label`, its `list` and its `position` there. A comment is no entry."""
    parts = [_lines(_Cells(as_lines([])))]
    lists = (_read(file, column, label, is_alone=len(files) == 1) for file in files)
    for name, by_name, cells in chain.from_iterable(lists):
        lines = _lines(cells, masked(name), by_name).drop_columns("position")
        lines = lines.filter(pc.invert(pc.match_substring_regex(lines["line"], _NO_ENTRY)))
        parts.append(lines.append_column("position", _positions(len(lines))))
    return pa.concat_tables(parts)


def read_values(values: Any, column: str | None, label: str | None) -> pa.Table:
    """The same for a frame or a column."""
    values, is_frame = frame_or_column(values)
    if is_frame:
        values = values.set_axis(list(map(str, values)), axis=1) if is_pandas(values) else values
        others = [name for name in column_names(values) if name != label]
        column = column or _likely_column(others, "the frame") or "entry"
        return _lines(_cells(batches_of(values, [column, *filter(None, [label])]), column, label))
    if column or label:
        option = "column" if column else "label"
        raise ValueError(f"{option} picks from a table; with a column of entries, leave it out")
    is_set = isinstance(values, set | frozenset)
    return _lines(_Cells(as_lines(sorted(values, key=str) if is_set else values)))


def as_lines(values: Any) -> pa.Array:
    """Any column of text, or of apps' numbers, as one array of bytes."""
    values = from_pandas(values) if is_pandas(values, "Series") else values
    chunks = as_chunks(numbers_as_text(values), also=pa.types.is_integer)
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


def _read(
    file: File, column: str | None, label: str | None, is_alone: bool
) -> Iterator[tuple[str, str, _Cells]]:
    """Each list that it stands for: its name, the label that its name gives, and its cells."""
    if file == "shorteners" and not Path(file).is_file():
        yield "shorteners", "shorteners", _Cells(as_lines(SHORTENERS))
        return
    listing = find_files(os.fspath(file))
    is_category = "usage" in listing.files
    has_notes = is_category or any("/" in n and _stem(n) in _IN_CATEGORY for n in listing.files)
    for name, place in listing.files.items():
        if has_notes and not (_stem(name) in _IN_CATEGORY or parse_name(name).format):
            continue
        alone = listing._replace(files={name: place})
        if _is_table(place) or (column is not None and is_alone):
            cells = _read_table(alone, column, label)
        else:
            cells = _read_every_row(alone, "list", 0)
        if place.rows:  # A part of a table such as Delta's.
            yield os.fspath(file), _stem(os.fspath(file)), cells
        elif is_category or "/" in name:
            yield place.name, name.rpartition("/")[0] or _stem(os.fspath(file)), cells
        else:
            is_bare = PurePosixPath(place.path).name in ("domains", "urls")
            yield place.name, _stem(place.parent().path if is_bare else name), cells


def _stem(path: str) -> str:
    return parse_name(PurePosixPath(path).name).stem


def _is_table(file: Place) -> bool:
    if parse_name(file.path).format not in (None, "list"):
        return True
    # A pipe can be opened only once.
    return file.is_file and format_of(file) not in (None, "list")


def _read_table(files: Listing, column: str | None, label: str | None) -> _Cells:
    wanted = [
        *([column] if column else _USUAL_HEADERS + _OTHER_HEADERS),
        *([label] if label else []),
    ]
    with open_source(files, wanted=wanted) as source:
        label = choose_column(source, label) if label else None
        names = [name for name in source.schema.names if name != label]
        likely = column or _likely_column(names, source.name, len(source.peek()) > 0)
        chosen = (
            choose_column(source, likely)
            if likely
            else choose_url_column(source, None, label, "--match-column")
        )
        if column or label or source.format not in _TYPED_BY_HAND or not _ENTRY.fullmatch(chosen):
            return _cells(source.batches, chosen, label)
    # An entry such as `*.example.com` was taken for a header, and any above it for titles.
    return _read_every_row(files, source.format, source.schema.names.index(chosen))


def _read_every_row(files: Listing, kind: str, position: int) -> _Cells:
    with open_source(files, ReadOptions(format=kind, header=False)) as source:
        return _cells(source.batches, source.schema.names[position])


def _cells(rows: Iterable[pa.RecordBatch], column: str, label: str | None = None) -> _Cells:
    def whole(name: str) -> pa.Array:
        parts = [column_of(batch, name) for batch in batches]
        texts = (part if holds_text(part.type) else as_text(part) for part in parts)
        return pa.chunked_array(map(as_lines, texts), _BYTES).combine_chunks()

    batches = list(rows)
    return _Cells(whole(column), whole(label) if label else None)


def _likely_column(names: list[str], table: str, has_rows: bool = True) -> str | None:
    """None leaves the choice to what the columns hold."""
    usual = [name for name in names if loosely(name) in _USUAL_HEADERS]
    usual = usual or [name for name in names if loosely(name) in _OTHER_HEADERS]
    likely = usual or [name for name in names if len(names) == 1 or "*." in name]
    if len(likely) > 1 and (not usual or has_rows):
        raise OptionError(
            f"{table}: several columns may hold the entries: {likely};"
            " choose with column= or --match-column"
        )
    return next(iter(likely), None)
