"""The one column that an analysis reads, from any kind of frame or file."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks
from urlnorm_df.formats import (
    PlaceLike,
    ReadOptions,
    choose_url_column,
    find_files,
    open_file,
)
from urlnorm_df.formats.bases import Base
from urlnorm_df.frames import check_names
from urlnorm_df.polars import require_text

Source: TypeAlias = pl.DataFrame | pl.LazyFrame | pa.Table | str | os.PathLike[str]

BATCH_ROWS = 1 << 17


@dataclass
class UrlColumn:
    """Yields one frame or more of `url` and `rows`, which is 1.

    `url` is Binary, since a value may not be UTF-8. Once a file has been read, `notes` says
    what was detected in it.
    """

    source: Source
    name: str | None
    read: ReadOptions | None
    base: Base
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield _batch(pl.Series(dtype=pl.Binary))
        is_file = isinstance(self.source, str | os.PathLike)
        for urls in _from_arrow(self._from_files() if is_file else self._from_frame()):
            for start in range(0, len(urls), BATCH_ROWS):
                yield _batch(urls.slice(start, BATCH_ROWS))

    def _from_files(self) -> Iterator[pa.Array]:
        """File by file, as `urlnorm keys` does, so their other columns need not agree."""
        wanted = [*([] if self.name is None else [self.name]), *self.base.columns]
        notes: list[str] = []
        for number, place in enumerate(find_files(cast(PlaceLike, self.source)).files.values()):
            with open_file(place, self.read, wanted=wanted) as file:
                base = self.base.bind(file)
                name = (
                    base.choose_column(file)
                    if self.name is None
                    else choose_url_column(file, self.name)
                )
                base.check(file, [name])
                for batch in file.batches:
                    yield base.read(batch, name)
            whose = f"{file.name}: " if number else ""
            notes += [whose + note for note in file.notes if note not in notes]
        self.notes = tuple(notes)

    def _from_frame(self) -> Iterable[pa.Array]:
        frame, name = self.source, "url" if self.name is None else self.name
        if self.read is not None:
            raise TypeError("read options are for files, not for a frame")
        if name == self.base.column:
            raise ValueError(f"{name!r} cannot be its own base")
        return (
            self.base.read(batch, name) for batch in _batches(frame, [name, *self.base.columns])
        )


def _batches(frame: object, names: list[str]) -> Iterable[pa.RecordBatch]:
    """These columns of a frame, a little at a time."""
    if isinstance(frame, pl.DataFrame):
        chosen = frame.select(_as_binary(frame.schema, name) for name in names)
        return (
            batch
            for part in chosen.iter_slices(BATCH_ROWS)
            for batch in part.to_arrow().to_batches()
        )
    if isinstance(frame, pl.LazyFrame):
        return _from_plan(frame.select(_as_binary(frame.collect_schema(), name) for name in names))
    if isinstance(frame, pa.Table):
        for name in names:
            check_names(frame.column_names, name, ())
            as_chunks(frame[name])  # It checks the type, also of a table with no rows.
        batches: list[pa.RecordBatch] = frame.select(names).to_batches()
        return batches
    kind = f"{type(frame).__module__}.{type(frame).__name__}".removeprefix("builtins.")
    raise TypeError(
        f"expected a Polars DataFrame or LazyFrame, a pyarrow Table or a path, not {kind}"
    )


def check_top(top: int) -> None:
    if type(top) is not int:
        raise TypeError(f"top must be a whole number, not {type(top).__name__}")
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}")


def _batch(urls: pl.Series) -> pl.DataFrame:
    ones = pl.repeat(1, len(urls), dtype=pl.Int64, eager=True)
    return pl.DataFrame({"url": urls, "rows": ones})


def _as_binary(schema: pl.Schema, column: str) -> pl.Expr:
    check_names(schema.names(), column, ())
    require_text(column, schema[column])
    urls = pl.nth(schema.names().index(column))
    return (urls if schema[column] == pl.Binary else urls.cast(pl.String)).cast(pl.Binary)


def _from_plan(plan: pl.LazyFrame) -> Iterator[pa.RecordBatch]:
    """Runs the plan once, into a file: not every Polars can hand over its batches."""
    import pyarrow.parquet as pq

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "urls.parquet"
        plan.sink_parquet(path, compression="lz4", statistics=False, engine="streaming")
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(BATCH_ROWS)


def _from_arrow(columns: Iterable[pa.Array | pa.ChunkedArray]) -> Iterator[pl.Series]:
    for column in columns:
        for chunk in as_chunks(column):
            if pa.types.is_dictionary(chunk.type):
                values = chunk.dictionary.cast(pa.large_binary())
                for start in range(0, len(chunk), BATCH_ROWS):
                    yield pl.Series(values.take(chunk.indices.slice(start, BATCH_ROWS)))
            else:
                yield pl.Series(chunk.cast(pa.large_binary()))
