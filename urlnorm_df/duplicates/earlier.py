"""The keys that an earlier run stored. They are of use only if the same rules made them."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from urlnorm_df.arrow.inputs import as_chunks, cast_text
from urlnorm_df.duplicates.choice import KEYS, Choice
from urlnorm_df.errors import OptionError
from urlnorm_df.formats import column_of, find_files, open_file
from urlnorm_df.formats.changes import refuse_changed
from urlnorm_df.formats.columns import choose_column
from urlnorm_df.formats.model import BATCH_ROWS
from urlnorm_df.formats.provenance import Entries, Origin, last_run, origins_in
from urlnorm_df.formats.reading import warn_of_guesses, without_encoding_option
from urlnorm_df.frames import check_names, from_pandas, is_pandas
from urlnorm_df.polars import require_text
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place

_URL_KEY = re.compile("https?://|mobileapp:")
_HOST_KEY = re.compile("[^/*]*[.:][^/*]*")


def earlier_keys(stored: Any, column: str | None, choice: Choice) -> pl.LazyFrame:
    """One column, `key`, from files, from any kind of frame, or from a column."""
    name = stored_column(column, choice)
    if isinstance(stored, pl.DataFrame | pl.LazyFrame):
        schema = stored.collect_schema()
        check_names(schema.names(), name, [])
        require_text(name, schema[name])
        return stored.lazy().select(key=pl.nth(schema.names().index(name)).cast(pl.String))
    if paths := _paths_in(stored, choice.on):
        files = (place for path in paths for place in find_files(path).files.values())
        pieces = [keys for place in files for keys in read_keys(place, name, choice)]
    elif isinstance(stored, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        check_names(stored.schema.names, name, [])
        footer = stored.schema.metadata or {}
        check_origin("the earlier table", footer, stored.schema.names, name, choice)
        parts = stored if isinstance(stored, pa.RecordBatchReader) else [stored]
        pieces = [_as_keys(part[name]) for part in parts]
    elif is_pandas(stored):
        check_names(list(stored.columns), name, [])
        pieces = [_as_keys(from_pandas(stored[name]))]
    elif is_pandas(stored, "Series"):
        pieces = [_as_keys(from_pandas(stored))]
    elif isinstance(stored, list | tuple | set | frozenset) or _is_numpy_like(stored):
        pieces = [_as_keys(pa.array(list(stored), pa.large_string(), from_pandas=True))]
    else:
        pieces = [_as_keys(stored)]
    return pl.concat([_as_keys([]), *pieces]).to_frame().lazy()


def stored_column(column: str | None, choice: Choice) -> str:
    """Another key's column would match nothing, without a word."""
    if any(f"_{column}".endswith(f"_{key}") for key in KEYS if key != choice.on):
        raise OptionError(f"the rows are compared on {choice.on!r}, not on keys such as {column!r}")
    return column or choice.on


def _is_numpy_like(values: object) -> bool:
    """As `unique()` and `to_numpy()` give in pandas."""
    return hasattr(values, "tolist") and not isinstance(values, pa.Array | pa.ChunkedArray)


def _paths_in(stored: object, on: str) -> Sequence[str | os.PathLike[str]]:
    """A path, or a list of them, which is told by its holding no key. Empty for anything else."""
    if isinstance(stored, str | os.PathLike):
        return [stored]
    if not isinstance(stored, list | tuple):
        return []
    if not all(isinstance(item, str | os.PathLike) for item in stored):
        return []
    texts = [item for item in stored if isinstance(item, str)]
    if on not in ("url_host", "url_domain"):
        return [] if any(map(_URL_KEY.match, texts)) else stored
    # `seen.csv` could be a host.
    has_host = any(map(_HOST_KEY.fullmatch, texts))
    return [] if has_host and not any(map(os.path.exists, stored)) else stored


def read_keys(place: Place, column: str, choice: Choice) -> Iterator[pl.Series]:
    """The stored keys of one file, a batch at a time."""
    with without_encoding_option(), open_file(place, wanted=[column]) as source:
        try:
            column = choose_column(source, column)
        except OptionError as error:
            hint = "earlier rows need keys: `urlnorm keys` adds them"
            raise OptionError(f"{error} ({hint})") from None
        footer = {**(source.schema.metadata or {}), **source.footer}
        check_origin(source.name, footer, source.schema.names, column, choice)
        batches = source.batches
        is_plain = parse_name(place.path)[1:3] == ("parquet", None) and not place.as_in_table
        if source.format == "parquet" and is_plain:
            batches = _one_column(place, column)
        for batch in batches:
            try:
                yield _as_keys(column_of(batch, column))
            except TypeError as error:
                raise OptionError(f"{source.name}: {column!r} holds no keys: {error}") from None
    warn_of_guesses(source.name, source.notes)


def check_origin(name: str, footer: Entries, names: list[str], column: str, choice: Choice) -> None:
    """Keys with no record of their rules, as in a CSV file, are taken on trust."""
    ours = Origin.of(choice.options.profile)
    told = origins_in(footer, names)
    if told and column not in told and column.endswith(choice.on):
        return
    # A footer that does not tell of this column, perhaps renamed, may still tell of the last run.
    theirs = told.get(column) or last_run(footer)
    if theirs and theirs.fingerprint not in ("", ours.fingerprint):
        raise OptionError(
            f"{name} has keys of the profile {theirs}, but these rows get those of {ours}; "
            f"{theirs.way_back()}, or key it again"
        )


def _one_column(place: Place, column: str) -> Iterator[pa.RecordBatch]:
    """A crawl's other columns may hold whole pages, and Parquet lets them lie."""
    with place.filesystem.open_input_file(place.path) as file:
        reader = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
        yield from reader.iter_batches(BATCH_ROWS, columns=[column])
    refuse_changed(place)


def _as_keys(values: object) -> pl.Series:
    chunks = [cast_text(chunk, pa.large_string()) for chunk in as_chunks(values)]
    return pl.Series("key", pa.chunked_array(chunks, pa.large_string()))
