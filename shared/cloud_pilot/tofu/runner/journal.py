"""What an apply has begun and ended, stored as it goes, for `recover` to read if the apply is killed."""

import logging
from typing import Any

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import digest
from cloud_pilot.errors import PilotError
from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.review.state_file import instances
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.process import Event

log = logging.getLogger("cloud_pilot")

_OUTCOMES = {"apply_start": "unknown", "apply_complete": "ok", "apply_errored": "failed"}
_KEEP_SECONDS = 366 * 86_400

Step = dict[str, Any]
"""`address`, `action`, `outcome`, `number`, `isNew` and perhaps `id`, with true values."""


class Journal:
    def __init__(self, work: Assignment, state: State) -> None:
        self._held = {each.address for each in instances(state)}
        self._work = work
        self.steps: dict[str, Step] = {}
        self._stored: set[str] = set()

    def take(self, event: Event) -> None:
        hook = event.get("hook", {})
        if event["type"] not in _OUTCOMES or hook["action"] not in ("create", "update", "delete"):
            return
        work, address, outcome = self._work, hook["resource"]["addr"], _OUTCOMES[event["type"]]
        key = digest([address, hook["action"]])
        step = self.steps.setdefault(key, {"number": len(self.steps), "address": address, "action": hook["action"]})
        step.update(outcome=outcome, id=hook.get("id_value") or step.get("id"), isNew=address not in self._held)
        (work.course.began if outcome == "unknown" else work.course.ended)(work.secrets.text(address))
        try:
            self._store(key)
        except PilotError as error:
            log.warning("The journal of %s lacks a step. %s", work.job_id, error)

    def secure(self) -> None:
        """Call it before each write. Raises unless `recover` would hear of every step that has begun."""
        for key in self.steps.keys() - self._stored:
            self._store(key)

    def _store(self, key: str) -> None:
        self._work.context.ledger.note(self._work.job_id, f"journal/{key}", self.steps[key], _KEEP_SECONDS)
        self._stored.add(key)


def steps_of(ledger: Ledger, job_id: str) -> list[Step]:
    return sorted(ledger.notes(job_id, "journal/"), key=lambda step: step["number"])
