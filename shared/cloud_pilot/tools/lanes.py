"""Limits how much of one script's work runs at once, on threads that all scripts share."""

import heapq
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

T = TypeVar("T")


class Lanes:
    def __init__(self, threads: Executor, width: int) -> None:
        self._threads = threads
        self._width = width
        self._busy = 0
        self._queue: list[tuple[tuple[int, ...], int, Future[Any], Callable[[], Any]]] = []
        self._arrivals = itertools.count()
        self._changed = threading.Condition()

    def submit(self, work: Callable[[], T], *place: int) -> Future[T]:
        """Work that has to wait starts in the order of `place`, and then of arrival."""
        future: Future[T] = Future()
        with self._changed:
            heapq.heappush(self._queue, (place, next(self._arrivals), future, work))
            if self._busy == self._width:
                return future
            self._busy += 1
        self._threads.submit(self._drain)
        return future

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, seconds)

    def _drain(self) -> None:
        while True:
            with self._changed:
                if not self._queue:
                    self._busy -= 1
                    self._changed.notify_all()
                    return
                _, _, future, work = heapq.heappop(self._queue)
            if not future.set_running_or_notify_cancel():
                continue
            try:
                future.set_result(work())
            except BaseException as error:  # noqa: BLE001 - it is raised again in whoever waits for the future
                future.set_exception(error)
