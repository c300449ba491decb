"""Count clicks in memory, and add them to the table in batches, off the requests' thread."""

import logging
from collections import Counter
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Self

from urlnorm_df.links import store

FLUSH_SECONDS = 1.0

logger = logging.getLogger("urlnorm_df.links")


class ClickCounter:
    """Within its `with` block counts are written every FLUSH_SECONDS, and at its end the rest."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unwritten: Counter[str] = Counter()
        self._lock = Lock()
        self._stopping = Event()
        self._writer = Thread(target=self._keep_writing, name="urlnorm-clicks", daemon=True)

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._writer.join()
        self._write(on_failure="are lost")

    def add(self, code: str) -> None:
        with self._lock:
            self._unwritten[code] += 1

    def _keep_writing(self) -> None:
        while not self._stopping.wait(FLUSH_SECONDS):
            self._write(on_failure="wait for the next try")

    def _write(self, on_failure: str) -> None:
        with self._lock:
            batch, self._unwritten = self._unwritten, Counter()
        if not batch:
            return
        try:
            with store.connect(self._path) as db:
                store.add_clicks(db, batch)
        except (OSError, ValueError) as error:
            with self._lock:
                self._unwritten.update(batch)
            logger.error("%d unwritten clicks %s: %s", batch.total(), on_failure, error)
