"""Open one file: undo its compression, tell its format, and hand it to that format's reader."""

import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa

from urlnorm_df.errors import FormatError, masked
from urlnorm_df.formats import batching
from urlnorm_df.formats.as_text import text_scalar
from urlnorm_df.formats.decoding import decoded, whole_lines
from urlnorm_df.formats.delimited.reading import read_text
from urlnorm_df.formats.ipc import read_ipc
from urlnorm_df.formats.json.reading import read_jsonl
from urlnorm_df.formats.logs import is_log, read_log
from urlnorm_df.formats.model import BATCH_ROWS, ReadOptions, Source
from urlnorm_df.formats.parquet import read_parquet
from urlnorm_df.formats.xlsx import read_xlsx
from urlnorm_df.storage.changes import watching
from urlnorm_df.storage.compression import Unpacked
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place, TableRows
from urlnorm_df.storage.scratch import ScratchError
from urlnorm_df.tables.common import blaming_library

_BROKEN = EOFError, UnicodeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error
_FORMAT_MAGIC = {
    b"PAR1\x15": "parquet",
    b"PARE\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrows",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
}


@contextmanager
def open_file(
    place: Place,
    options: ReadOptions | None = None,
    *,
    wanted: Sequence[str] = (),
    verbatim: bool = False,
) -> Iterator[Source]:
    """One file. With `verbatim`, JSON Lines also yields each line, to be written back as it was."""
    name = _shown(place)
    with ExitStack() as stack:
        has_grown = stack.enter_context(watching(place))
        if place.rows:
            source = _read_table(name, place.rows)
            source.in_path = [n for n in place.rows.partition_columns if n in place.partition]
        else:
            raw, wanted = _open(place, stack), [n for n in wanted if n not in place.partition]
            with _blaming(name):
                file = Unpacked(raw, place.path, stack)
                source = _read(name, file, options or ReadOptions(), wanted, verbatim)
            source.batches = _watched(name, source.batches, has_grown, source.notes)
        _add_partition(source, place.partition)
        yield source


def format_of(place: Place) -> str | None:
    """What a file's first bytes say, or else its name, or the name inside its zip archive."""
    with ExitStack() as stack, _blaming(place.name):
        return _tell_format(Unpacked(_open(place, stack), place.path, stack))


def read_whole_text(place: Place, most_mib: int) -> str:
    """A small file that is not a table. It may be compressed."""
    with ExitStack() as stack, _blaming(_shown(place)):
        file, pieces, size = Unpacked(_open(place, stack), place.path, stack), [], 0
        for piece in decoded(cast(BinaryIO, file.stream), ReadOptions()):
            pieces.append(piece)
            if (size := size + len(piece)) > most_mib << 20:
                raise FormatError(f"larger than {most_mib} MiB")
    return "".join(pieces)


def _shown(place: Place) -> str:
    return "stdin" if place.is_stream else place.name


def _open(place: Place, stack: ExitStack) -> Any:
    if place.copy:
        place.copy.seek(0)
        return place.copy
    if place.is_stream:
        return sys.stdin.buffer
    if place.is_device:
        return stack.enter_context(Path(place.path).open("rb"))
    return stack.enter_context(place.filesystem.open_input_file(place.path))


def _read(
    name: str, file: Unpacked, options: ReadOptions, wanted: Sequence[str], verbatim: bool
) -> Source:
    kind, stream = options.format or _tell_format(file), file.stream
    if kind == "parquet":
        return read_parquet(name, file.seekable())
    if kind == "xlsx":
        return read_xlsx(name, io.BytesIO(stream.read()), options, wanted)
    if kind in ("arrow", "arrows"):
        is_file = stream.head.startswith(b"ARROW1")
        source = read_ipc(name, file.seekable() if is_file else stream, is_file)
    else:
        if kind == "jsonl":
            source = read_jsonl(name, file.seekable(), options, wanted, verbatim)
        else:
            source = _read_lines(name, cast(BinaryIO, stream), kind, options, wanted)
        source.may_be_broken = options.allow_broken_bytes
    if (size := file.size) and kind != "jsonl":
        source.share_read = lambda: file.outer.position / size
    return source


def _read_lines(
    name: str, stream: BinaryIO, kind: str | None, options: ReadOptions, wanted: Sequence[str]
) -> Source:
    rest = whole_lines(decoded(stream, options))
    head = next(rest, "")
    blocks = chain(filter(None, [head]), rest)
    is_told = options.format or options.delimiter
    if kind == "log" or (not is_told and is_log(head, kind in ("csv", "tsv"))):
        return read_log(name, head, blocks, options.skip_lines or 0)
    return read_text(name, blocks, kind, options, wanted)


def _read_table(name: str, rows: TableRows) -> Source:
    def batches() -> Iterator[pa.RecordBatch]:
        with blaming_library(f"{name}: cannot be read"):
            for batch in batching.joined(rows.read(), BATCH_ROWS):
                yield from batching.split(batch)

    return Source(name, "parquet", rows.schema, batches(), [])


def _add_partition(source: Source, partition: dict[str, str | None]) -> None:
    """As text, so that `month=01` stays `01`. A column that the file has counts instead."""
    values = {name: text for name, text in partition.items() if name not in source.schema.names}
    if not values:
        return
    fields = [*source.schema, *batching.text_schema(values)]
    schema = source.schema = pa.schema(fields, source.schema.metadata)
    null = pa.nulls(1, pa.large_string())[0]
    scalars = [null if text is None else text_scalar(text) for text in values.values()]
    source.in_path += values
    source.batches = (
        pa.RecordBatch.from_arrays(
            [*batch.columns, *(pa.repeat(value, len(batch)) for value in scalars)], schema=schema
        )
        for batch in source.batches
    )


def _tell_format(file: Unpacked) -> str | None:
    """Magic numbers outrank the name. None is text of some kind."""
    head, path = file.stream.head, file.path
    for magic, kind in _FORMAT_MAGIC.items():
        if head.startswith(magic):
            return kind
    # Many a site's "Excel" export is delimited text named .xls.
    named = None if path.lower().endswith(".xls") else parse_name(path).format
    text = head.translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")
    return "jsonl" if named in (None, "list") and text.startswith((b'{"', b'[{"')) else named


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong in reading it."""
    try:
        yield
    except FormatError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise FormatError(f"{name}{joint}{error}") from None
    except ScratchError:
        raise
    except (pa.ArrowException, OSError, *_BROKEN) as error:
        # pyarrow reports corrupt data as an OSError too, but one without a number.
        if getattr(error, "errno", None) or "AWS Error" in str(error):
            raise OSError(masked(f"cannot read {name}: {error}")) from error
        raise FormatError(f"{name}: cannot be read: {error}") from error


def _watched(
    name: str, batches: Iterator[pa.RecordBatch], has_grown: Callable[[], bool], notes: list[str]
) -> Iterator[pa.RecordBatch]:
    with _blaming(name):
        yield from batches
    if has_grown():
        notes.append("it grew while it was read, and its last rows may be left out")
