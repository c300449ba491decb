"""Cut a column into pieces, key them on several threads, and put the results back in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from threading import Event
from typing import TypeVar

import pyarrow as pa

from urlnorm_df import kernel
from urlnorm_df.arrow.options import Options
from urlnorm_df.errors import InvalidURLError, redact
from urlnorm_df.kernel.common import Keyed, Refusal
from urlnorm_df.rules import rules_of

T = TypeVar("T")
Check = Callable[[], None]

# Fewer rows than this do not repay a thread.
MIN_PIECE_ROWS = 1 << 14
# More rows than this leave the processor's cache before they are laid out as large strings.
MAX_PIECE_ROWS = 1 << 16


def key_columns(
    chunks: Sequence[pa.Array], options: Options, *, views: bool = False
) -> list[pa.ChunkedArray]:
    """A column for each key. With `views` they may be string views, which only Polars wants."""
    parts: list[list[pa.Array]] = [[] for _ in options.keys]
    rows = 0
    for keyed in _key_chunks([chunk for chunk in chunks if len(chunk)], options, views):
        if options.strict and (refusal := keyed.first_refusal):
            raise InvalidURLError(redact(refusal.value), refusal.reason, rows + refusal.row)
        for part, column in zip(parts, keyed.columns, strict=True):
            part.append(column)
        rows += len(keyed.columns[0])
    return [pa.chunked_array(part, None if part else pa.large_string()) for part in parts]


def _key_chunks(chunks: list[pa.Array], options: Options, views: bool) -> Iterable[Keyed]:
    if not chunks:
        return []
    if pa.types.is_null(chunks[0].type):
        nulls = pa.nulls(sum(map(len, chunks)), pa.large_string())
        return [Keyed([nulls] * len(options.keys), None, 0)]
    if pa.types.is_dictionary(chunks[0].type):
        return _key_dictionaries(chunks, options)

    rows = sum(map(len, chunks))
    threads = min(options.threads or pa.cpu_count(), max(rows // MIN_PIECE_ROWS, 1))
    # A multiple of `threads` pieces of one size, so that no thread is left to finish alone.
    piece_count = threads * -(-rows // (threads * MAX_PIECE_ROWS))
    size = -(-rows // piece_count)
    pieces = (
        chunk if len(chunk) <= size else chunk.slice(start, size)
        for chunk in chunks
        for start in range(0, len(chunk), size)
    )
    key = partial(kernel.key_array, keys=options.keys, rules=rules_of(options.profile), views=views)
    return map(key, pieces) if threads == 1 else map_in_threads(key, pieces, threads)


def map_in_threads(work: Callable[..., T], pieces: Iterable[pa.Array], threads: int) -> Iterator[T]:
    """Yield `work(piece, check=...)` in order. When the caller stops, so do the threads."""
    from concurrent.futures import CancelledError, ThreadPoolExecutor

    stopped = Event()

    def check() -> None:
        if stopped.is_set():
            raise CancelledError

    # A pool for each call costs little beside a large column, and is safe across a fork.
    pool = ThreadPoolExecutor(threads, thread_name_prefix="urlnorm")
    try:
        yield from pool.map(partial(work, check=check), pieces)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def _key_dictionaries(chunks: list[pa.Array], options: Options) -> Iterator[Keyed]:
    """Key each dictionary once, however many chunks and rows use it."""
    keys = tuple(dict.fromkeys([*options.keys, *["url_error"] * options.strict]))
    lenient = options._replace(keys=keys, strict=False)
    for _, group in groupby(chunks, key=lambda chunk: _identity(chunk.dictionary)):
        sharing = list(group)
        dictionary = sharing[0].dictionary
        keyed = [column.combine_chunks() for column in key_columns([dictionary], lenient)]
        for chunk in sharing:
            columns = {
                key: column.take(chunk.indices) for key, column in zip(keys, keyed, strict=True)
            }
            refusal = _first_refusal(chunk, columns["url_error"]) if options.strict else None
            yield Keyed([columns[key] for key in options.keys], refusal, 0)


def _identity(array: pa.Array) -> tuple[object, ...]:
    return array.offset, len(array), *(buffer and buffer.address for buffer in array.buffers())


def _first_refusal(chunk: pa.DictionaryArray, errors: pa.Array) -> Refusal | None:
    if errors.null_count == len(errors):
        return None
    row = errors.is_valid().index(True).as_py()
    value = chunk.dictionary[chunk.indices[row].as_py()].as_buffer().to_pybytes()
    return Refusal(row, value, errors[row].as_py())
