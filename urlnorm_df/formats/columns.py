"""Find the column of URLs in a table, by its name or by what it holds, and set others beside it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.inputs import holds_text, holds_texts
from urlnorm_df.arrow.lists import for_items, item_type, items_of, like, type_like
from urlnorm_df.errors import OptionError, suggest
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.decoding import BROKEN
from urlnorm_df.formats.model import VERBATIM, Source
from urlnorm_df.formats.retyping import retyped, without_views

_SAMPLE_ROWS = 1000
_WITH_SCHEME = re.compile(r"\s*(?:https?://|www\.|mobileapp::)", re.IGNORECASE)
_BARE_HOST = re.compile(r"\s*(?://)?(?:[\w-]++\.)+[^\W\d_]{2,}(?::\d+)?(?:[/?#]\S*)?\s*")


def looks_like_url(text: str) -> bool:
    return bool(_WITH_SCHEME.match(text) or _BARE_HOST.fullmatch(text))


def loosely(name: str) -> str:
    """A name without the differences of case, width and spacing that people overlook."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def choose_url_column(
    source: Source,
    name: str | None = None,
    besides: str | None = None,
    option: str = "--column",
    *,
    or_lists: bool = False,
) -> str:
    """The exact name of the column that `name` means, for `column_of`.

    With no name it is the column called `url`, or else the only one that holds URLs. The column
    `besides` is then no candidate.
    """
    fields = [field for field in _named_fields(source) if name is not None or field[0] != besides]
    if name is None and all(loosely(path) != "url" for path, _ in fields):
        texts = [path for path, kind in fields if holds_text(kind) and path not in source.in_path]
        try:
            return _choose_by_content(source, texts, option)
        except OptionError:
            if not (lists := [path for path, kind in fields if or_lists and holds_texts(kind)]):
                raise
        return _choose_by_content(source, texts + lists, option)
    path = choose_column(source, "url" if name is None else name)
    if not (holds_text(kind := dict(fields)[path]) or (or_lists and holds_texts(kind))):
        raise OptionError(f"{source.name}: the column {path!r} holds {kind}, not text")
    return path


def choose_column(source: Source, name: str) -> str:
    """The same for a column of any type."""
    paths = [path for path, _ in _named_fields(source)]
    matches = [path for path in paths if path == name] or [
        path for path in paths if loosely(path) == loosely(name)
    ]
    if len(matches) > 1:
        raise OptionError(f"{source.name} has {len(matches)} columns named {name!r}")
    if not matches:
        raise OptionError(f"{source.name} has no column {name!r}; {suggest(name, paths)}")
    return matches[0]


def _named_fields(source: Source) -> list[tuple[str, pa.DataType]]:
    return [field for field in _fields(source.schema) if field[0] != VERBATIM]


def type_of(source: Source, name: str) -> pa.DataType:
    return dict(_fields(source.schema))[name]


def has_column(source: Source, name: str | None) -> bool:
    return name in dict(_fields(source.schema))


def column_of(batch: pa.RecordBatch | pa.StructArray, name: str) -> pa.Array:
    """A column, or by `page.url` a struct's field, which is null wherever the struct is.

    The field of a list's structs is a list.
    """
    if isinstance(batch, pa.StructArray):
        names, columns = [field.name for field in batch.type], batch.flatten()
    else:
        names, columns = batch.schema.names, batch.columns
    if name in names:
        return columns[names.index(name)]
    for outer, column in zip(names, columns, strict=True):
        inner = name.removeprefix(f"{outer}.")
        is_inside = inner != name and pa.types.is_struct(item_type(column.type))
        if is_inside and inner in dict(_fields(item_type(column.type))):
            return like(column, column_of(items_of(column), inner))
    raise KeyError(name)


def spoiled_if_broken(batch: pa.RecordBatch, urls: pa.Array) -> pa.Array:
    """A row that lost bytes may have lost a delimiter too, so its URL is made invalid UTF-8."""
    marks = (pc.match_substring(as_text(column), BROKEN) for column in batch.columns)
    is_broken = reduce(pc.or_kleene, marks).fill_null(False)
    spoiled, items = pa.scalar(b"\xff", pa.large_binary()), items_of(urls).cast(pa.large_binary())
    return like(urls, pc.if_else(for_items(urls, is_broken), spoiled, items))


