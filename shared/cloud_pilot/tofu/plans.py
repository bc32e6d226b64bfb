"""A saved plan. It is a change like any other, so it expires, waits for approval and works once."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

from cloud_pilot.catalog.model import Access
from cloud_pilot.changes.model import Change, Plan, Program, Step, new_id
from cloud_pilot.errors import NotFoundError, RefusedError
from cloud_pilot.gate.policy import Policy
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.review.needs import Need, need_approval, refusals
from cloud_pilot.tofu.workspace import Order, Workspace
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import asked

_REFUSALS_SHOWN = 5


def keep(
    context: Context,
    workspace: Workspace,
    order: Order,
    run: Run,
    *,
    shown: dict[str, Any],
    views: list[dict[str, Any]],
    needs: list[Need],
    saved: dict[str, Any] | None = None,
) -> tuple[Change, Plan]:
    """`shown` is the result's `plan`. `saved` is what only a runner needs.

    An order that goes on gets the plan that a copy of its call has kept meanwhile, if there is one.
    """
    ledger, now, default = context.ledger, time.time(), workspace.bindings[""]
    stack = {
        "workspace": workspace.name,
        "revision": order.revision,
        "kind": order.kind,
        "plan": shown,
        "head": workspace.revision,
        "stateVersion": workspace.state_version,
        "needs": [asdict(need) for need in needs],
        "import": [order.resource, order.id],
    }
    steps = [
        Step(
            default.provider,
            **{key: view[key] for key in ("account", "region", "service", "operation")},
            number=view["step"],
            params={},
            access=Access(view["access"]),
            order=view["step"],
            occurrence=0,
            targets=None,
            target_state="",
            view=view,
        )
        for view in views
    ]
    accounts = {binding.account: binding.account_id for binding in workspace.bindings.values()}
    last = ledger.find(_latest_id(context, workspace, order, run), run.caller)
    if last and last.state == "rejected":
        run.warn(f"{last.approver} rejected an earlier plan of this, {last.id}.")
    if last and order.go_on and steps and (ran := _repeated(context, workspace, order, last)):
        stack["repeats"] = ran
        run.warn(f"The same call has already been run, as {ran}. Check that this plan does not just do it twice.")
    plan = Plan(Program(), "", 0, {}, steps, accounts, run.warnings(), [], stack)
    until = now + context.settings.config.changes.preview_seconds
    change = Change(
        new_id("plan"), run.caller, "previewed", now, until, run.tags.get("ticket", ""), workspace=workspace.name
    )
    ledger.record(change, "previewed", run=run.id, writes=len(steps), workspace=workspace.name, revision=order.revision)
    change = ledger.create_previewed(change, plan)
    if saved:
        ledger.note(change.id, "saved", saved, ledger.longest_open + 60)
    usable = partial(_usable, context, workspace, order, run.caller) if order.go_on else None
    first = context.workspaces.note(workspace.name, _latest(context, order, run), change.id, unless=usable)
    return (change, plan) if first == change.id else (ledger.give_way(change, first), ledger.plan(first))


def latest(context: Context, workspace: Workspace, order: Order, run: Run) -> tuple[Change, Plan] | None:
    """The caller's last plan of this kind and revision, if it is still of use."""
    return _usable(context, workspace, order, run.caller, _latest_id(context, workspace, order, run))


def _usable(
    context: Context, workspace: Workspace, order: Order, owner: str, plan_id: str
) -> tuple[Change, Plan] | None:
    change = context.ledger.find(plan_id, owner)
    if not change or not (plan := _plan_for(context, change, order)):
        return None
    # Only its id runs a repeat, or each second resend would apply what never settles, such as a timestamp.
    is_held = change.state == "previewed" and "repeats" in plan.stack and order.kind != "import"
    return None if is_held or staleness(plan, workspace) or not is_unused(context, change) else (change, plan)


def _repeated(context: Context, workspace: Workspace, order: Order, last: Change) -> str:
    """The plan with which the same order has been carried out, if that was the last job to change the state."""
    if not (plan := _plan_for(context, last, order)):
        return ""
    if not (jobs_since := workspace.state_version - plan.stack["stateVersion"]):
        return str(plan.stack.get("repeats", ""))
    return last.id if jobs_since == 1 and last.ran_as and plan.steps else ""


def _plan_for(context: Context, change: Change, order: Order) -> Plan | None:
    """The change's plan, if that is still kept and is for what is ordered."""
    try:
        plan = context.ledger.plan(change.id)
    except NotFoundError:
        return None
    # An import may itself make a revision.
    key, ordered = ("import", [order.resource, order.id]) if order.kind == "import" else ("revision", order.revision)
    return plan if plan.stack[key] == ordered else None


def is_unused(context: Context, change: Change) -> bool:
    """Whether it is open, or was handed to a job that never started and that nobody cancelled."""
    if change.state != "finished":
        return change.state in ("previewed", "awaiting", "approved")
    job = context.ledger.find(change.ran_as) if change.until > time.time() else None
    return bool(job and (job.state == "expired" or job.reason))


def hand_to(context: Context, change: Change, job_id: str, ticket: str) -> bool:
    """Whether the plan, which was unused when it was read, is now that job's. Another process may have made it so."""
    ledger = context.ledger
    is_usable = change.state in ("previewed", "approved", "finished") and change.until > time.time()
    if is_usable and ledger.move(change, state="finished", ran_as=job_id, ticket=ticket, reason=""):
        return True
    return ledger.get(change.id, None).ran_as == job_id


def staleness(plan: Plan, workspace: Workspace) -> RefusedError | None:
    if plan.stack["head"] != workspace.revision:
        return stale(f"the workspace has been edited, and is at revision {workspace.revision}")
    return stale("another job has changed the state") if plan.stack["stateVersion"] != workspace.state_version else None


def stale(cause: str) -> RefusedError:
    return RefusedError(
        f"This plan is stale: since it was made, {cause}. Nothing was changed. Plan again.", code="stale_plan"
    )


def needs_of(plan: Plan) -> list[Need]:
    return [Need(**need) for need in plan.stack["needs"]]


def refusal(needs: list[Need], policies: Mapping[str, Policy]) -> RefusedError | None:
    """Why today's policy would stop the plan part way, if it would."""
    if not (found := refusals(needs, policies)):
        return None
    messages = list(dict.fromkeys(error.message for error in found))
    more = f" And {len(messages) - _REFUSALS_SHOWN} more." * (len(messages) > _REFUSALS_SHOWN)
    return RefusedError(
        f"This plan cannot be applied. {' '.join(messages[:_REFUSALS_SHOWN])}{more}", code=found[0].code
    )


def ask_for_approval(context: Context, change: Change, plan: Plan, run: Run) -> Result:
    change, problem = context.approval.request(change, plan, run.tags.get("ticket", ""), run.asker.groups)
    if problem:
        run.warn(problem)
    return asked(context.ledger, change, plan)


def needs_approval(plan: Plan, policies: Mapping[str, Policy]) -> bool:
    return need_approval(needs_of(plan), policies)


def _latest_id(context: Context, workspace: Workspace, order: Order, run: Run) -> str:
    return context.workspaces.noted(workspace.name, _latest(context, order, run)) or ""


def _latest(context: Context, order: Order, run: Run) -> str:
    return f"latest/{context.ledger.cipher.blind(run.caller, order.kind)}"
