"""The durable side of a run: its record, the lease that shows it is alive, and its result."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from cloud_pilot.changes.model import LEASE_SECONDS, Change, new_id, tags
from cloud_pilot.errors import PilotError, RefusedError, UnavailableError
from cloud_pilot.gate.run import Run

if TYPE_CHECKING:
    from cloud_pilot.changes.ledger import Ledger

CANCELLED_BY = "cancelled-by"
"""The note that names who wants a run stopped."""
_RENEW_SECONDS = 2.0


class Job:
    """A run has no record until it writes, or outlasts its call."""

    def __init__(
        self, ledger: Callable[[], "Ledger"], heartbeat: Callable[[], "Heartbeat"], run: Run, lease: float = 0
    ) -> None:
        self._lease = lease or LEASE_SECONDS
        self._ledger = ledger
        self._heartbeat = heartbeat
        self._run = run
        self._lock = threading.RLock()
        self._ended = False
        self.change: Change | None = None

    def open(self, kind: str) -> Change | None:
        """The run's record, made now if it has none. None if the run has already ended."""
        with self._lock:
            if self.change is None and not self._ended:
                now, ticket = time.time(), self._run.tags.get("ticket", "")
                change = Change(new_id(kind), self._run.caller, "running", now, now + self._lease, ticket)
                self._hold(self._ledger().create(change))
            return None if self._ended else self.change

    def claim(self, previewed: Change) -> bool:
        """Takes a queued, previewed or approved change for this run. Of all who try, one succeeds, once."""
        with self._lock:
            ledger, ticket = self._ledger(), previewed.ticket or self._run.tags.get("ticket", "")
            # The journal's entry is durable before any write is sent, and makes this durable with it.
            if self.change:
                taken = ledger.move(previewed, state="finished", ran_as=self.change.id, ticket=ticket)
            elif taken := ledger.move(
                previewed, state="running", until=time.time() + self._lease, ticket=ticket, reason="", durable=False
            ):
                self._hold(taken)
            if taken:
                self._run.tags.update({**tags(taken), "change": taken.ran_as or taken.id})
                ledger.record(taken, "started", run=self._run.id, ranAs=taken.ran_as or None)
            return taken is not None

    def keep_alive(self) -> None:
        """Raises if others may have been told that this run died: it must then write nothing more."""
        with self._lock:
            change = self.change
            if self._ended or not change or change.until - time.time() > self._lease - _RENEW_SECONDS:
                return
            while change.state == "running":
                if renewed := self._ledger().move(change, until=time.time() + self._lease, durable=False):
                    self.change = renewed
                    return
                # A renewal whose answer was lost leaves this process with an old version of its own record.
                change = self._ledger().get(change.id, None)
            error = UnavailableError("This run stalled and was given up for dead, so it stopped.", code="lease_lost")
            self._run.deadline.stop(error)
            raise error

    def heed_cancellation(self) -> None:
        """Requests that were sent are still answered, so each write's outcome is known. tofu stops in its own way."""
        change = self.change
        if change and not change.workspace and (person := self._ledger().noted(change.id, CANCELLED_BY)):
            problem = f"{person} cancelled this run, and it sent nothing more. Ask them before you try it again."
            self._run.deadline.stop(RefusedError(problem, code="cancelled"))

    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        """Keeps the result for whoever asks later, if the run has a record."""
        with self._lock:
            self._ended = True
            change = self.change
        if change is None:
            return result
        self._heartbeat().remove(self)
        ledger, result = self._ledger(), {"id": change.id, **result}
        try:
            ledger.save_result(change.id, result)
            is_open = result["status"] in ("needs_approval", "running") and result["id"] != change.id
            goes_on = is_open and (change.key or change.workspace)
            while not ledger.move(change, state="finished", ran_as=result["id"] if goes_on else "", durable=False):
                change = ledger.get(change.id, None)
            ledger.record(change, "finished", run=self._run.id, status=result["status"], writes=len(self._run.changes))
        except PilotError as error:
            result["warnings"] = [
                *result.get("warnings", ()),
                f"This result could not be kept, so keep it yourself. {error}",
            ]
        return result

    def _hold(self, change: Change) -> None:
        self.change = change
        self._run.tags.update(tags(change))
        self._heartbeat().add(self)


class Heartbeat:
    """One thread that renews the leases of this process's runs, and heeds their cancellation, while there are any."""

    def __init__(self) -> None:
        self._jobs: set[Job] = set()
        self._lock = threading.Lock()
        self._beating = False

    def add(self, job: Job) -> None:
        with self._lock:
            self._jobs.add(job)
            if not self._beating:
                self._beating = True
                threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def remove(self, job: Job) -> None:
        with self._lock:
            self._jobs.discard(job)

    def _beat(self) -> None:
        while True:
            time.sleep(_RENEW_SECONDS / 2)
            with self._lock:
                jobs = list(self._jobs)
                self._beating = bool(jobs)
            if not jobs:
                return
            for job in jobs:
                # The run itself asks again before its next write.
                with suppress(PilotError):
                    job.keep_alive()
                    job.heed_cancellation()
