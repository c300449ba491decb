"""What readers and writers share: their options, and an open source."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa

from urlnorm_df.errors import OptionError, suggest

WRITE_FORMATS = ("parquet", "csv", "tsv", "jsonl", "arrow", "arrows")
READ_FORMATS = (*WRITE_FORMATS, "list", "xlsx", "log")
BATCH_ROWS = 1 << 17
# The column that holds each line of JSON as it was written. Its metadata names the fields to set.
VERBATIM = "\0line"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read. Whatever is None is detected; `skip_lines` counts those above the table."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    quotes: bool | None = None
    sheet: str | None = None
    allow_broken_bytes: bool = False

    def __post_init__(self) -> None:
        _check_format(self.format, READ_FORMATS)
        if self.delimiter is not None and not _can_delimit(self.delimiter):
            raise OptionError(f"the delimiter must be one ASCII character, not {self.delimiter!r}")
        if self.skip_lines is not None and self.skip_lines < 0:
            raise OptionError(f"cannot skip {self.skip_lines} lines")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise OptionError(f"unknown encoding {self.encoding!r}") from None

    def settings(self) -> dict[str, object]:
        """For the stamp of a receipt. An option that only lets a run go on changes no output."""
        settings = asdict(self) | {"quotes": self.quotes is not False}
        del settings["allow_broken_bytes"]
        return settings


@dataclass(frozen=True, kw_only=True)
class WriteOptions:
    """How to write. `format` follows the name if None; `excel` writes CSV for a spreadsheet."""

    format: str | None = None
    excel: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        _check_format(self.format, WRITE_FORMATS)


@dataclass
class Source:
    """An open table. `batches` can be read once, and `notes` may grow until they all are."""

    name: str
    format: str
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    notes: list[str]
    # How much of the input has been read, from 0 to 1.
    share_read: Callable[[], float] = lambda: 0.0
    # The columns that the names of the file's folders give.
    in_path: list[str] = field(default_factory=list)
    # Whether a U+FFFD in its text may stand for bytes that did not decode.
    may_be_broken: bool = False
    # For a Parquet copy: ParquetWriter's options, what each column is said to be, and the footer.
    parquet_options: dict[str, Any] = field(default_factory=dict)
    parquet_types: dict[str, str] = field(default_factory=dict)
    parquet_order: list[str] = field(default_factory=list)
    footer: dict[bytes, bytes] = field(default_factory=dict)
    too_wide_for_parquet: bool = False

    def peek(self) -> pa.RecordBatch:
        """The first batch with rows, or an empty one. It stays in `batches`."""
        for batch in self.batches:
            if len(batch):
                self.batches = chain([batch], self.batches)
                return batch
        return empty_batch(self.schema)


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def _can_delimit(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n\0'


def _check_format(name: str | None, known: tuple[str, ...]) -> None:
    if name is not None and name not in known:
        raise OptionError(f"unknown format {name!r}; {suggest(name, known)}")
