"""The keys of earlier rows: those that were stored under the same rules, or those of their URLs."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from urlnorm_df.arrow import as_chunks, key_columns
from urlnorm_df.arrow.inputs import cast_text
from urlnorm_df.duplicates.choice import HASHES, KEYS, Choice
from urlnorm_df.duplicates.rows import identities
from urlnorm_df.errors import OptionError, redact
from urlnorm_df.formats import Source, choose_url_column, column_of, open_file
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import choose_column, loosely
from urlnorm_df.formats.model import BATCH_ROWS
from urlnorm_df.formats.provenance import Footer, Origin, footer_of, last_run, origins_in
from urlnorm_df.frames.kinds import ARROW_FRAMES, column_names, is_pandas
from urlnorm_df.frames.pandas import from_pandas
from urlnorm_df.frames.reading import batches_of, frame_or_column
from urlnorm_df.storage.changes import refuse_changed
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place
from urlnorm_df.tables import find_files

# Gives a batch's values for a column of URLs, ready to be keyed.
UrlReader = Callable[[pa.RecordBatch, str], pa.Array]


class NoEarlierKeysError(OptionError):
    """A column of earlier rows has values, but no key can be had from any."""


def earlier_keys(stored: Any, column: str | None, urls: str, choice: Choice) -> pl.Series:
    """From files, from any kind of frame, or from a column. `urls` names the new rows' column."""
    check_stored_column(column or "", choice)
    pieces = [pl.Series(dtype=pl.String)]
    if paths := _paths_in(stored, choice):
        for place in (file for path in paths for file in find_files(path).files.values()):
            pieces += read_keys(place, column, urls, choice)
    else:
        pieces += _keys_in(_as_source(stored, column, urls, choice), column, urls, choice)
    return pl.concat(pieces).alias("key")


def read_keys(
    place: Place,
    column: str | None,
    urls: str | None,
    choice: Choice,
    resolver: Callable[[Source], UrlReader | None] = lambda _: None,
) -> Iterator[pl.Series]:
    """One file's, a batch at a time. `resolver` gives what reads its URLs, if they need a base."""
    wanted = [column] if column else [choice.on, *filter(None, [urls])]
    with open_file(place, wanted=wanted) as source:
        yield from _keys_in(source, column, urls, choice, place, resolver(source))


def check_stored_column(column: str, choice: Choice) -> None:
    """Another key's column would match nothing, without a word."""
    name = f"_{loosely(column)}"
    if any(name.endswith(f"_{key}") for key in (*KEYS, *HASHES) if key != choice.on):
        raise OptionError(f"the rows are compared on {choice.on!r}, not on keys such as {column!r}")


def check_origin(name: str, footer: Footer, names: list[str], column: str, choice: Choice) -> bool:
    """Whether the footer vouches that the column holds keys. Raises if other rules made them."""
    told = origins_in(footer, names)
    if told and column not in told and column.endswith(choice.on):
        return False
    # A footer that does not tell of this column, perhaps renamed, may still tell of the last run.
    ours, theirs = Origin.of(choice.options.profile), told.get(column) or last_run(footer)
    if theirs and theirs.fingerprint not in ("", ours.fingerprint):
        raise OptionError(
            f"{name} has keys of the profile {theirs}, but these rows get those of {ours}; "
            f"{theirs.way_back()}, or key it again"
        )
    return column in told


def _keys_in(
    source: Source,
    named: str | None,
    urls: str | None,
    choice: Choice,
    place: Place | None = None,
    resolve: UrlReader | None = None,
) -> Iterator[pl.Series]:
    column, within = _choose(source, named, urls, choice), columns_named(source, choice.within)
    are_urls = not loosely(column).endswith(choice.on) and named in (None, "url", urls)
    are_keys = not are_urls and check_origin(
        source.name, footer_of(source), source.schema.names, column, choice
    )
    read = resolve if resolve and are_urls else column_of
    batches = source.batches if read is resolve else _only(source, place, [column, *within])
    example, has_keys = None, False
    for batch in filter(len, batches):
        values, others = read(batch, column), [column_of(batch, name) for name in within]
        text = pl.Series(as_text(values)).str.strip_chars()
        keys = text if are_keys else _keyed(values, choice)
        example = example or next(iter(text.filter(~text.is_in(["", "-"])).head(1)), None)
        has_keys |= keys.count() > 0
        yield identities(keys, others)
        if not (are_keys or are_urls):  # It may be either, and keying a key again may change it.
            yield identities(pl.select(pl.when(text.ne_missing(keys)).then(text))[:, 0], others)
    if example and not has_keys:
        raise NoEarlierKeysError(
            f"{source.name}: {column!r} holds neither keys nor URLs, but such as "
            f"'{redact(example)}', so no row would match"
        )


