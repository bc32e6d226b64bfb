"""Waits for what another thread is doing, but never past the deadline."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError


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
