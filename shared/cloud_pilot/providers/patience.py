"""Waits for what another thread is doing, but never past the deadline."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Generic, TypeVar

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError

T = TypeVar("T")

_ABANDON_SECONDS = 120


def patience(deadline: Deadline) -> float:
    """The seconds to wait. Some are left over, so that the caller learns what hung and not just that time ran out."""
    deadline.check()
    left = deadline.remaining()
    return left - min(left / 5, 2.0)


@contextmanager
def holding(lock: threading.Lock, deadline: Deadline, otherwise: PilotError) -> Iterator[None]:
    if not lock.acquire(timeout=patience(deadline)):
        raise otherwise
    try:
        yield
    finally:
        lock.release()


class SharedLoads(Generic[T]):
    """Loads credentials in a thread that a key's callers share, because the vendors' libraries take no deadline."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[Hashable, tuple[Future[T], object, float]] = {}

    def result(
        self, key: Hashable, load: Callable[[], T], deadline: Deadline, late: PilotError, version: object = None
    ) -> T:
        """Joins the key's load that is under way, unless that is of another `version` or has hung for minutes."""
        seconds = patience(deadline)
        with self._lock:
            last = self._latest.get(key)
            if last and not last[0].done() and last[1] == version and time.monotonic() < last[2]:
                result = last[0]
            else:
                result = Future[T]()
                threading.Thread(target=_settle, args=(result, load), name="credentials", daemon=True).start()
                self._latest[key] = (result, version, time.monotonic() + _ABANDON_SECONDS)
        if not wait([result], seconds).done:
            raise late
        return result.result()


def _settle(result: Future[T], load: Callable[[], T]) -> None:
    try:
        result.set_result(load())
    except Exception as error:  # noqa: BLE001 - raised again in each caller
        result.set_exception(error)
