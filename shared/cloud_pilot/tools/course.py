"""A change's course from its preview, through approval, to its one run: the same for a cloud and for a host."""

import time
from collections.abc import Callable
from typing import NamedTuple

from cloud_pilot.changes.approval import Approval
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, Plan, new_id
from cloud_pilot.config.model import Changes
from cloud_pilot.gate.run import Run
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import standing
from cloud_pilot.tools.tickets import with_late_ticket


class Checked(NamedTuple):
    """A plan that today's policy still allows."""

    plan: Plan
    needs_approval: bool
    perform: Callable[[], Result]
    """Called at most once, after the change has been claimed."""


class Course:
    def __init__(self, ledger: Ledger, approval: Approval, config: Changes, watch: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._approval = approval
        self._config = config
        self._watch = watch

    def begin(self, plan: Plan, run: Run, writes: int) -> Change:
        now, ticket = time.time(), run.tags.get("ticket", "")
        change = Change(new_id("chg"), run.caller, "previewed", now, now + self._config.preview_seconds, ticket)
        self._ledger.record(change, "previewed", run=run.id, writes=writes)
        return self._ledger.create_previewed(change, plan)

    def request_approval(self, change: Change, plan: Plan, run: Run) -> Change:
        change, problem = self._approval.request(change, plan, run.tags.get("ticket", ""), run.asker.groups)
        if problem:
            run.warn(problem)
        self._watch(change.id)
        return change

    def carry_on(self, change: Change, run: Run, job: Job, check: Callable[[Change, Plan], Checked]) -> Result:
        """Takes a change as far as it can go now. Asking again gives the first result."""
        ledger = self._ledger
        change = with_late_ticket(ledger, change, run)
        while change.state in ("previewed", "approved"):
            checked = check(change, ledger.plan(change.id))
            if change.state == "previewed" and checked.needs_approval:
                change = self.request_approval(change, checked.plan, run)
            elif job.claim(change):
                return checked.perform()
            else:
                change = ledger.get(change.id, run.caller)
        if change.state == "awaiting":
            self._watch(change.id)
        return standing(ledger, change.id, run.caller, 0 if change.state == "awaiting" else run.deadline.remaining())

    def announce(self, change: Change, result: Result, run: Run) -> None:
        """Tells the approvers how what they approved has ended."""
        if change.approver and (problem := self._approval.notify("change.finished", change, outcome=result["status"])):
            run.warn(problem)
