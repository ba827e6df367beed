"""Progress and time left, logged on the driver wherever the work runs."""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta

from amble.storage import Folder

log = logging.getLogger(__name__)
INTERVAL = 5.0


class Progress:
    """Call it after each step. It logs at most every few seconds, so quick work logs nothing."""

    def __init__(self) -> None:
        self._title = ""
        self._first = (0.0, 0.0)
        self._logged_at = 0.0

    def __call__(self, title: str, done: float, total: float) -> None:
        now = time.monotonic()
        if title != self._title or done < self._first[1]:
            self._title, self._first, self._logged_at = title, (now, done), now
        began, done_then = self._first
        if now - self._logged_at >= INTERVAL and done_then < done < total:
            self._logged_at = now
            left = timedelta(seconds=round((now - began) * (total - done) / (done - done_then)))
            self._emit(f"{title}: {done / total:.0%}, about {left} left")

    def _emit(self, line: str) -> None:
        log.info(line)


class Relay(Progress):
    """Progress inside a Spark task, which writes each line to a file that the driver polls."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder, self._name = folder, f"progress-{uuid.uuid4().hex}.json"

    def _emit(self, line: str) -> None:
        self._folder.write_json(self._name, line)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """On the driver, log the task's lines for as long as the context is open."""
        stopped, folder, name = threading.Event(), self._folder, self._name

        def listen() -> None:
            last_line = None
            while not stopped.wait(INTERVAL / 2):
                if (line := folder.read_json(name)) != last_line:
                    log.info(last_line := line)

        threading.Thread(target=listen, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()
