"""One tool call, from its arguments to its result. It goes on as a job if whoever waits for it has to answer first."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from cloud_pilot.errors import PilotError
from cloud_pilot.gate.run import Run
from cloud_pilot.tools.envelope import Result, failure

if TYPE_CHECKING:
    from cloud_pilot.changes.job import Job

log = logging.getLogger("cloud_pilot")

_FAULT = PilotError("cloud-pilot met a fault of its own. The server's log has the details.", code="internal_error")
_OVERDUE = PilotError(
    "No answer came in time. Before you try a change again, call status to see if it ran.", code="timeout"
)


class Tasks:
    """The runs at work, so that a process can end without cutting one short."""

    def __init__(self) -> None:
        self._runs: set[Run] = set()
        self._changed = threading.Condition()
        self._stopped: PilotError | None = None

    @contextmanager
    def holding(self, run: Run) -> Iterator[None]:
        with self._changed:
            self._runs.add(run)
            if self._stopped:
                run.deadline.stop(self._stopped)
        try:
            yield
        finally:
            with self._changed:
                self._runs.discard(run)
                self._changed.notify_all()

    def stop(self, reason: PilotError) -> None:
        """Those that start later too."""
        with self._changed:
            self._stopped = reason
            for run in self._runs:
                run.deadline.stop(reason)

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._runs)


class Task:
    def __init__(
        self, tasks: Tasks, run: Run, job: "Job | None", work: Callable[[], Result], fit: Callable[[Result], Result]
    ) -> None:
        self._tasks = tasks
        self.run = run
        self._job = job
        self._work = work
        self._fit = fit

    def result(self) -> Result:
        """Does the work, on this thread. Whatever goes wrong, the result says which writes were made."""
        with self._tasks.holding(self.run):
            return self._finish()

    def _finish(self) -> Result:
        try:
            result = self._work()
        except PilotError as error:
            result = failure(error)
        except Exception:
            log.exception("A call failed")
            result = failure(_FAULT)
        if self.run.changes:
            result.setdefault("changes", [dict(change) for change in self.run.changes])
        if warnings := self.run.warnings():
            result["warnings"] = list(dict.fromkeys([*result.get("warnings", ()), *warnings]))
        return self._fit(self._job.finish(result) if self._job else result)

    def hand_over(self) -> Result | None:
        """The answer for a caller who can wait no longer. None if the real one is about to be ready."""
        if self._job:
            from cloud_pilot.tools.standing import running

            with suppress(PilotError):
                change = self._job.open("job")
                return running(change.id) if change else None
        # Nobody could collect its result, so it must not go on.
        self.run.deadline.stop(_OVERDUE)
        return failure(_OVERDUE)
