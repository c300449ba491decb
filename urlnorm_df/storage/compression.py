"""Undo the compression that a file's first bytes show, and apply the one that a name asks for."""

import bz2
import io
import lzma
import posixpath
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.scratch import Scratch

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


class Unpacked:
    """What a file holds, under any compression or in a zip archive. `path` is its own name."""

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
        self.path = path

    def seekable(self) -> Any:
        if self.size is not None and self.stream is self.outer:
            self._raw.seek(0)
            return self._raw
        spool = self._stack.enter_context(Scratch())
        shutil.copyfileobj(self.stream, spool, 1 << 20)
        spool.seek(0)
        return spool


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


class _KeptOpen(io.RawIOBase):
    """pyarrow's compressor closes its file, which must stay open until it is published."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._file.write(data)


@contextmanager
def compressed(file: BinaryIO, path: str, kind: str) -> Iterator[BinaryIO]:
    stem, _, codec, _ = parse_name(posixpath.basename(path))
    if codec is None:
        yield file
    elif codec == "gzip":
        import gzip  # pyarrow's gzip is fixed at its slowest level.

        with gzip.GzipFile("", "wb", 4, file, mtime=0) as zipped:
            yield zipped  # type: ignore[misc]
    elif codec == "xz":
        with lzma.open(file, "wb", preset=1) as packed:
            yield packed  # type: ignore[misc]
    elif codec == "zip":
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(f"{stem}.{kind}", "w", force_zip64=True) as member,
        ):
            yield member  # type: ignore[misc]
    else:
        with pa.CompressedOutputStream(pa.PythonFile(_KeptOpen(file), "w"), codec) as stream:
            yield stream
