"""What waits in the temporary folder. Its files have no names, so even a killed run leaves none."""

import io
import os
import tempfile
from collections.abc import Iterator
from threading import Lock
from typing import Any


class ScratchError(OSError):
    """The temporary folder cannot be written to."""


class Scratch(io.FileIO):
    """A temporary file that names its folder when that is full."""

    def __init__(self) -> None:
        with tempfile.TemporaryFile(buffering=0) as file:
            super().__init__(os.dup(file.fileno()), "r+")

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            cause = (
                f"cannot write in the temporary folder {tempfile.gettempdir()}: {error.strerror}"
            )
            raise ScratchError(error.errno, f"{cause}; set TMPDIR to one with room") from None
        return len(whole)


class Buckets:
    """Pieces of bytes on disk, read back by the number that they were added under."""

    def __init__(self) -> None:
        # For each bucket, the offset and the length of each of its pieces.
        self.spans: dict[int, list[tuple[int, int]]] = {}
        self._file: Scratch | None = None
        self._lock = Lock()

    def __del__(self) -> None:
        if self._file:
            self._file.close()

    def add(self, bucket: int, piece: Any) -> None:
        self._file = self._file or Scratch()
        offset = self._file.seek(0, io.SEEK_END)
        self.spans.setdefault(bucket, []).append((offset, self._file.write(piece)))

    def read(self, bucket: int) -> Iterator[bytes]:
        for offset, length in self.spans.get(bucket, ()):
            assert self._file is not None
            with self._lock:
                self._file.seek(offset)
                piece = self._file.read(length)
            yield piece
