"""Starts a workspace's jobs, one at a time, and gets each to a runner."""

import os
import time
from contextlib import suppress
from typing import Any

from cloud_pilot.calls.messages import Work
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, digest, new_id
from cloud_pilot.changes.views import iso
from cloud_pilot.config.load import Settings
from cloud_pilot.errors import NotFoundError, PilotError, RefusedError
from cloud_pilot.gate.run import Run
from cloud_pilot.jobs.queues import WorkQueue
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Record, Records
from cloud_pilot.tools.envelope import failure

LOG = "log"
"""The key of a job's note with the `lines` that tofu printed, masked, and how many earlier ones were `dropped`."""
# No workspace can have such a name, so a lane has a lease of its own, and is free again if its runner dies.
LANE = "drift lane "
PRESENCE_SECONDS = 6.0
_PICK_UP_SECONDS = 2.0
# These differ between two commands in one shell, and say nothing of accounts or credentials.
_PASSING_VARIABLES = ("_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES", "CLOUD_PILOT_HOME", "CLOUD_PILOT_CONFIG")


class BusyError(RefusedError):
    code = "workspace_busy"

    def __init__(self, holder: Change) -> None:
        super().__init__(
            f"{holder.workspace} is held by {holder.id}, which {holder.owner} started at {iso(holder.created)}. "
            "Try again when it has ended; the subcommand cancel stops it."
        )
        self.holder = holder


class Leases:
    """A lease names a job, and is free as soon as that job is neither queued nor running. So none is ever stuck."""

    def __init__(self, records: Records, ledger: Ledger) -> None:
        self._records = records
        self._ledger = ledger

    def holder(self, workspace: str) -> Change | None:
        return self._active(self._records.get(_leases(workspace), "job"))

    def _active(self, lease: Record | None) -> Change | None:
        try:
            job = self._ledger.get(lease.value["job"], None) if lease else None
        except NotFoundError:
            return None
        return job if job and job.state in ("queued", "running") else None


class Jobs(Leases):
    def __init__(self, settings: Settings, records: Records, ledger: Ledger, queue: WorkQueue) -> None:
        super().__init__(records, ledger)
        self._queue = queue
        self._start_within = 900 if settings.wiring else 120
        # Embedded, a runner has its parent's config file and credentials, so it serves only processes with the same.
        variables = {name: value for name, value in os.environ.items() if name not in _PASSING_VARIABLES}
        self._kind = "" if settings.wiring else ledger.cipher.blind(str(settings.file), digest(variables))

    def reserve(self, workspace: str, order: dict[str, Any], run: Run) -> Change:
        """A queued job that holds the lease. Raises `BusyError` if another does."""
        ledger, now = self._ledger, time.time()
        lease = self._records.get(_leases(workspace), "job")
        if holder := self._active(lease):
            raise BusyError(holder)
        draft = Change(
            new_id("job"),
            run.caller,
            "queued",
            now,
            now + self._start_within,
            ticket=run.tags.get("ticket", ""),
            groups=run.asker.groups,
            content=self.content_of(order, run),
            workspace=workspace,
            gist={"order": order.get("kind", "sweep"), "plan": order.get("plan", "")},
        )
        # The job comes first, since a lease that names none is free.
        job = ledger.enqueue(draft, {"order": order, "runner": self._kind, "correlation": run.correlation})
        assert job
        value = {"v": FORMAT, "job": job.id}
        while not self._records.put(
            _leases(workspace), "job", value, ttl=None, replaces=lease.version if lease else None
        ):
            lease = self._records.get(_leases(workspace), "job")
            if holder := self._active(lease):
                self.end_unstarted(job, BusyError(holder))
                raise BusyError(holder)
        return job

    def content_of(self, order: dict[str, Any], run: Run) -> str:
        return self._ledger.cipher.blind(run.caller, digest(order))

    def launch(self, job: Change, correlation: str) -> None:
        """A runner that lingers gets a moment to take it. Two runners are harmless, as only one can claim it."""
        give_up = time.monotonic() + _PICK_UP_SECONDS
        while self._records.get(_leases(job.workspace), f"runner/{self._kind}") and time.monotonic() < give_up:
            time.sleep(0.03)
            if self._ledger.get(job.id, None).state != "queued":
                return
        try:
            self._queue.send(Work(job.id, correlation, needs_runner=True))
        except PilotError as error:
            self.end_unstarted(job, error, reason=error.message)
            raise

    def launch_again(self, job: Change, correlation: str) -> None:
        """For a job that is asked for again, since the process that queued it may have died before launching it."""
        if self.kind_of(job) == self._kind:
            with suppress(PilotError):
                self._queue.send(Work(job.id, correlation, needs_runner=True))

    def end_unstarted(self, job: Change, error: PilotError, *, reason: str = "") -> bool:
        """False if a runner has taken it. With a `reason` why it could not start, its plan can be applied again."""
        if not self._ledger.move(job, state="finished", reason=reason):
            return False
        self._ledger.save_result(job.id, failure(error))
        self._ledger.record(job, "finished", status="error", error=error.as_json())
        return True

    def kind_of(self, job: Change) -> str | None:
        """The kind of runner that a queued job needs. A runner is of the kind of its first job."""
        request = self._ledger.request(job) if job.state == "queued" else None
        return str(request["runner"]) if request else None

    def waiting(self, workspace: str, kind: str) -> Change | None:
        job = self.holder(workspace)
        return job if job and self.kind_of(job) == kind else None

    def announce(self, workspace: str, kind: str) -> None:
        """Says for `PRESENCE_SECONDS` that a runner is watching the lease."""
        key = f"runner/{kind}"
        earlier = self._records.get(_leases(workspace), key)
        version = earlier.version if earlier else None
        self._records.put(_leases(workspace), key, {"v": FORMAT}, ttl=PRESENCE_SECONDS, replaces=version, durable=False)

    def withdraw(self, workspace: str, kind: str) -> None:
        self._records.delete(_leases(workspace), f"runner/{kind}")


def is_lane(name: str) -> bool:
    return name.startswith(LANE)


def _leases(workspace: str) -> str:
    return f"lease/{workspace}"
