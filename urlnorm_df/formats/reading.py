"""Open any source: undo its compression, tell its format, and hand it to that format's reader."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa

from urlnorm_df.formats.delimited import read_text
from urlnorm_df.formats.jsonl import read_jsonl
from urlnorm_df.formats.model import BATCH_ROWS, FormatError, ReadOptions, Source, parse_name
from urlnorm_df.formats.parquet import read_parquet
from urlnorm_df.formats.places import Listing, Place, PlaceLike, find_files
from urlnorm_df.formats.xlsx import read_xlsx

_HEAD_BYTES = 64
_CODEC_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_FORMAT_MAGIC = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrows",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
}


@contextmanager
def open_source(
    source: PlaceLike | Listing,
    options: ReadOptions | None = None,
    *,
    wanted: Sequence[str] = (),
    verbatim: bool = False,
) -> Iterator[Source]:
    """Every file of a source as one table. They must have the same columns, in any order.

    `wanted` holds the column names that the user gave, which help to find a header.
    `verbatim` is that of `open_file`, and holds only for a lone file.
    """
    listing = source if isinstance(source, Listing) else find_files(source)
    places = list(listing.files.values())
    verbatim = verbatim and len(places) == 1
    with open_file(places[0], options, wanted=wanted, verbatim=verbatim) as first:
        if len(places) == 1:
            yield first
            return
        done = 0

        def batches() -> Iterator[pa.RecordBatch]:
            nonlocal done
            yield from first.batches
            notes.extend(note for note in first.notes if note not in notes)
            for place in places[1:]:
                done += 1
                with open_file(place, options, wanted=wanted) as other:
                    yield from _conformed(other, first)
                    notes.extend(f"{other.name}: {n}" for n in other.notes if n not in first.notes)

        notes = list(first.notes)
        yield Source(
            first.name,
            first.format,
            first.schema,
            batches(),
            notes,
            share_read=lambda: done / len(places),
            parquet_options=first.parquet_options,
        )


def _conformed(other: Source, first: Source) -> Iterator[pa.RecordBatch]:
    names = first.schema.names
    if sorted(other.schema.names) != sorted(names):
        odd = sorted(set(names) ^ set(other.schema.names))
        raise FormatError(f"{other.name}: its columns differ from those of {first.name}: {odd}")
    for batch in other.batches:
        ordered = batch if other.schema.names == names else batch.select(names)
        with _blaming(f"{other.name}, whose types differ from those of {first.name}"):
            same = ordered if ordered.schema == first.schema else ordered.cast(first.schema)
        yield same


@contextmanager
def open_file(
    place: Place,
    options: ReadOptions | None = None,
    *,
    wanted: Sequence[str] = (),
    verbatim: bool = False,
) -> Iterator[Source]:
    """One file. With `verbatim`, JSON Lines also yields each line, to be written back as it was."""
    name = "stdin" if place.is_stream else place.name
    with ExitStack() as stack:
        raw = sys.stdin.buffer if place.is_stream else stack.enter_context(_open(place))
        with _blaming(name):
            source = _read(name, place, raw, options or ReadOptions(), wanted, verbatim, stack)
        source.batches = _blamed(name, source.batches)
        yield source


def _open(place: Place) -> Any:
    if place.is_device:
        return Path(place.path).open("rb")
    return place.filesystem.open_input_file(place.path)


def _read(
    name: str,
    place: Place,
    raw: Any,
    options: ReadOptions,
    wanted: Sequence[str],
    verbatim: bool,
    stack: ExitStack,
) -> Source:
    stream = outer = _Peeked(raw)
    codec = next((c for magic, c in _CODEC_MAGIC.items() if stream.head.startswith(magic)), None)
    if codec:
        stream = _Peeked(pa.CompressedInputStream(pa.PythonFile(stream, "r"), codec))
    kind = options.format or _tell_format(stream.head, parse_name(place.path).format)
    size = raw.size() if isinstance(raw, pa.NativeFile) else None

    def seekable() -> Any:
        if size is not None and not codec:
            raw.seek(0)
            return raw
        spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, spool, 1 << 20)
        spool.seek(0)
        return spool

    if kind == "parquet":
        return read_parquet(name, seekable())
    if kind == "xlsx":
        return read_xlsx(name, io.BytesIO(stream.read()), options, wanted)
    if kind == "jsonl":
        return read_jsonl(name, seekable(), options, wanted, verbatim)
    if kind in ("arrow", "arrows"):
        is_file = stream.head.startswith(b"ARROW1")
        source = _read_ipc(name, seekable() if is_file else stream, is_file)
    else:
        source = read_text(name, cast(BinaryIO, stream), kind, options, wanted)
    if size:
        source.share_read = lambda: outer.position / size
    return source


def _tell_format(head: bytes, named: str | None) -> str | None:
    """Magic numbers outrank the name. None is text of some kind."""
    for magic, kind in _FORMAT_MAGIC.items():
        if head.startswith(magic):
            return kind
    text = head.translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")
    return "jsonl" if named in (None, "list") and text.startswith(b'{"') else named


def _read_ipc(name: str, file: Any, is_file: bool) -> Source:
    if is_file:
        reader = pa.ipc.open_file(file)
        stored = map(reader.get_batch, range(reader.num_record_batches))
    else:
        stored = reader = pa.ipc.open_stream(file)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in stored:
            # IPC is mapped, not parsed, and the kernel trusts offsets. Bad UTF-8 is a row's fault.
            for column in batch.columns:
                is_text = column.type in (pa.string(), pa.large_string())
                as_bytes = pa.large_binary() if column.type == pa.large_string() else pa.binary()
                column.validate()
                (column.view(as_bytes) if is_text else column).validate(full=True)
            if len(batch) <= BATCH_ROWS:
                yield batch
            else:
                yield from (batch.slice(i, BATCH_ROWS) for i in range(0, len(batch), BATCH_ROWS))

    return Source(name, "arrow" if is_file else "arrows", reader.schema, batches(), [])


class _Peeked(io.BufferedIOBase):
    """A stream whose first bytes can be seen before it is read, even if it is a pipe."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.position = stream, 0
        self.head: bytes = stream.read(_HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        data = self.head[self.position : self.position + size]
        if len(data) < size:
            data += self._stream.read(size - len(data))
        self.position += len(data)
        return data


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong in reading it."""
    try:
        yield
    except FormatError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise FormatError(f"{name}{joint}{error}") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        # pyarrow reports corrupt data as an OSError too, but one without a number.
        if getattr(error, "errno", None) or "AWS Error" in str(error):
            raise OSError(f"cannot read {name}: {error}") from error
        raise FormatError(f"{name}: cannot be read: {error}") from error


def _blamed(name: str, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with _blaming(name):
        yield from batches
