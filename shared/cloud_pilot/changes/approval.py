"""Asking for approval, and a person's decision. No tool leads to `approve`."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, Plan
from cloud_pilot.changes.views import decision_command, described, iso, summary
from cloud_pilot.changes.webhook import Notifier
from cloud_pilot.config.model import Approvals
from cloud_pilot.errors import InputError, PilotError, RefusedError
from cloud_pilot.gate.masking import mask_text

MAX_REASON_LENGTH = 500


class Approval:
    """Each method returns the change as it then stands, and who could not be told, if anyone."""

    def __init__(self, ledger: Ledger, config: Approvals, deployment: str, decided: Callable[[str], None]) -> None:
        """`decided` is told the id of each change that was approved or rejected."""
        self._deployment = deployment
        self._decided = decided
        self._ledger = ledger
        self._config = config
        self._notifier = Notifier(config.webhook) if config.webhook else None

    def request(self, change: Change, plan: Plan, ticket: str, groups: Sequence[str]) -> tuple[Change, str]:
        until = time.time() + self._config.expiry_seconds
        change = described(change, plan)
        # Listed first, so that none waits unseen if this process dies.
        self._ledger.listing.add_awaiting(change, self._config.expiry_seconds)
        asked = self._ledger.move(
            change,
            state="awaiting",
            until=until,
            ticket=change.ticket or ticket,
            second_person=self._config.second_person,
            groups=groups,
            deployment=self._deployment,
        )
        if asked is None:
            return self._ledger.get(change.id, None), ""
        self._ledger.record(asked, "requested")
        facts = {"summary": summary(plan.views), "expiresAt": iso(until)}
        if not self._ledger.console.is_on_loopback:
            facts |= self._ledger.console.link(asked.id)
        return asked, self.notify("approval.requested", asked, **facts, command=decision_command(asked))

    def awaiting(self, change_id: str, approver: str) -> Change:
        """The change, if this person may approve it now."""
        change = self._undecided(change_id)
        if self.needs_another(change, approver):
            raise RefusedError(
                "approvals.secondPerson is on, so someone other than the requester has to approve this.",
                code="second_person",
            )
        return change

    def needs_another(self, change: Change, approver: str) -> bool:
        return (change.second_person or self._config.second_person) and _person(approver) == _person(change.owner)

    def approve(self, change_id: str, approver: str, principal: str = "") -> tuple[Change, str]:
        """`principal` is the identity with which the approver reached a deployment, for the audit log."""
        until = time.time() + self._config.expiry_seconds
        return self._decide(
            self.awaiting(change_id, approver), principal, state="approved", approver=approver, until=until
        )

    def reject(self, change_id: str, approver: str, reason: str, principal: str = "") -> tuple[Change, str]:
        if len(reason) > MAX_REASON_LENGTH:
            raise InputError(f"The reason is longer than {MAX_REASON_LENGTH} characters. Shorten it.")
        change = self._undecided(change_id)
        return self._decide(change, principal, state="rejected", approver=approver, reason=mask_text(reason))

    def notify(self, event: str, change: Change, **more: Any) -> str:
        facts = {"id": change.id, "requester": change.owner, "ticket": change.ticket, "approver": change.approver}
        try:
            self.announce(event, {**facts, "workspace": change.workspace, **more})
        except PilotError as error:
            return f"The webhook was not told. {error}"
        return ""

    def announce(self, event: str, facts: dict[str, Any]) -> None:
        """Raises if there is a webhook and it was not told."""
        if self._notifier:
            self._notifier.send(event, {key: value for key, value in facts.items() if value})

    def _undecided(self, change_id: str) -> Change:
        change = self._ledger.get(change_id, None)
        if change.state != "awaiting":
            state = (
                "only previewed: its requester has not asked to run it" if change.state == "previewed" else change.state
            )
            raise RefusedError(f"{change.id} is not waiting for a decision. It is {state}.", code="not_awaiting")
        return change

    def _decide(self, change: Change, principal: str, **decision: Any) -> tuple[Change, str]:
        outcome, approver, reason = decision["state"], decision["approver"], decision.get("reason")
        # Recorded first: once the state has moved, any process may start the change.
        facts = {"approver": approver, "principal": principal or None, "reason": reason or None}
        self._ledger.record(change, outcome, by=approver, durable=True, **facts)
        decided = self._ledger.move(change, **decision)
        if decided is None:
            now = self._ledger.get(change.id, None)
            self._ledger.record(now, "decision_too_late", by=approver)
            raise RefusedError(f"Your decision came too late: {change.id} is {now.state}.", code="not_awaiting")
        # An entry that stays is passed over, and expires.
        with suppress(PilotError):
            self._ledger.listing.remove_awaiting(decided)
        problem = ""
        try:
            self._decided(decided.id)
        except PilotError as error:
            problem = f"The deployment was not told, so it acts on this only at its next sweep. {error} "
        return decided, (problem + self.notify(f"approval.{outcome}", decided, reason=reason)).strip()


def _person(caller: str) -> str:
    """The key `ana` and the local user `ana` are taken to be one person."""
    return caller.partition(":")[2].casefold()
