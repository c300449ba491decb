"""Shorten, expand and list clicks from file to file, through the ETL job's readers and writers."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import polars as pl
import pyarrow as pa

from urlnorm_df import formats
from urlnorm_df.errors import OptionError
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions, Source, WriteOptions
from urlnorm_df.formats.columns import with_columns, with_fields
from urlnorm_df.formats.model import VERBATIM
from urlnorm_df.formats.writing import output_format
from urlnorm_df.links.columns import read_strings
from urlnorm_df.links.table import BATCH_ROWS, LinkTable
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.places import PlaceLike, locate
from urlnorm_df.tables import find_files

_MAX_GROUP_BYTES = 128 << 20


@dataclass
class Run:
    """`links` counts the rows that got a code, that were expanded, or that were clicked."""

    rows: int = 0
    links: int = 0
    notes: list[str] = field(default_factory=list)


def shorten_file(
    table: LinkTable,
    source: PlaceLike | Listing,
    destination: PlaceLike,
    *,
    column: str | None = None,
    prefix: str = "",
    strict: bool = False,
    read: ReadOptions | None = None,
    write: WriteOptions | None = None,
) -> Run:
    """Copy the rows and add `code`, and `short_url` too if the table has a base."""
    starts = {f"{prefix}code": ""} | ({f"{prefix}short_url": table.base} if table.base else {})
    run = Run()

    def shorten(urls: pl.Series) -> list[pl.Series]:
        codes = table.shorten(urls, strict=strict)
        run.rows += len(codes)
        run.links += codes.count()
        return [start + codes for start in starts.values()]

    wanted = [column] if column else []
    with _open(table, source, destination, wanted, read, write, run) as opened:
        name = formats.choose_url_column(opened, column)
        schema = _with_new_columns(opened, starts, "give --prefix")
        batches = _rewritten(
            opened, partial(Base().bind(opened).read, name=name), shorten, schema, list(starts)
        )
        formats.write_batches(destination, schema, batches, write, like=opened)
    return run


def expand_file(
    table: LinkTable,
    source: PlaceLike | Listing,
    destination: PlaceLike,
    *,
    column: str | None = None,
    into: str | None = None,
    bare_codes: bool = True,
    read: ReadOptions | None = None,
    write: WriteOptions | None = None,
) -> Run:
    """Copy the rows, with the column expanded where it is, or else `into` a new column."""
    run = Run()

    def expand(given: pl.Series) -> list[pl.Series]:
        targets = table.expand(given, bare_codes=bare_codes)
        run.rows += len(given)
        run.links += int((targets != given).sum())
        return [targets]

    with _open(table, source, destination, [column or "code"], read, write, run) as opened:
        if column is None and len(set(opened.schema.names) - {VERBATIM}) == 1:
            column = opened.schema.names[0]  # Bare codes do not look like URLs.
            if bare_codes and (read is None or read.header is None):
                _refuse_code_as_header(table, opened)
        name = formats.choose_url_column(opened, column)
        schema = (
            _with_new_columns(opened, [into], "give --into another name")
            if into
            else _with_plain_column(opened, name)
        )
        batches = _rewritten(
            opened, partial(formats.column_of, name=name), expand, schema, [into or name]
        )
        formats.write_batches(destination, schema, batches, write, like=opened)
    return run


def write_clicks(
    table: LinkTable, destination: PlaceLike, *, write: WriteOptions | None = None
) -> Run:
    """Write `table.clicks()`. The run's `links` counts those that were clicked."""
    refuse_overwriting([destination], link_tables=[table.path])
    clicks = table.clicks()
    rows = clicks.to_arrow()
    formats.write_batches(destination, rows.schema, rows.to_batches(BATCH_ROWS), write)
    return Run(len(clicks), int((clicks["clicks"] > 0).sum()))


@contextmanager
def _open(
    table: LinkTable,
    source: PlaceLike | Listing,
    destination: PlaceLike,
    wanted: list[str],
    read: ReadOptions | None,
    write: WriteOptions | None,
    run: Run,
) -> Iterator[Source]:
    """The source, if it may be copied to the destination. Its notes go to `run` at the end."""
    listing = source if isinstance(source, Listing) else find_files(source)
    output = locate(destination)
    refuse_overwriting([output], inputs=[listing], link_tables=[table.path])
    verbatim = output_format(output, write or WriteOptions(), "jsonl") == "jsonl"
    with formats.open_source(listing, read, wanted=wanted, verbatim=verbatim) as opened:
        yield opened
        run.notes = opened.notes + list(listing.notes)


def _refuse_code_as_header(table: LinkTable, source: Source) -> None:
    """In a plain list of codes, the first looks just like the name of a column."""
    header = source.schema.names[0]
    is_guessed = source.format in ("csv", "tsv", "list", "xlsx") and header not in ("url", "code")
    if is_guessed and table.expand([header]).to_pylist() != [header]:
        raise OptionError(
            f"{source.name}: {header!r} may be a header or a code; give --header or --no-header"
        )


def _with_new_columns(source: Source, names: Collection[str], advice: str) -> pa.Schema:
    for name in names:
        if name in source.schema.names:
            raise OptionError(f"{source.name} already has a column {name!r}; {advice}")
    return with_fields(source.schema, (pa.field(name, pa.large_string()) for name in names))


def _with_plain_column(source: Source, name: str) -> pa.Schema:
    """The schema with a type for this column that can hold any target."""
    if name not in source.schema.names:
        raise OptionError(f"{source.name}: {name!r} is inside a struct; give --into a new column")
    old = source.schema.field(name)
    kind = old.type.value_type if pa.types.is_dictionary(old.type) else old.type
    new = old.with_type(pa.large_string() if pa.types.is_null(kind) else kind)
    return with_fields(source.schema, [new])


def _rewritten(
    source: Source,
    read: Callable[[pa.RecordBatch], pa.Array],
    make: Callable[[pl.Series], list[pl.Series]],
    schema: pa.Schema,
    names: list[str],
) -> Iterator[pa.RecordBatch]:
    """The rows under `schema`, whose columns `names` are made from what `read` gives."""
    for group in _groups(source.batches):
        given = read_strings(pa.chunked_array(map(read, group)))
        made = dict(zip(names, make(given), strict=True))
        start = 0
        for batch in group:
            columns = {
                name: values.slice(start, len(batch)).to_arrow().cast(schema.field(name).type)
                for name, values in made.items()
            }
            yield with_columns(batch, columns, schema)
            start += len(batch)


def _groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Gather small batches: each transaction rewrites much of the table's indexes."""
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        if group and (rows + len(batch) > BATCH_ROWS or size > _MAX_GROUP_BYTES):
            yield group
            group, rows, size = [], 0, 0
        group.append(batch)
        rows += len(batch)
        size += batch.get_total_buffer_size()
    if group:
        yield group
