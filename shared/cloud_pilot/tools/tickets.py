"""A caller's reference for a change, which its approver and its audit records show."""

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import OPEN, Change
from cloud_pilot.errors import InputError
from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.run import Run
from cloud_pilot.tools.arguments import MAX_TICKET_LENGTH


def attach_ticket(given: str, run: Run) -> None:
    if len(given) > MAX_TICKET_LENGTH:
        raise InputError(f"ticket is longer than {MAX_TICKET_LENGTH} characters. Give its number or link.")
    if ticket := mask_text(given.strip()):
        run.tags["ticket"] = ticket


def with_late_ticket(ledger: Ledger, change: Change, run: Run) -> Change:
    """A change that already waits takes this call's ticket, if it has none."""
    ticket = run.tags.get("ticket", "")
    if ticket and not change.ticket and change.state == "awaiting":
        change = ledger.move(change, ticket=ticket) or ledger.get(change.id, run.caller)
    if ticket and ticket != change.ticket and (change.ticket or change.state not in OPEN):
        run.warn("This ticket was not attached: the change already has one, or has already been decided.")
    return change
