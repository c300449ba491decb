"""Cut a column into pieces, key them on several threads, and put the results back in order."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from threading import Event
from typing import TypeVar

import pyarrow as pa

from urlnorm_df import kernel
from urlnorm_df.arrow import lists
from urlnorm_df.arrow.options import Options
from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import InvalidURLError, in_table, redact
from urlnorm_df.kernel.layouts import LAYOUTS
from urlnorm_df.kernel.tasks import MadeColumns, Refusal, Task

T = TypeVar("T")

# Fewer rows than this do not repay a thread.
MIN_PIECE_ROWS = 1 << 14
# More rows than this leave the processor's cache before they are laid out as large strings.
MAX_PIECE_ROWS = 1 << 16
# Views are written once, so their pieces need only be small enough to share out.
MAX_VIEW_ROWS = 1 << 20

_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.1


def key_columns(chunks: Sequence[pa.Array], options: Options) -> list[pa.ChunkedArray]:
    """A column for each key."""
    return run_task(chunks, options.task(), options.threads)


def key_arrays(chunks: Sequence[pa.Array], options: Options) -> list[pa.Array]:
    """The same, each in one piece. Engines make many small calls, so those skip the planning."""
    is_small = len(chunks) == 1 and 0 < len(chunks[0]) < MIN_PIECE_ROWS
    if is_small and chunks[0].type.id in LAYOUTS and not options.strict:
        return kernel.run(chunks[0], options.task()).columns
    return list(map(in_one_piece, key_columns(chunks, options)))


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` alone would copy a column that is already one array."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def run_task(
    chunks: Sequence[pa.Array], task: Task, threads: int | None, *, views: bool = False
) -> list[pa.ChunkedArray]:
    """With `views` the columns may be string views, which only Polars wants."""
    if chunks and lists.is_list(chunks[0].type):
        return _run_on_lists(chunks, task, threads)
    pieces, rows = [], 0
    # Closed here, so that an error stops the threads at once. Left to the garbage collector, they
    # could be joined from inside a thread that is starting, which hangs.
    with closing(_results(chunks, task, threads, views)) as results:
        for result in results:
            if refusal := result.first_refusal:
                raise InvalidURLError(redact(refusal.value()), refusal.reason, rows + refusal.row)
            pieces.append(result.columns)
            rows += len(result.columns[0])
    return [pa.chunked_array(column) for column in zip(*pieces, strict=True)]


def _run_on_lists(
    chunks: Sequence[pa.Array], task: Task, threads: int | None
) -> list[pa.ChunkedArray]:
    pieces, rows = [], 0
    for chunk in chunks:
        try:
            made = run_task([lists.items_of(chunk)], task, threads)
        except InvalidURLError as error:
            raise in_table(of_row(error, chunk), rows) from None
        pieces.append([lists.like(chunk, in_one_piece(column)) for column in made])
        rows += len(chunk)
    return [pa.chunked_array(column) for column in zip(*pieces, strict=True)]


def of_row(error: InvalidURLError, column: pa.Array) -> InvalidURLError:
    """The error of one of a column's items, with the row that holds it."""
    if not lists.is_list(column.type):
        return error
    row = lists.rows_of_items(column)[error.row].as_py()
    return InvalidURLError(error.value, error.reason, row)


def _results(
    chunks: Sequence[pa.Array], task: Task, threads: int | None, views: bool
) -> Generator[MadeColumns, None, None]:
    chunks = [chunk for chunk in chunks if len(chunk)]
    if not chunks or pa.types.is_null(chunks[0].type):
        rows = sum(map(len, chunks))
        yield MadeColumns([pa.nulls(rows, column.type) for column in task.columns], None, 0)
    elif pa.types.is_dictionary(chunks[0].type):
        yield from _run_on_dictionaries(chunks, task, threads)
    else:
        yield from _run_on_pieces(chunks, task, threads, views)


def _run_on_pieces(
    chunks: list[pa.Array], task: Task, threads: int | None, views: bool
) -> Iterable[MadeColumns]:
    rows = sum(map(len, chunks))
    threads = min(threads or pa.cpu_count(), max(rows // MIN_PIECE_ROWS, 1))
    most_rows = MAX_VIEW_ROWS if views else MAX_PIECE_ROWS
    # A multiple of `threads` pieces of one size, so that no thread is left to finish alone.
    size = -(-rows // (threads * -(-rows // (threads * most_rows))))
    pieces = (
        chunk if len(chunk) <= size else chunk.slice(start, size)
        for chunk in chunks
        for start in range(0, len(chunk), size)
    )
    work = partial(kernel.run, task=task, views=views)
    return map(work, pieces) if threads == 1 else _map_in_threads(work, pieces, threads)


def _map_in_threads(
    work: Callable[..., T], pieces: Iterable[pa.Array], threads: int
) -> Iterator[T]:
    """Yield `work(piece, check=...)` in order. When the caller stops, so do the threads."""
    from concurrent.futures import CancelledError, ThreadPoolExecutor, wait

    stopped = Event()

    def check() -> None:
        if stopped.is_set():
            raise CancelledError

    # A pool for each call costs little beside a large column, and is safe across a fork.
    pool = ThreadPoolExecutor(threads, thread_name_prefix="urlnorm")
    try:
        for future in [pool.submit(work, piece, check=check) for piece in pieces]:
            # Polars' own signal handler resumes an endless wait, which Ctrl-C would never end.
            while not wait([future], _SECONDS_BETWEEN_SIGNAL_CHECKS).done:
                pass
            yield future.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def _run_on_dictionaries(
    chunks: list[pa.Array], task: Task, threads: int | None
) -> Iterator[MadeColumns]:
    """Work on each dictionary once, however many chunks and rows use it."""
    # A bad value that no row uses is no error, so strictness is judged row by row.
    errors = (COLUMNS["url_error"],) if task.strict else ()
    with_errors = task._replace(columns=task.columns + errors, strict=False)
    for _, group in groupby(chunks, key=lambda chunk: _identity(chunk.dictionary)):
        sharing = list(group)
        results = run_task([sharing[0].dictionary], with_errors, threads)
        values = [column.combine_chunks() for column in results]
        for chunk in sharing:
            columns = [column.take(chunk.indices) for column in values]
            refusal = _first_refusal(chunk, columns.pop()) if task.strict else None
            yield MadeColumns(columns, refusal, 0)


def _identity(array: pa.Array) -> tuple[object, ...]:
    return array.offset, len(array), *(buffer and buffer.address for buffer in array.buffers())


def _first_refusal(chunk: pa.DictionaryArray, errors: pa.Array) -> Refusal | None:
    if errors.null_count == len(errors):
        return None
    row = errors.is_valid().index(True).as_py()
    return Refusal(chunk, row, errors[row].as_py())
