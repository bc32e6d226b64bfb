"""Finds the jobs and changes whose process died or whose time ran out, when nobody has asked after them."""

import logging

from cloud_pilot.calls.messages import Work
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import OPEN
from cloud_pilot.errors import NotFoundError, PilotError
from cloud_pilot.jobs.outcomes import Outcomes
from cloud_pilot.jobs.queues import WorkQueue

log = logging.getLogger("cloud_pilot")


def sweep(ledger: Ledger, outcomes: Outcomes, queue: WorkQueue | None) -> int:
    """Each gets its audit record and, if it was submitted, its event. Returns how many were lost.

    What has not started goes onto `queue` again. What has started is never rerun.
    """
    lost, problem = 0, None
    for change_id in ledger.unsettled():
        try:
            lost += _settle(ledger, outcomes, queue, change_id)
        except PilotError as error:
            # One that cannot be settled must not stand in the way of those after it.
            log.error("%s could not be swept. %s", change_id, error)
            problem = error
    if problem:
        raise problem
    return lost


def _settle(ledger: Ledger, outcomes: Outcomes, queue: WorkQueue | None, change_id: str) -> bool:
    try:
        change = ledger.get(change_id, None)
        has_ended = outcomes.report_job(change) if change.key else change.state not in (*OPEN, "running")
        if has_ended and change.state in (*OPEN, "running"):
            # Its time may have run out just before it was reported.
            change = ledger.get(change_id, None)
    except NotFoundError:
        ledger.settle(change_id)
        return False
    if queue and change.state in ("queued", "approved") and not change.reason:
        queue.send(Work(change_id, change_id, needs_runner=change.state == "queued" and bool(change.workspace)))
    if change.state == "expired":
        # Its record is soon gone, and would leave a gap in a page of the list.
        ledger.listing.remove(change)
    if has_ended:
        ledger.settle(change_id)
    if is_lost := has_ended and change.state == "lost":
        log.warning("The process that ran %s died. The audit log has its writes, under that change.", change_id)
    return is_lost
