"""Work on several outputs at once, with the outcome of doing them one by one.

A step is a context manager. It is entered in the caller's thread and in order, and gives its work,
which a worker does. It is left in order too, so an output is published only after all before it.
Once one fails, those after it are left with a CancelledError.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

# It calls its argument after each batch.
Work = Callable[[Callable[[], None]], None]

# Behind a large file, each worker may finish this many that wait for their turn.
_MOST_WAITING = 8

_Item = TypeVar("_Item")


def run_in_order(
    steps: Iterable[AbstractContextManager[Work]], workers: int, report: Callable[[], None]
) -> None:
    """`report` is called in the caller's thread, after each batch and each step."""
    if workers == 1:
        for step in steps:
            with step as work:
                report()
                work(report)
            report()
        return
    begun = deque[tuple[ExitStack, Future[None]]]()
    news, is_stopped = SimpleQueue[object](), Event()

    def tell() -> None:
        if is_stopped.is_set():
            raise CancelledError
        news.put(None)

    def begin(step: AbstractContextManager[Work]) -> None:
        stack, future = ExitStack(), Future[None]()
        try:
            future = pool.submit(stack.enter_context(step), tell)
        except Exception as error:  # It is raised in its turn.
            future.set_exception(error)
        begun.append((stack, future))
        future.add_done_callback(news.put)

    def has_room() -> bool:
        done = [future for _, future in begun if future.done()]
        is_full = len(begun) - len(done) >= workers or len(done) >= workers * _MOST_WAITING
        return not (is_full or any(future.exception() for future in done))

    pool, waiting = ThreadPoolExecutor(workers, "urlnorm-file"), iter(steps)
    try:
        while True:
            while has_room() and (coming := next(waiting, None)):
                begin(coming)
            if not begun:
                return
            if begun[0][1].done():
                stack, future = begun.popleft()
                with stack:
                    future.result()
            else:
                news.get()
            report()
    finally:
        is_stopped.set()
        pool.shutdown()
        for stack, _ in begun:
            with suppress(Exception), stack:
                raise CancelledError


def ahead(items: Iterator[_Item], pool: ThreadPoolExecutor) -> Iterator[_Item]:
    """The same items, each made in the pool while the caller works on the one before."""
    coming = pool.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = pool.submit(next, items, None)
        yield item
