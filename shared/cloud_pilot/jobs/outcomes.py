"""Publishes where a submitted job stands, at least once for each status that it comes to rest in."""

import re
from collections.abc import Callable

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change
from cloud_pilot.errors import ScriptError
from cloud_pilot.jobs.events import Publish
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Records
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import standing

_SOURCE = re.compile(r"^((?:or )?at line \d+): .*", re.MULTILINE)
_FOLLOWER = "follower/"
# Longer than any change waits for approval and then runs.
_KEEP_SECONDS = 7 * 86_400


class Outcomes:
    def __init__(
        self, ledger: Ledger, records: Records, publish: Publish, fit: Callable[[str, Result], Result]
    ) -> None:
        self._ledger = ledger
        self._records = records
        self._publish = publish
        self._fit = fit

    def report(self, change: Change) -> None:
        """For a submitted job, or for the submitted jobs that wait for this change."""
        if change.key:
            self.report_job(change)
        for follower in self._records.scan(change.id, prefix=_FOLLOWER):
            self.report_job(self._ledger.get(follower.key.removeprefix(_FOLLOWER), None))

    def report_job(self, job: Change) -> bool:
        """True if nothing more will happen to it."""
        result, followed = standing(self._ledger, job.id, job.owner, 0), job.id
        while result["status"] in ("running", "needs_approval") and result["id"] != followed:
            # Before its state is read again, so that whoever ends the change after that finds this job.
            self._mark(followed := result["id"], _FOLLOWER + job.id)
            result = standing(self._ledger, job.id, job.owner, 0)
        status, code = result["status"], result.get("error", {}).get("code")
        # A key that has been forgotten leads to the same id again, for another job.
        marker = f"reported/{job.created}/{status}/{code}"
        if status != "running" and not self._records.get(job.id, marker):
            facts = {"job": job.id, "idempotencyKey": job.key, "ticket": job.ticket, "sender": sender_name(job.owner)}
            is_preview = status == "ok" and (
                "expiresAt" in result or any("outcome" not in view for view in result.get("changes", ()))
            )
            self._publish(
                "Job Outcome", {**self._fit(job.owner, _without_source(result)), **facts, "dryRun": is_preview}
            )
            self._mark(job.id, marker)
        return status not in ("running", "needs_approval") and code != "not_started"

    def _mark(self, group: str, key: str) -> None:
        self._records.put(group, key, {"v": FORMAT}, ttl=_KEEP_SECONDS, replaces=None)


def _without_source(result: Result) -> Result:
    """Others listen to the bus, and a script's line may hold a password that it was to set."""
    if (error := result.get("error", {})).get("code") != ScriptError.code:
        return result
    return {**result, "error": {**error, "message": _SOURCE.sub(r"\1", error["message"])}}


def sender_name(caller: str) -> str:
    return caller.partition(":")[2]
