"""A runner's life: its first job, then any that follow for the same workspace, since a task takes a minute to start."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cloud_pilot.changes.model import Change
from cloud_pilot.errors import PilotError
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.jobs import PRESENCE_SECONDS, is_lane
from cloud_pilot.tofu.runner.job import run_job

_DEPLOYED_SECONDS, _EMBEDDED_SECONDS = 300, 30


def serve(current: Callable[[], Context], first: Change) -> None:
    """`current` gives the parts under the config of the moment. On SIGTERM a job saves its state, and ends."""
    ending, name = threading.Event(), first.workspace
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: ending.set())
    context = current()
    if (kind := context.jobs.kind_of(first)) is None or is_lane(name):
        run_job(context, first, ending)
        return
    with _announced(context, name, kind):
        job: Change | None = first
        while job and run_job(current(), job, ending):
            job = _next_job(context, name, kind, ending)


def _next_job(context: Context, name: str, kind: str, ending: threading.Event) -> Change | None:
    wiring, seconds = context.settings.wiring, context.settings.config.tofu.linger_seconds
    give_up = time.monotonic() + (
        seconds if seconds is not None else _DEPLOYED_SECONDS if wiring else _EMBEDDED_SECONDS
    )
    while time.monotonic() < give_up and not ending.is_set():
        if job := context.jobs.waiting(name, kind):
            return job
        # Not `ending.wait`, which takes the lock that the signal's handler, on this same thread, would wait for.
        time.sleep(0.25 if wiring else 0.03)
    return None


@contextmanager
def _announced(context: Context, name: str, kind: str) -> Iterator[None]:
    """From the start of a job, so that the next is never sent to a new runner in the moment after its result."""
    done = threading.Event()

    def announce() -> None:
        while True:
            with suppress(PilotError):
                context.jobs.announce(name, kind)
            if done.wait(PRESENCE_SECONDS / 3):
                return

    thread = threading.Thread(target=announce, name="presence", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        context.jobs.withdraw(name, kind)
