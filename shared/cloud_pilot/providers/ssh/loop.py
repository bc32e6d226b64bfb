"""The one event loop on which all SSH traffic runs, and how a thread waits for it."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeVar

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError

T = TypeVar("T")

_POLL_SECONDS = 0.05
_starting = threading.Lock()
_tasks: set[asyncio.Task[Any]] = set()

# Below this level asyncssh logs every command and path.
logging.getLogger("asyncssh").setLevel(logging.WARNING)


def run(work: Callable[[], Coroutine[Any, Any, T]], deadline: Deadline, sent: Callable[[], bool] = lambda: False) -> T:
    """Returns by the deadline, whatever the host does. Once a change is `sent`, a stop no longer cuts it short."""

    async def watch() -> T:
        task = start(work())
        while left := (deadline.until_end() if sent() else deadline.remaining()):
            if (await asyncio.wait([task], timeout=min(left, _POLL_SECONDS)))[0]:
                return task.result()
        task.cancel()
        if deadline.until_end():
            raise deadline.error()
        raise LimitError(
            f"The host did not answer within the time limit of {deadline.seconds:g} s. Test its connection.",
            code="timeout",
        )

    deadline.check()
    with _starting:
        running = _loop()
    return asyncio.run_coroutine_threadsafe(watch(), running).result()


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task that may outlive whoever waits for it."""
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled():
        # Otherwise asyncio logs the failure of a task that was given up on.
        task.exception()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    running = asyncio.new_event_loop()
    threading.Thread(target=running.run_forever, name="ssh", daemon=True).start()
    return running