def with_fields(schema: pa.Schema, fields: Iterable[pa.Field]) -> pa.Schema:
    """Each field takes the place of those of its name, or else goes last."""
    new = {field.name: field for field in fields}
    last = [field for name, field in new.items() if name not in schema.names]
    if VERBATIM in schema.names:
        new[VERBATIM] = schema.field(VERBATIM).with_metadata(dict.fromkeys(new, "set"))
    return pa.schema([new.get(field.name, field) for field in schema] + last, schema.metadata)


def with_columns(
    batch: pa.RecordBatch, columns: Mapping[str, pa.Array], schema: pa.Schema
) -> pa.RecordBatch:
    """The rows with these columns set, under the schema that `with_fields` made for them."""
    arrays = [
        columns[name] if name in columns else batch.column(place)
        for place, name in enumerate(schema.names)
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def filtered(batch: pa.RecordBatch, stays: pa.BooleanArray) -> pa.RecordBatch:
    """`batch.filter(stays)`, also for the types that pyarrow cannot filter."""
    if not stays.false_count:
        return batch
    columns = [_filtered(column, stays) for column in batch.columns]
    return pa.RecordBatch.from_arrays(columns, schema=batch.schema)


def _filtered(column: pa.Array, stays: pa.BooleanArray) -> pa.Array:
    try:
        return column.filter(stays)
    except pa.ArrowNotImplementedError:
        plain = retyped(pa.field("", column.type), without_views).type
        kept = column.cast(plain).filter(stays).cast(column.type)
    if kept.type not in (pa.string_view(), pa.binary_view()):
        return kept
    # The cast may leave a null for a buffer of text, on whose export pyarrow 20 crashes.
    validity, *others = kept.buffers()
    buffers = [validity, *(buffer or pa.py_buffer(b"") for buffer in others)]
    return pa.Array.from_buffers(kept.type, len(kept), buffers, offset=kept.offset)


def _fields(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    for field in fields:
        yield prefix + field.name, field.type
        if pa.types.is_struct(item_type(field.type)):
            for path, kind in _fields(item_type(field.type), f"{prefix}{field.name}."):
                yield path, type_like(field.type, kind)


def samples(source: Source, names: Iterable[str] | None = None) -> dict[str, list[str]]:
    """The filled cells in the first rows of these columns, or of every column of text."""
    if names is None:
        texts = (path for path, kind in _named_fields(source) if holds_text(kind))
        names = [path for path in texts if path not in source.in_path]
    sample = source.peek().slice(0, _SAMPLE_ROWS)
    return {name: _filled_cells(items_of(column_of(sample, name))) for name in names}


def _choose_by_content(source: Source, texts: list[str], option: str) -> str:
    cells = samples(source, texts)
    # A column of bare hosts is a candidate only where none has whole URLs.
    for is_url in (_WITH_SCHEME.match, looks_like_url):
        candidates = [
            name
            for name, values in cells.items()
            if values and 2 * sum(bool(is_url(value)) for value in values) >= len(values)
        ]
        if len(candidates) == 1:
            if texts.count(candidates[0]) > 1:
                raise OptionError(f"{source.name} has several columns named {candidates[0]!r}")
            source.notes.append(f"URLs in the column {candidates[0]!r}")
            return candidates[0]
        if candidates:
            break
    problem = "several columns hold URLs" if candidates else "no column plainly holds URLs"
    names = candidates or list(cells) or [name for name in source.schema.names if name != VERBATIM]
    listed = ", ".join(map(repr, names[:20]))
    raise OptionError(f"{source.name}: {problem}; choose with {option} from {listed}")


def _filled_cells(column: pa.Array) -> list[str]:
    return [value for value in as_text(column).to_pylist() if value and value.strip(" -")]
