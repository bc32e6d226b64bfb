"""Where a change or job stands, as its owner is told."""

import time
from typing import Any

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, Plan
from cloud_pilot.changes.views import changeset, decision_command, iso, summary
from cloud_pilot.errors import NotFoundError, OutcomeUnknownError, RefusedError
from cloud_pilot.gate.disclosure import recordable
from cloud_pilot.tools.envelope import Result, failure

_FIRST_POLL, _SLOWEST_POLL = 0.02, 0.3


def standing(ledger: Ledger, change_id: str, owner: str, wait: float) -> Result:
    """Waits up to `wait` seconds for one that is undecided or running. A job that comes to need approval says so."""
    give_up, pause, asked_for = time.monotonic() + wait, _FIRST_POLL, change_id
    while True:
        change = ledger.get(change_id, owner)
        if following := change.ran_as or _left_waiting(ledger, change):
            change_id = following
        elif (
            (change.state in ("queued", "approved", "running") or (change.state, change.id) == ("awaiting", asked_for))
            and not change.reason
            and (left := give_up - time.monotonic()) > 0
        ):
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, _SLOWEST_POLL)
        else:
            return {"id": change.id, **_describe(ledger, change)}


def _left_waiting(ledger: Ledger, job: Change) -> str:
    """What a job goes on with, if its process died between storing a result that says so and recording that."""
    result = ledger.result(job.id) if job.state == "lost" and (job.key or job.workspace) else None
    is_open = result and result["status"] in ("needs_approval", "running") and result["id"] != job.id
    return str(result["id"]) if result and is_open else ""


def _shown(change: Change, plan: Plan, status: str) -> Result:
    views = [plan.host["shown"]] if plan.host else plan.views
    shown = {"changes": recordable(views)}
    if plan.stack:
        shown = {key: plan.stack[key] for key in ("workspace", "revision", "plan")}
    shown |= {"warnings": plan.warnings} if plan.warnings else {}
    return {"status": status, "id": change.id, **shown, "summary": summary(views), "expiresAt": iso(change.until)}


def previewed(change: Change, plan: Plan, status: str) -> Result:
    run_it = _how_to_run(change)
    hints = {
        "ok": f"Nothing was changed. To run exactly this, {run_it}."
        + " It will wait for a person's approval." * plan.stack.get("plan", {}).get("needsApproval", False),
        "needs_dry_run": f"Nothing was changed: this is the dry run that policy requires. Check it, then {run_it}.",
    }
    return {**_shown(change, plan, status), "next": hints[status]}


def asked(ledger: Ledger, change: Change, plan: Plan) -> Result:
    """For one whose approval was just asked for. Another copy of the call may have taken it further."""
    return (
        _awaiting(ledger, change, plan) if change.state == "awaiting" else standing(ledger, change.id, change.owner, 0)
    )


def _awaiting(ledger: Ledger, change: Change, plan: Plan) -> Result:
    link = ledger.console.link(change.id)
    start = f" (if the console is not open, they run `cloud-pilot console {change.id}`)"
    page = f"open approvalUrl{start * ledger.console.is_on_loopback}, or to "
    how = page * bool(link) + f"run `{decision_command(change)}` on a terminal"
    hint = (
        f"Nothing was changed. Ask a person to {how} (you cannot approve); it then runs by itself, "
        "and status with this id and wait gives the outcome."
    )
    return {**_shown(change, plan, "needs_approval"), **link, "next": hint}


def running(change_id: str) -> Result:
    return {"status": "running", "id": change_id, "next": "It goes on by itself: call status with this id and wait."}


def listed(change: Change) -> dict[str, Any]:
    facts = {"id": change.id, "state": change.state, "created": iso(change.created), "ticket": change.ticket}
    facts |= {"workspace": change.workspace, "undoneBy": change.undone_by, "approver": change.approver}
    scope = {"calls": dict(change.gist.get("calls", ())), "accounts": list(change.accounts)}
    # `calls` has only the first few kinds, and the total shows when there were more.
    scope["writes"] = change.gist.get("writes", 0)
    return {key: value for key, value in {**facts, **scope}.items() if value}


def _how_to_run(change: Change) -> str:
    return f"call tofu apply with plan: {change.id}" if change.workspace else f"call execute with change: {change.id}"


def _describe(ledger: Ledger, change: Change) -> Result:
    match change.state:
        case "previewed":
            return previewed(change, ledger.plan(change.id), "ok")
        case "awaiting":
            return _awaiting(ledger, change, ledger.plan(change.id))
        case "approved" if change.reason:
            hint = f"Once that is mended, {_how_to_run(change)}."
            return {
                **failure(RefusedError(f"It is approved, but could not start. {change.reason}", code="not_started")),
                "next": hint,
            }
        case "approved":
            hint = f"It is approved and about to start. If it does not, {_how_to_run(change)}."
            return {**running(change.id), "next": hint}
        case "queued" | "running" if change.workspace:
            return {
                **running(change.id),
                **(ledger.noted(change.id, "progress") or {"progress": {"phase": "starting"}}),
            }
        case "queued" | "running":
            return running(change.id)
        case "rejected":
            why = f" Their reason: {change.reason}" if change.reason else ""
            return failure(
                RefusedError(f"{change.approver} rejected this change, and nothing ran.{why}", code="rejected")
            )
        case "expired" if change.workspace and change.id.startswith("job_"):
            problem = "No runner took this job in time, and nothing ran. The operator can see why in the runner's log."
            hint = "Make the same call again. A plan is not used up by a job that never started."
            return {**failure(RefusedError(problem, code="expired")), "next": hint}
        case "expired" if change.key:
            return failure(
                RefusedError(
                    "This job was not started in time, and nothing ran. Submit it under a new key.", code="expired"
                )
            )
        case "expired":
            return failure(
                RefusedError("This change expired, and nothing ran. Make the dry run again.", code="expired")
            )
    # A process can die between storing its result and saying so.
    if result := ledger.result(change.id):
        return result
    if change.state == "finished":
        raise NotFoundError("The result of this job is no longer kept. Make the call again.")
    if change.workspace:
        problem = (
            f"The runner of this job died, and nothing will rerun. If {change.workspace} needs recovery, call recover."
        )
        return {**failure(OutcomeUnknownError(problem)), **(ledger.noted(change.id, "progress") or {})}
    done = changeset(change.id, (entry for entry, _ in ledger.journal(change.id)))
    what = (
        "changes lists the writes that it had started; check each whose outcome is unknown"
        if done
        else "It had started no write"
    )
    return {
        **failure(OutcomeUnknownError(f"The process that ran this died, and nothing will rerun. {what}.")),
        "changes": [],
        **done,
    }