def _choose(source: Source, named: str | None, urls: str | None, choice: Choice) -> str:
    """The column that was named, or else that of the keys, or else that of the URLs."""
    check_stored_column(named or "", choice)
    names = set(map(loosely, source.schema.names))
    known = (name for name in (choice.on, urls) if name and loosely(name) in names)
    try:
        column = choose_url_column(source, named or next(known, None), option="--against-column")
    except OptionError as error:
        raise OptionError(f"{error} (the earlier rows need keys or URLs)") from None
    check_stored_column(column, choice)
    return column


def columns_named(source: Source, names: Sequence[str]) -> list[str]:
    """Their exact names. An empty file may have no header to find them in."""
    return [choose_column(source, name) for name in names if len(source.peek())]


def _keyed(values: object, choice: Choice) -> pl.Series:
    (keys,) = key_columns(as_chunks(values), choice.lenient.options)
    return pl.Series(keys)


def _only(source: Source, place: Place | None, columns: list[str]) -> Iterable[pa.RecordBatch]:
    """A crawl's other columns may hold whole pages, and Parquet lets them lie."""
    is_plain = place and not place.rows and parse_name(place.path)[1:3] == ("parquet", None)
    if not (place and is_plain and source.format == "parquet") or {*columns} & {*source.in_path}:
        yield from source.batches
        return
    with place.filesystem.open_input_file(place.path) as file:
        reader = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        yield from reader.iter_batches(BATCH_ROWS, columns=columns)
    refuse_changed(place)


def _paths_in(stored: object, choice: Choice) -> Sequence[str | os.PathLike[str]]:
    """A path, or a list of them: all of which exist, or none of which is a URL."""
    if isinstance(stored, str | os.PathLike):
        return [stored]
    if not isinstance(stored, list | tuple):
        return []
    if not all(isinstance(item, str | os.PathLike) for item in stored):
        return []
    texts = [item for item in stored if isinstance(item, str)]
    are_paths = all(map(os.path.exists, texts)) or not _keyed(texts, choice).count()
    return stored if are_paths else []


def _as_source(stored: Any, column: str | None, urls: str, choice: Choice) -> Source:
    stored, is_frame = frame_or_column(stored)
    if is_frame:
        names = column_names(stored)
        first = column or (urls if urls in names and choice.on not in names else choice.on)
    elif choice.within:
        raise ValueError(f"with `within`, `against` must be a table that has {choice.within[0]!r}")
    else:
        first = column or choice.on
        stored = pa.table({first: _as_column(stored)})
    schema = next(batches := batches_of(stored, [first, *choice.within])).schema
    if isinstance(stored, ARROW_FRAMES):  # It may hold a file's footer, which tells of all columns.
        schema, batches = stored.schema, iter(pa.RecordBatchReader.from_stream(stored))
    return Source("the earlier table", "arrow", schema, batches, [])


def _as_column(values: Any) -> pa.ChunkedArray:
    if is_pandas(values, "Series"):
        values = from_pandas(values)
    # As `unique()` and `to_numpy()` give in pandas.
    is_array = hasattr(values, "tolist") and not isinstance(values, pa.Array | pa.ChunkedArray)
    if is_array or isinstance(values, set | frozenset | list | tuple):
        values = pa.array(list(values), from_pandas=True)
    chunks = [cast_text(chunk, pa.large_binary()) for chunk in as_chunks(values)]
    return pa.chunked_array(chunks, pa.large_binary())
