"""Open one file: undo its compression, tell its format, and hand it to that format's reader."""

import bz2
import io
import lzma
import re
import shutil
import sys
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa

from urlnorm_df.errors import masked
from urlnorm_df.formats.batching import split
from urlnorm_df.formats.changes import watching
from urlnorm_df.formats.decoding import decoded, guesses
from urlnorm_df.formats.delimited import read_text
from urlnorm_df.formats.jsonl import read_jsonl
from urlnorm_df.formats.model import FormatError, ReadOptions, Source, parse_name
from urlnorm_df.formats.parquet import read_parquet
from urlnorm_df.formats.places import Place
from urlnorm_df.formats.xlsx import read_xlsx

_HEAD_BYTES = 512
_STEP = 1 << 16
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": lambda stream: pa.CompressedInputStream(pa.PythonFile(stream, "r"), "gzip"),
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(
        pa.PythonFile(stream, "r"), "zstd"
    ),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": lambda stream: io.BufferedReader(
        _Streams(stream, bz2.BZ2Decompressor)
    ),
    rb"\xfd7zXZ\x00": lambda stream: io.BufferedReader(_Streams(stream, lzma.LZMADecompressor)),
}
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MAGIC = (b"ustar\0", b"ustar  \0")
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_ZIP_LITTER = re.compile(r"/$|^__MACOSX/|(?:^|/)(?:\._|\.DS_Store$)")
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
            file = _Unpacked(raw, place.path, stack)
            source = _read(name, file, options or ReadOptions(), wanted, verbatim)
        source.batches = _blamed(name, source.batches)
        yield watch(place.as_in_table(source) if place.as_in_table else source)


def format_of(place: Place) -> str | None:
    """What a file's first bytes say, or else its name, or the name inside its zip archive."""
    with ExitStack() as stack, _blaming(place.name):
        return _Unpacked(_open(place, stack), place.path, stack).format


def read_whole_text(place: Place, most_mib: int) -> str:
    """A small file that is not a table. It may be compressed."""
    name, notes = "stdin" if place.is_stream else place.name, list[str]()
    with ExitStack() as stack, without_encoding_option(), _blaming(name):
        file, pieces, size = _Unpacked(_open(place, stack), place.path, stack), [], 0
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


class _Unpacked:
    """What a file holds, under any compression or in a zip archive."""

    def __init__(self, raw: Any, path: str, stack: ExitStack) -> None:
        self._raw, self._stack, self.outer = raw, stack, _Peeked(raw)
        self.size = raw.size() if isinstance(raw, pa.NativeFile) else None
        self.stream, named = _decompressed(self.outer), parse_name(path)
        is_zip = self.stream.head.startswith(_ZIP_MAGIC)
        if is_zip and (named.format != "xlsx" or named.codec == "zip"):
            member, inner = _unzipped(self.seekable())
            self.stream, path = _decompressed(_Peeked(stack.enter_context(member))), inner or path
        if self.stream.head.startswith(_TAR_MAGIC, 257):
            raise FormatError("it is a tar archive; unpack it first")
        self.format = _tell_format(self.stream.head, path)

    def seekable(self) -> Any:
        if self.size is not None and self.stream is self.outer:
            self._raw.seek(0)
            return self._raw
        spool = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(self.stream, spool, 1 << 20)
        spool.seek(0)
        return spool


def _read(
    name: str, file: _Unpacked, options: ReadOptions, wanted: Sequence[str], verbatim: bool
) -> Source:
    kind, stream = options.format or file.format, file.stream
    if kind == "parquet":
        return read_parquet(name, file.seekable())
    if kind == "xlsx":
        return read_xlsx(name, io.BytesIO(stream.read()), options, wanted)
    if kind == "jsonl":
        return read_jsonl(name, file.seekable(), options, wanted, verbatim)
    if kind in ("arrow", "arrows"):
        is_file = stream.head.startswith(b"ARROW1")
        source = _read_ipc(name, file.seekable() if is_file else stream, is_file)
    else:
        source = read_text(name, cast(BinaryIO, stream), kind, options, wanted)
    if size := file.size:
        source.share_read = lambda: file.outer.position / size
    return source


def _decompressed(stream: "_Peeked") -> "_Peeked":
    for magic, decompress in _DECOMPRESSORS.items():
        if re.match(magic, stream.head):
            return _Peeked(decompress(stream))
    return stream


def _unzipped(file: Any) -> tuple[Any, str | None]:
    """The one file in an archive, and its name. A workbook is an archive too, and stays whole."""
    archive = zipfile.ZipFile(file)
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        file.seek(0)
        return file, None
    names = [name for name in archive.namelist() if not _ZIP_LITTER.search(name)]
    if len(names) != 1:
        listed = ", ".join(map(repr, names[:20])) + ", …" * (len(names) > 20)
        found = f"{len(names):,} files ({listed}); unpack it first" if names else "no file"
        raise FormatError(f"the zip archive holds {found}")
    try:
        return archive.open(names[0]), names[0]
    except RuntimeError as error:  # It has a password, or a method that Python lacks.
        raise FormatError(f"{error}; unpack it first") from None


def _tell_format(head: bytes, path: str) -> str | None:
    """Magic numbers outrank the name. None is text of some kind."""
    for magic, kind in _FORMAT_MAGIC.items():
        if head.startswith(magic):
            return kind
    # Many a site's "Excel" export is delimited text named .xls.
    named = None if path.lower().endswith(".xls") else parse_name(path).format
    text = head.translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")
    return "jsonl" if named in (None, "list") and text.startswith((b'{"', b'[{"')) else named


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
            yield from split(batch)
        if not is_file and file.read(1):
            raise FormatError("more data follows the end of its Arrow stream")

    return Source(name, "arrow" if is_file else "arrows", reader.schema, batches(), [])


class _Streams(io.RawIOBase):
    """bz2.open and lzma.open end with no word at a later stream that is damaged or padded."""

    def __init__(self, file: Any, new: Callable[[], Any]) -> None:
        self._file, self._new, self._stream = file, new, new()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            data = b""
            if self._stream.eof:
                rest = chain([self._stream.unused_data], iter(lambda: self._file.read(_STEP), b""))
                if not (data := next(filter(None, (part.lstrip(b"\0") for part in rest)), b"")):
                    return 0
                self._stream = self._new()
            elif self._stream.needs_input and not (data := self._file.read(_STEP)):
                raise EOFError("the compressed data is cut short")
            if plain := self._stream.decompress(data, len(buffer)):
                buffer[: len(plain)] = plain
                return len(plain)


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
    except (pa.ArrowException, OSError, *_BROKEN) as error:
        # pyarrow reports corrupt data as an OSError too, but one without a number.
        if getattr(error, "errno", None) or "AWS Error" in str(error):
            raise OSError(masked(f"cannot read {name}: {error}")) from error
        raise FormatError(f"{name}: cannot be read: {error}") from error


def _blamed(name: str, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with _blaming(name):
        yield from batches
