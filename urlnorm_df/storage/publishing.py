"""Make a file appear whole or not at all: write it under a hidden name, then rename it."""

import io
import os
import posixpath
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from urlnorm_df.errors import OptionError, masked
from urlnorm_df.storage.places import Place

_PARTIAL = re.compile(r"(\.urlnorm-[0-9a-f]{8})-[0-9a-f]{12}\.partial")
# S3 renames by copying, and refuses to copy more than this in one request.
_LARGEST_MOVE = 5 << 30


def refuse_existing(place: Place, overwrite: bool) -> None:
    if place.is_folder():
        raise OptionError(f"the output {place.name} is a folder")
    if not overwrite and place.exists() and not place.is_device:
        raise FileExistsError(f"{masked(place.name)} already exists; --overwrite replaces it")


@contextmanager
def publish(
    place: Place,
    *,
    overwrite: bool,
    hold_stdout: bool = False,
    before: Callable[[Place], None] | None = None,
) -> Iterator[BinaryIO]:
    """A file to write, which takes the place only if the block ends without an error.

    `before` is given the finished file under its hidden name. With `hold_stdout`, stdout too gets
    nothing until the block ends.
    """
    if place.is_stream and hold_stdout:
        with tempfile.TemporaryFile() as spool, publish(place, overwrite=overwrite) as stdout:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, stdout)
        return
    if place.is_stream:
        with _stdout() as stdout:
            yield stdout
        return
    refuse_existing(place, overwrite)
    if place.is_device:
        with Path(place.path).open("ab") as device:
            yield device
        return
    partial = place.parent().child(f"{_partial_prefix(place)}-{os.urandom(6).hex()}.partial")
    try:
        with _create(partial) as file:
            yield file
        refuse_existing(place, overwrite)
        if before:
            before(partial)
        _move(partial, place)
    except BaseException:
        with suppress(OSError):
            partial.filesystem.delete_file(partial.path)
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
