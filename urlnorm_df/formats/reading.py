"""Open one file: undo its compression, tell its format, and hand it to that format's reader."""

import io
import lzma
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa

from urlnorm_df.errors import FormatError, masked
from urlnorm_df.formats.changes import watching
from urlnorm_df.formats.decoding import decoded, guesses
from urlnorm_df.formats.delimited.reading import read_text
from urlnorm_df.formats.ipc import read_ipc
from urlnorm_df.formats.json.reading import read_jsonl
from urlnorm_df.formats.model import ReadOptions, Source
from urlnorm_df.formats.parquet import read_parquet
from urlnorm_df.formats.xlsx import read_xlsx
from urlnorm_df.storage.compression import Unpacked
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place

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
    name = "stdin" if place.is_stream else place.name
    with ExitStack() as stack:
        watch = stack.enter_context(watching(place))
        raw = _open(place, stack)
        with _blaming(name):
            file = Unpacked(raw, place.path, stack)
            source = _read(name, file, options or ReadOptions(), wanted, verbatim)
        source.batches = _blamed(name, source.batches)
        yield watch(place.as_in_table(source) if place.as_in_table else source)


def format_of(place: Place) -> str | None:
    """What a file's first bytes say, or else its name, or the name inside its zip archive."""
    with ExitStack() as stack, _blaming(place.name):
        return _tell_format(Unpacked(_open(place, stack), place.path, stack))


def read_whole_text(place: Place, most_mib: int) -> str:
    """A small file that is not a table. It may be compressed."""
    name, notes = "stdin" if place.is_stream else place.name, list[str]()
    with ExitStack() as stack, without_encoding_option(), _blaming(name):
        file, pieces, size = Unpacked(_open(place, stack), place.path, stack), [], 0
        for piece in decoded(cast(BinaryIO, file.stream), None, notes):
            pieces.append(piece)
            if (size := size + len(piece)) > most_mib << 20:
                raise FormatError(f"larger than {most_mib} MiB")
    warn_of_guesses(name, notes)
    return "".join(pieces)


@contextmanager
def without_encoding_option() -> Iterator[None]:
    """Around the reading of a list, to which `--encoding` does not apply."""
    try:
        yield
    except FormatError as error:
        raise FormatError(_for_a_list(str(error))) from None


def warn_of_guesses(name: str, notes: list[str]) -> None:
    for note in guesses(notes):
        warnings.warn(f"{masked(name)}: {_for_a_list(note)}", UnicodeWarning, stacklevel=2)


def _for_a_list(advice: str) -> str:
    return re.sub("(?:give|name one with) --encoding", "save the list as UTF-8", advice)


def _open(place: Place, stack: ExitStack) -> Any:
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
    if kind == "jsonl":
        return read_jsonl(name, file.seekable(), options, wanted, verbatim)
    if kind in ("arrow", "arrows"):
        is_file = stream.head.startswith(b"ARROW1")
        source = read_ipc(name, file.seekable() if is_file else stream, is_file)
    else:
        source = read_text(name, cast(BinaryIO, stream), kind, options, wanted)
    if size := file.size:
        source.share_read = lambda: file.outer.position / size
    return source


def _tell_format(file: Unpacked) -> str | None:
    head, path = file.stream.head, file.path
    """Magic numbers outrank the name. None is text of some kind."""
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
    except (pa.ArrowException, OSError, *_BROKEN) as error:
        # pyarrow reports corrupt data as an OSError too, but one without a number.
        if getattr(error, "errno", None) or "AWS Error" in str(error):
            raise OSError(masked(f"cannot read {name}: {error}")) from error
        raise FormatError(f"{name}: cannot be read: {error}") from error


def _blamed(name: str, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with _blaming(name):
        yield from batches
