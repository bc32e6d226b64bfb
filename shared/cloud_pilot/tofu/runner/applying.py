"""Runs a saved plan."""

import base64
import re
from hashlib import sha256
from typing import Any

from cloud_pilot.changes.model import Change, Plan
from cloud_pilot.errors import NotFoundError, PilotError, RefusedError
from cloud_pilot.tofu import editing, plans
from cloud_pilot.tofu.review.state_file import instances
from cloud_pilot.tofu.review.state_view import outputs
from cloud_pilot.tofu.runner import doubts
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.journal import Journal
from cloud_pilot.tofu.runner.keeping import Keeper, locked
from cloud_pilot.tofu.runner.process import Ended
from cloud_pilot.tofu.runner.session import Session, session
from cloud_pilot.tofu.supply.pins import Pins
from cloud_pilot.tofu.workspace import Revision
from cloud_pilot.tofu.workspaces import DRIFT_TOLD
from cloud_pilot.tools.envelope import Result, failure

PLAN_FILE = "cloud-pilot.tfplan"
_PROVIDER_DIED = re.compile(r"Plugin did not respond|Plugin error|Request cancelled|plugin crashed")
_COUNTED = {"create": "add", "update": "change", "delete": "destroy"}


def cleared(work: Assignment, plan_id: str) -> tuple[Change, Plan]:
    """Raises unless the plan is still current, and the policy that holds now allows it."""
    ledger = work.context.ledger
    change, plan = ledger.get(plan_id, work.run.caller), ledger.plan(plan_id)
    work.run.tags.update(plan=plan_id, **({"approver": change.approver} if change.approver else {}))
    current = work.context.workspaces.find(work.workspace.name)
    assert current
    work.workspace = current
    if error := plans.staleness(plan, current) or plans.refusal(plans.needs_of(plan), work.policies):
        raise error
    if not change.approver and plans.needs_approval(plan, work.policies):
        raise RefusedError("Policy has come to ask for approval of this plan. Plan again.", code="not_approved")
    return change, plan


def apply(work: Assignment, plan_id: str) -> Result:
    change, plan = cleared(work, plan_id)
    if (saved := work.context.ledger.noted(plan_id, "saved")) is None:
        raise NotFoundError(f"The plan {plan_id} has expired. Plan again.", code="expired")
    work.secrets.learn(saved["secrets"]["values"])
    with locked(work) as keeper:
        if sha256(keeper.stored[0]).hexdigest() != saved["state"]:
            raise plans.stale("the state has been changed outside cloud-pilot")
        result = _run(work, keeper, plan, saved)
    if change.approver and (
        problem := work.context.approval.notify("change.finished", change, outcome=result["status"])
    ):
        work.run.warn(problem)
    return result


def _run(work: Assignment, keeper: Keeper, plan: Plan, saved: dict[str, Any]) -> Result:
    event, journal = "apply" if plan.stack["kind"] == "plan" else plan.stack["kind"], Journal(work, keeper.stored[1])
    revision = work.revision(plan.stack["revision"])
    files = {name: base64.b64decode(text) for name, text in saved["files"].items()}
    accounts = {need.account for need in plans.needs_of(plan)}
    with session(work, revision, saved["pins"], keeper.stored, more_files=files, writes_to=accounts) as tofu:
        work.course.enter("applying", sum(plan.stack["plan"][key] for key in _COUNTED.values()))
        number = _restored(work, revision, saved["pins"]) if event == "rollback" else revision.number
        work.mark(number, is_partly_applied=True, is_rolled_back=event == "rollback")
        work.add_to_history(f"{event} started", revision=number)
        ended = tofu.tofu(
            "apply",
            "-json",
            "-lock=false",
            PLAN_FILE,
            on_event=journal.take,
            tick=lambda: keeper.keep_up(tofu),
            before_write=journal.secure,
        )
        applied = None if ended.code else 0 if event == "destroy" else number
        has_news = any(step["outcome"] == "ok" and step["action"] != "update" for step in journal.steps.values())
        error: PilotError | None = None
        try:
            # One that was killed is reported as that, and not as a fault of the disk.
            keeper.save(tofu, has_news=has_news and ended.code in (0, 1), applied=applied)
            if not _may_have_missed(work, tofu, ended, journal, keeper):
                keeper.settle(applied)
            tofu.check(ended)
            # What was put back is news again if it comes back.
            with work.on_the_side("the list of known drift"):
                work.context.workspaces.note(work.workspace.name, DRIFT_TOLD, None)
            with work.on_the_side("the list of what is uncertain"):
                doubts.forget(work)
        except PilotError as problem:
            error = problem
    result = _report(work, keeper, journal, event, number, error)
    if error is None and (imported := plan.stack["plan"].get("import")):
        result["plan"]["import"] = imported
    return result


def _may_have_missed(work: Assignment, tofu: Session, ended: Ended, journal: Journal, keeper: Keeper) -> bool:
    """Whether something may have been made that the state does not have."""
    if not ended.code:
        return False
    if ended.code != 1 or any(write["outcome"] == "unknown" for write in tofu.proxy.writes):
        return True
    held = {each.address for each in instances(keeper.stored[1])}
    steps = journal.steps.values()
    missing = {step["outcome"] for step in steps if step["action"] == "create" and step["address"] not in held}
    # A provider that dies or is interrupted may never have read the answer to its call.
    has_died = any(_PROVIDER_DIED.search(problem.message) for problem in ended.errors)
    return "ok" in missing or bool(missing and (has_died or (work.course.stopped and tofu.proxy.writes)))


def _restored(work: Assignment, revision: Revision, pins: Pins) -> int:
    """A rollback becomes the latest revision, so that the next plan does not undo it."""
    saved = editing.save(work.context, work.workspace, revision, work.run, f"restore revision {revision.number}")
    if saved is None:
        raise plans.stale("the workspace has been changed")
    work.workspace = saved
    work.keep_pins(saved.revision, pins)
    return saved.revision


def _report(
    work: Assignment, keeper: Keeper, journal: Journal, event: str, number: int, error: PilotError | None
) -> Result:
    steps = [
        {key: value for key, value in step.items() if value and key not in ("number", "isNew")}
        for step in journal.steps.values()
    ]
    counts = {
        name: sum((step["action"], step["outcome"]) == (action, "ok") for step in steps)
        for action, name in _COUNTED.items()
    }
    work.add_to_history(event, revision=number, status="error" if error else "ok", error=error and error.code, **counts)
    result: Result = {"workspace": work.workspace.name, "revision": number}
    result["plan"] = {**counts, "resources": work.secrets.by_value(steps)}
    if error is None:
        return {"status": "ok", **result, "result": {"outputs": outputs(keeper.stored[1], work.secrets)}}
    if work.workspace.applying:
        hint = "plan lists what was done, but the state may lack some of it. Call tofu with the subcommand recover."
    else:
        back = "roll back to another revision" if event == "rollback" else "use rollback"
        hint = f"plan lists what was done, and the state has it. Mend the cause and plan again, or {back}."
    return {**failure(error), **result, "next": hint}
