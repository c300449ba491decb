"""What readers and writers share: options, errors, an open source, and what file names mean."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from urlnorm_df.errors import MaskedError, suggest

WRITE_FORMATS = ("parquet", "csv", "tsv", "jsonl", "arrow", "arrows")
READ_FORMATS = (*WRITE_FORMATS, "list", "xlsx")
BATCH_ROWS = 1 << 17
# The column that holds each line of JSON as it was written. Its metadata names the fields to set.
VERBATIM = "\0line"

_FORMAT_SUFFIXES = {
    **{f".{name}": name for name in WRITE_FORMATS},
    **dict.fromkeys([".pq", ".parq"], "parquet"),
    **dict.fromkeys([".ipc", ".feather"], "arrow"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".ndjson", ".json"], "jsonl"),
    ".tab": "tsv",
    ".txt": "list",
}
_CODEC_SUFFIXES = {
    **{f".{name}": name for name in ("gzip", "zstd", "bz2", "xz", "zip")},
    ".gz": "gzip",
    ".zst": "zstd",
}


class FormatError(MaskedError):
    """A file is broken or ambiguous. The message names the file, the line if any, and the cause."""


class OptionError(MaskedError):
    """An option is wrong, or one is needed. The message says which."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read. Whatever is None is detected; `skip_lines` counts those above the table."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    quotes: bool = True
    sheet: str | None = None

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


class FileName(NamedTuple):
    stem: str
    format: str | None
    codec: str | None
    codec_suffix: str


def parse_name(name: str) -> FileName:
    """What the end of a name says.

    >>> parse_name("day=01/log.CSV.gz")
    FileName(stem='day=01/log', format='csv', codec='gzip', codec_suffix='.gz')
    """
    last = PurePosixPath(name).suffix
    codec = _CODEC_SUFFIXES.get(last.lower())
    codec_suffix = last if codec else ""
    name = name.removesuffix(codec_suffix)
    suffix = PurePosixPath(name).suffix
    kind = _FORMAT_SUFFIXES.get(suffix.lower())
    return FileName(name.removesuffix(suffix) if kind else name, kind, codec, codec_suffix)


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _can_delimit(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n\0'


def _check_format(name: str | None, known: tuple[str, ...]) -> None:
    if name is not None and name not in known:
        raise OptionError(f"unknown format {name!r}; {suggest(name, known)}")
