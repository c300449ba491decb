"""The column of URLs that an analysis reads, and its labels, from any frame or file."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias, cast

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks, lists
from urlnorm_df.arrow.inputs import holds_text, holds_texts
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions, choose_url_column, column_of, open_file
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import choose_column
from urlnorm_df.frames.kinds import opened
from urlnorm_df.frames.reading import BATCH_ROWS, batches_of
from urlnorm_df.storage.places import PlaceLike
from urlnorm_df.tables import find_files

# A path, or any frame that `opened` takes.
FrameOrPath: TypeAlias = object
# Some URLs, and their labels if any are wanted.
_Rows: TypeAlias = tuple[pa.Array, pa.Array | None]


@dataclass
class UrlColumn:
    """Yields one frame or more of `url`, of `rows`, which is 1, and of `label` if one is named.

    `url` is Binary, since a value may not be UTF-8. Each item of a list is a row. A label of any
    type becomes text. Once a file has been read, `notes` says what was detected in it.
    """

    source: FrameOrPath
    name: str | None
    read: ReadOptions | None
    base: Base
    label: str | None = None
    notes: tuple[str, ...] = ()
    # From 0 to 1, for files.
    share_read: float = 0.0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield _batch(pl.Series(dtype=pl.Binary), None if self.label is None else pa.nulls(0))
        is_file = isinstance(self.source, str | os.PathLike)
        for column, labels in self._from_files() if is_file else self._from_frame():
            urls = lists.items_of(column)
            if labels is not None and lists.is_list(column.type):
                labels = lists.for_items(column, as_text(labels))
            for start in range(0, len(urls), BATCH_ROWS):
                part = pl.concat(_from_arrow([urls.slice(start, BATCH_ROWS)]))
                yield _batch(part, None if labels is None else labels.slice(start, BATCH_ROWS))

    def _from_files(self) -> Iterator[_Rows]:
        """File by file, as `urlnorm keys` does, so their other columns need not agree."""
        wanted = [name for name in (self.name, *self.base.columns, self.label) if name is not None]
        notes: list[str] = []
        files = find_files(cast(PlaceLike, self.source))
        places, read = files.files.values(), self.base.reading(self.read or ReadOptions(), files)
        for number, place in enumerate(places):
            with open_file(place, read, wanted=wanted) as file:
                base = self.base.bind(file)
                label = None if self.label is None else choose_column(file, self.label)
                name = (
                    base.choose_column(file, besides=label)
                    if self.name is None
                    else choose_url_column(file, self.name, or_lists=True)
                )
                base.check(file, [name])
                for batch in file.batches:
                    self.share_read = (number + file.share_read()) / len(places)
                    yield base.read(batch, name), None if label is None else column_of(batch, label)
            whose = f"{file.name}: " if number else ""
            notes += [whose + note for note in file.notes if note not in notes]
        self.notes = tuple(notes)

    def _from_frame(self) -> Iterator[_Rows]:
        frame, name = self.source, "url" if self.name is None else self.name
        if self.read is not None:
            raise TypeError("read options are for files, not for a frame")
        if name == self.base.column:
            raise ValueError(f"{name!r} cannot be its own base")
        texts, labels = [name, *self.base.columns], [] if self.label is None else [self.label]
        batches = batches_of(opened(frame), texts + labels)
        for field in next(batches).select(texts).schema:
            if not (holds_text(field.type) or holds_texts(field.type)):
                raise TypeError(f"expected a column of strings, but {field.name!r} is {field.type}")
        for batch in batches:
            yield self.base.read(batch, name), None if self.label is None else batch[self.label]


def check_count(name: str, value: int) -> None:
    if type(value) is not int:
        raise TypeError(f"{name} must be a whole number, not {type(value).__name__}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")


def check_top(top: int) -> None:
    check_count("top", top)


def _batch(urls: pl.Series, labels: pa.Array | None) -> pl.DataFrame:
    ones = pl.repeat(1, len(urls), dtype=pl.Int64, eager=True)
    batch = pl.DataFrame({"url": urls, "rows": ones})
    if labels is None:
        return batch
    # A blank or a NaN is a missing label, as it is in a CSV file and in pandas.
    kind = getattr(labels.type, "value_type", labels.type)
    missing = ["", "nan"] if pa.types.is_floating(kind) else [""]
    texts = pl.Series(as_text(labels)).str.strip_chars()
    return batch.with_columns(label=pl.when(~texts.is_in(missing)).then(texts))


def _from_arrow(columns: Iterable[pa.Array | pa.ChunkedArray]) -> Iterator[pl.Series]:
    for column in columns:
        for chunk in as_chunks(column):
            if pa.types.is_dictionary(chunk.type):
                values = chunk.dictionary.cast(pa.large_binary())
                for start in range(0, len(chunk), BATCH_ROWS):
                    yield pl.Series(values.take(chunk.indices.slice(start, BATCH_ROWS)))
            else:
                yield pl.Series(chunk.cast(pa.large_binary()))
