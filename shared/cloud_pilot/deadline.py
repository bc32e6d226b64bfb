"""The time that one tool call has, shared by every thread that works for it."""

import math
import threading
import time
from contextlib import suppress

from cloud_pilot.errors import LimitError, PilotError


class Deadline:
    """Ends when its time is up or when anyone stops it. Work checks it before each request that it sends."""

    def __init__(self, seconds: float, *, latest: float = math.inf) -> None:
        """No restart takes it past `latest`, on the monotonic clock."""
        self.seconds = seconds
        self._latest = latest
        self._end = time.monotonic() + seconds
        # Not an Event: a signal's handler may stop this on a thread that is inside `sleep`, and holds an Event's lock.
        self._held_until_stopped = threading.Lock()
        self._held_until_stopped.acquire()
        self._reason: PilotError | None = None

    def remaining(self) -> float:
        return 0.0 if self._reason else self.until_end()

    def until_end(self) -> float:
        """Stopped or not. No request that was sent waits longer than this for its answer."""
        return max(0.0, self._end - time.monotonic())

    def restart(self, seconds: float) -> None:
        """Gives the next stage of the work its own time. Work that was stopped stays stopped."""
        self.seconds, self._end = seconds, min(time.monotonic() + seconds, self._latest)

    def stop(self, reason: PilotError) -> None:
        self._reason = self._reason or reason
        self._wake_one()

    def error(self) -> PilotError:
        """Why the work had to end."""
        return self._reason or LimitError(
            f"Stopped at the time limit of {self.seconds:g} s. Narrow the work, split it, or raise sandbox.timeoutMs.",
            code="timeout",
        )

    def check(self) -> None:
        if not self.remaining():
            raise self.error()

    def sleep(self, seconds: float) -> None:
        """Pauses, and raises as soon as the deadline ends."""
        if self._held_until_stopped.acquire(timeout=max(0.0, min(seconds, self.remaining()))):
            self._wake_one()
        self.check()

    def _wake_one(self) -> None:
        with suppress(RuntimeError):
            self._held_until_stopped.release()
