"""Fail when an input is cut short or replaced during a run, rather than copy a part of it.

A local file may grow, as a log does. It is then the same file, and its earlier bytes are unchanged.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place, Stat

_SAMPLE_BYTES = 1 << 12
# A store gives an object's time in milliseconds when it lists it, and otherwise in seconds.
_STORE_TICK_NS = 10**9


def _changed(place: Place) -> FormatError:
    return FormatError(
        f"{place.name} changed during the run: it was cut short, replaced or removed"
    )


def refuse_changed(place: Place) -> Stat | None:
    """How the file is now, if that is how it was listed, or only longer."""
    before, now = place.listed, place.stat()
    if before is not None and not (now and _is_same(before, now)):
        raise _changed(place)
    return now


@contextmanager
def watching(place: Place) -> Iterator[Callable[[], bool]]:
    """Around the reading of a file. Gives what checks it at the end, and tells if it has grown."""
    if (start := refuse_changed(place)) is None:
        yield lambda: False
        return
    opened, mark = replace(place, listed=start), _mark(place, start.size)

    def has_grown() -> bool:
        now = refuse_changed(opened)
        if _mark(place, start.size) != mark:
            raise _changed(place)
        return now is not None and now.size > start.size

    try:
        yield has_grown
    except FormatError:
        has_grown()  # A change is the cause of whatever the reader tripped on.
        raise


def _is_same(before: Stat, now: Stat) -> bool:
    if before.inode is None:
        return now.size == before.size and abs(now.mtime_ns - before.mtime_ns) <= _STORE_TICK_NS
    return now == before or (now.inode == before.inode and now.size > before.size)


def _mark(place: Place, size: int) -> object:
    """What a rewrite changes, even within one tick of the clock: an ETag, or else both ends."""
    with place.filesystem.open_input_file(place.path) as file:
        if etag := file.metadata().get("ETag"):
            return etag
        length = min(size, _SAMPLE_BYTES)
        return [zlib.crc32(file.read_at(length, start)) for start in (0, size - length)]
