"""What waits in the temporary folder. Its files have no names, so even a killed run leaves none."""

import io
import os
import tempfile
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
