"""Read the files of a glob or a folder as one table, which has the columns of the first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import pyarrow as pa

from urlnorm_df.errors import FormatError
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import column_of
from urlnorm_df.formats.model import ReadOptions, Source
from urlnorm_df.formats.provenance import as_entries, fingerprint_of, origins
from urlnorm_df.formats.reading import open_file
from urlnorm_df.formats.retyping import TEXT_TYPES
from urlnorm_df.formats.schema_copies import drop_range_index
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.places import Place, PlaceLike
from urlnorm_df.tables import find_files

# In bytes, with any compression.
_LARGEST_EMPTY = 256


@contextmanager
def open_source(
    source: PlaceLike | Listing,
    options: ReadOptions | None = None,
    *,
    wanted: Sequence[str] = (),
    verbatim: bool = False,
    is_union: bool = False,
) -> Iterator[Source]:
    """Every file of a source as one table. They must have the same columns, in any order.

    `wanted` holds the column names that the user gave, which help to find a header.
    `verbatim` is that of `open_file`, and holds only for a lone file.
    With `is_union` it has every file's columns instead, as text where their types differ.
    """
    listing = source if isinstance(source, Listing) else find_files(source)
    places = list(listing.files.values())
    nulls = dict.fromkeys(name for place in places for name in place.partition)
    places = [replace(place, partition=nulls | place.partition) for place in places]
    if is_union and len(places) > 1 and (union := _union(places, options, wanted)):
        yield union
        return
    verbatim = verbatim and len(places) == 1
    # An empty file, such as a log that was just rotated, may not know its columns.
    while len(places) > 1 and _is_empty(places[0], options):
        del places[0]
    with open_file(places[0], options, wanted=wanted, verbatim=verbatim) as first:
        if len(places) == 1:
            yield first
            return
        done = 0
        drop_range_index(first)

        def batches() -> Iterator[pa.RecordBatch]:
            nonlocal done
            yield from first.batches
            notes.extend(note for note in first.notes if note not in notes)
            for place in places[1:]:
                done += 1
                with open_file(place, options, wanted=wanted) as other:
                    drop_range_index(other)
                    yield from _conformed(other, first) if len(other.peek()) else ()
                    notes.extend(f"{other.name}: {n}" for n in other.notes if n not in first.notes)

        notes = list(first.notes)
        yield replace(
            first,
            schema=_with_shared_origins(first, places[1:], options, wanted, notes),
            batches=batches(),
            notes=notes,
            share_read=lambda: done / len(places),
            footer={},
        )


def _is_empty(place: Place, options: ReadOptions | None) -> bool:
    if place.listed is None or place.listed.size > _LARGEST_EMPTY:
        return False
    with open_file(place, options) as file:
        return not len(file.peek())


def _union(
    places: list[Place], options: ReadOptions | None, wanted: Sequence[str]
) -> Source | None:
    """None if the files agree. Of columns with one name, it takes the first."""
    schemas = []
    for place in places:
        with open_file(place, options, wanted=wanted) as file:
            schemas.append(file.schema if len(file.peek()) else pa.schema([]))
    if all(schema == schemas[0] for schema in schemas):
        return None
    types: dict[str, pa.DataType] = {}
    for field in (field for schema in schemas for field in schema):
        if types.setdefault(field.name, field.type) != field.type:
            types[field.name] = pa.large_string()
    schema = pa.schema(types)

    def column(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
        if field.name not in batch.schema.names:
            return pa.nulls(len(batch), field.type)
        values = column_of(batch, field.name)
        return values if values.type == field.type else as_text(values)

    def batches() -> Iterator[pa.RecordBatch]:
        for place in places:
            with open_file(place, options, wanted=wanted) as file:
                for batch in file.batches:
                    yield pa.record_batch([column(batch, field) for field in schema], schema)

    return Source(places[0].name, "arrow", schema, batches(), [])


def _with_shared_origins(
    first: Source,
    others: list[Place],
    options: ReadOptions | None,
    wanted: Sequence[str],
    notes: list[str],
) -> pa.Schema:
    """The first file's schema, which names a column's profile only if all files agree on it."""
    shared = claimed = origins(first)
    for place in others:
        if shared:
            with open_file(place, options, wanted=wanted) as other:
                shared = {
                    n: o for n, o in shared.items() if fingerprint_of(other, n) == o.fingerprint
                }
    entries = first.schema.metadata or {}
    if mixed := [name for name in claimed if name not in shared]:
        notes.append(f"the files do not name one profile for the keys in {mixed}")
        entries = {key: text for key, text in entries.items() if not key.startswith(b"urlnorm.")}
    return first.schema.with_metadata(entries | as_entries(shared)) if claimed else first.schema


def _conformed(other: Source, first: Source) -> Iterator[pa.RecordBatch]:
    names, theirs = first.schema.names, other.schema.names
    # Columns of one name can be told apart only by their places.
    if sorted(theirs) != sorted(names) or (theirs != names and len(set(names)) < len(names)):
        odd = sorted(set(names) ^ set(theirs)) or theirs
        raise FormatError(f"{other.name}: its columns differ from those of {first.name}: {odd}")
    for batch in other.batches:
        columns = batch.columns if theirs == names else batch.select(names).columns
        for place, (field, column) in enumerate(zip(first.schema, columns, strict=True)):
            if column.null_count and not field.nullable:
                raise FormatError(
                    f"{other.name}: {field.name!r} has nulls, which {first.name} does not allow"
                )
            if column.type != field.type:
                columns[place] = _converted(column, field, other, first.name)
        yield pa.RecordBatch.from_arrays(columns, schema=first.schema)


def _converted(column: pa.Array, field: pa.Field, source: Source, first: str) -> pa.Array:
    """A "safe" cast makes 7 of `007` and drops a struct's fields, so check by casting back."""
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    difference = f"{field.name!r} is {column.type} here but {field.type} in {first}"
    with suppress(pa.ArrowException):
        converted = column.cast(field.type)
        if column.type == field.type or (column.type in TEXT_TYPES and field.type in TEXT_TYPES):
            return converted
        back = converted.cast(column.type)
        # NaN equals nothing, but prints alike.
        if back.equals(column) or repr(back.to_pylist()) == repr(column.to_pylist()):
            if (note := f"{difference}, and was converted") not in source.notes:
                source.notes.append(note)
            return converted
    raise FormatError(f"{source.name}: {difference}, which cannot hold its values")
