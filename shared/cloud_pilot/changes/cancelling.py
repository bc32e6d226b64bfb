"""Stops a script or change that runs in any process which shares the stores."""

from cloud_pilot.changes.job import CANCELLED_BY
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.listing import read_each
from cloud_pilot.changes.model import Change
from cloud_pilot.changes.views import decision_command
from cloud_pilot.config.model import LONGEST_SECONDS
from cloud_pilot.errors import RefusedError


def running(ledger: Ledger) -> list[Change]:
    """Everyone's, the oldest first."""
    found = filter(None, read_each(ledger.find, ledger.unsettled()))
    return sorted((change for change in found if change.state == "running"), key=lambda change: change.created)


def cancel(ledger: Ledger, change: Change, person: str, principal: str) -> Change:
    """Leaves a note that the run's heartbeat finds. Gives the run, which may be a job that the change is a part of."""
    while change.ran_as:
        change = ledger.get(change.ran_as, None)
    if change.state != "running":
        advice = f" To refuse it, run `{decision_command(change, 'reject')}`." * (change.state == "awaiting")
        raise RefusedError(f"{change.id} is not running. It is {change.state}.{advice}", code="not_running")
    if change.workspace:
        raise RefusedError(f"That is OpenTofu's job. Use `tofu cancel {change.workspace}`.", code="not_cancellable")
    if change.is_on_host:
        raise RefusedError("A call to a host is one step, and ends within 200 s.", code="not_cancellable")
    ledger.record(change, "cancelled", by=person, principal=principal or None)
    ledger.note(change.id, CANCELLED_BY, person, 2 * LONGEST_SECONDS)
    return change
