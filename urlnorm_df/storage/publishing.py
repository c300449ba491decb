"""Make a file appear whole or not at all: write it under a hidden name, then rename it."""

import io
import os
import posixpath
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from urlnorm_df.errors import OptionError, masked
from urlnorm_df.storage.places import Place
from urlnorm_df.storage.scratch import Scratch, ScratchError

_PARTIAL = re.compile(r"(\.urlnorm-[0-9a-f]{8})-[0-9a-f]{12}\.partial")
# S3 renames by copying, and refuses to copy more than this in one request.
_LARGEST_MOVE = 5 << 30


def refuse_existing(place: Place, overwrite: bool) -> None:
    if place.is_folder():
        raise OptionError(f"the output {place.name} is a folder")
    if not overwrite and place.exists() and not place.is_device:
        raise FileExistsError(f"{masked(place.name)} already exists; --overwrite replaces it")


class Draft(NamedTuple):
    """A whole file that still has its hidden name."""

    place: Place
    hidden: Place
    overwrite: bool

    def publish(self) -> None:
        refuse_existing(self.place, self.overwrite)
        with _naming(self.place):
            _move(self.hidden, self.place)

    def discard(self) -> None:
        with suppress(OSError):
            self.hidden.filesystem.delete_file(self.hidden.path)


@contextmanager
def publish(
    place: Place,
    *,
    overwrite: bool,
    hold_stdout: bool = False,
    when_whole: Callable[[Draft], None] = Draft.publish,
) -> Iterator[BinaryIO]:
    """A file to write, which takes the place only if the block ends without an error.

    With `hold_stdout`, stdout too gets nothing until the block ends.
    """
    if place.is_stream and hold_stdout:
        with Scratch() as spool, publish(place, overwrite=overwrite) as stdout:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, stdout)
        return
    if not place.is_file:
        with _naming(place), _stdout() if place.is_stream else Path(place.path).open("ab") as file:
            yield file
        return
    refuse_existing(place, overwrite)
    hidden = place.parent().child(f"{_partial_prefix(place)}-{os.urandom(6).hex()}.partial")
    draft = Draft(place, hidden, overwrite)
    try:
        with _naming(place), _create(hidden) as file:
            yield file
        when_whole(draft)
    except BaseException:
        draft.discard()
        raise


def clear_partials(outputs: Iterable[Place]) -> None:
    """Delete what killed runs left beside these outputs."""
    folders: dict[str, tuple[Place, set[str]]] = {}
    for output in outputs:
        folder = output.parent()
        folders.setdefault(folder.path, (folder, set()))[1].add(_partial_prefix(output))
    for folder, prefixes in folders.values():
        for info in folder.contents().values():
            found = _PARTIAL.fullmatch(info.base_name)
            if found and found[1] in prefixes:
                folder.filesystem.delete_file(info.path)


@contextmanager
def _naming(place: Place) -> Iterator[None]:
    """The system's errors name the hidden file, or none: name the output."""
    try:
        yield
    except OSError as error:
        if not error.errno or isinstance(error, BrokenPipeError | ScratchError):
            raise
        name, cause = "stdout" if place.is_stream else place.name, os.strerror(error.errno)
        raise OSError(error.errno, f"cannot write {name}: {cause}") from error


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    sys.stdout.flush()
    if isinstance(sys.stdout.buffer, io.FileIO | io.BufferedWriter):
        # A buffer of our own: under `python -u` there is none, and a write may take only a part.
        with open(sys.stdout.fileno(), "wb", closefd=False) as buffered:
            yield buffered
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _partial_prefix(place: Place) -> str:
    # A checksum, since the name itself may leave no room for more.
    return f".urlnorm-{zlib.crc32(os.fsencode(posixpath.basename(place.path))):08x}"


@contextmanager
def _create(place: Place) -> Iterator[BinaryIO]:
    if not place.is_local:
        if place.filesystem.type_name not in ("s3", "gcs"):  # These have no real folders.
            place.filesystem.create_dir(place.parent().path)
        with place.filesystem.open_output_stream(place.path, compression=None) as stream:
            yield stream
        return
    path = Path(place.path)
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb", buffering=1 << 20) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())  # Or a power cut could leave the name without the data.


def _move(partial: Place, place: Place) -> None:
    store = place.filesystem
    if place.is_local:
        with suppress(FileNotFoundError):
            shutil.copymode(place.path, partial.path)
        Path(partial.path).replace(place.path)
    elif store.type_name != "s3" or partial.info().size < _LARGEST_MOVE:
        try:
            store.move(partial.path, place.path)
        except NotImplementedError:  # As on Azure, without a hierarchical namespace.
            store.copy_file(partial.path, place.path)
            store.delete_file(partial.path)
    else:
        try:
            with store.open_input_file(partial.path) as whole, _create(place) as copy:
                shutil.copyfileobj(whole, copy, 1 << 24)
        except BaseException:
            store.delete_file(place.path)  # pyarrow commits an upload even when it is cut short.
            raise
        store.delete_file(partial.path)
