"""The subcommands that need a runner: what is checked before a job is queued, and the wait for its result."""

import time
from collections.abc import Callable
from dataclasses import replace

from cloud_pilot.changes.model import Change, Plan
from cloud_pilot.errors import InputError, PilotError, RefusedError
from cloud_pilot.gate.run import Run
from cloud_pilot.timing import HAND_OVER_SECONDS
from cloud_pilot.tofu import access, adoption, plans
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.jobs import BusyError
from cloud_pilot.tofu.unfinished import check_recovered
from cloud_pilot.tofu.workspace import Order, Workspace
from cloud_pilot.tools.arguments import Tofu
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import standing

# A function has to answer before it would hand the call over, since the job already is what goes on.
_DEPLOYED_SECONDS = HAND_OVER_SECONDS - 3
_CANCEL_SECONDS = 3_600


class Ordering:
    def __init__(self, context: Context, run: Run, watch: Callable[[str], None], wait: float | None) -> None:
        self._context = context
        self._run = run
        self._watch = watch
        seconds = _DEPLOYED_SECONDS if context.settings.wiring else run.deadline.remaining() - 1
        self._answer_at = time.monotonic() + (seconds if wait is None else min(wait, seconds))

    def start(self, workspace: Workspace, order: Order) -> Result:
        """For a job that runs no saved plan."""
        check_recovered(self._context, workspace, order)
        access.policies_of(self._context, workspace, self._run)
        return self._queue(workspace, order, None)

    def change(self, workspace: Workspace, order: Order) -> Result:
        """Applies the caller's saved plan of that kind, or else makes one."""
        context, run = self._context, self._run
        self.check_writable(workspace)
        if found := plans.latest(context, workspace, order, run):
            return self._carry_on(workspace, *found)
        order = replace(order, go_on=True, unattended="idempotencyKey" in run.tags)
        if order.kind == "import":
            return self._carry_on(workspace, *adoption.plan(context, workspace, order, run))
        return self.start(workspace, order)

    def roll_back(self, workspace: Workspace, revision: int | None) -> Result:
        """A resend waits for the rollback that is running."""
        job = self._context.ledger.find(workspace.applying, self._run.caller)
        if job and job.state == "running" and workspace.is_rolled_back and not revision:
            return self._wait(job.id)
        return self.change(workspace, Order("rollback", workspace.rollback_target(revision)))

    def apply_saved(self, arguments: Tofu, *, ask: bool = False) -> Result:
        """With `ask`, it waits for a person even where policy would not."""
        context, run = self._context, self._run
        change = context.ledger.get(arguments.plan, run.caller)
        if not change.id.startswith("plan_"):
            raise InputError(f"{change.id} is not a plan. Give the id that plan, destroy or rollback answered with.")
        if arguments.workspace and arguments.workspace.strip().lower() != change.workspace:
            raise InputError(f"{change.id} is a plan of the workspace {change.workspace}. Name that one, or none.")
        workspace = access.opened(context, change.workspace, run, to_edit=True)
        if not plans.is_unused(context, change):
            if job := context.ledger.find(change.ran_as):
                context.jobs.launch_again(job, run.correlation)
            return self._wait(change.id)
        plan = context.ledger.plan(change.id)
        if arguments.subcommand not in ("apply", plan.stack["kind"]):
            raise InputError(f"{change.id} is no {arguments.subcommand}. If it is the plan that you mean, use apply.")
        self.check_writable(workspace)
        return self._carry_on(workspace, change, plan, ask=ask)

    def cancel(self, workspace: Workspace, job_id: str) -> Result:
        context, run = self._context, self._run
        holder = context.jobs.holder(workspace.name)
        if holder is None or job_id not in ("", holder.id):
            return {"status": "ok", "result": f"{job_id or workspace.name} is not running, so nothing was stopped."}
        if holder.owner != run.caller:
            access.opened(context, workspace.name, run, to_edit=True)
        context.ledger.record(holder, "cancelled", by=run.caller)
        # An approved plan that stayed open would start again by itself.
        if (plan := context.ledger.find(holder.gist.get("plan", ""))) and plan.state == "approved":
            plans.hand_to(context, plan, holder.id, holder.ticket)
        cancelled = RefusedError(f"{run.caller} cancelled this job before it started.", code="cancelled")
        if holder.state != "queued" or not context.jobs.end_unstarted(holder, cancelled):
            context.ledger.note(holder.id, "cancel", run.caller, _CANCEL_SECONDS)
        while (current := context.jobs.holder(workspace.name)) and current.id == holder.id:
            if time.monotonic() > self._answer_at:
                return {"status": "ok", "result": f"{holder.id} is stopping: it finishes what it has begun first."}
            time.sleep(0.1)
        return {"status": "ok", "result": f"{holder.id} has stopped. history shows what it had done."}

    def check_writable(self, workspace: Workspace) -> None:
        access.opened(self._context, workspace.name, self._run, to_edit=True)
        policies = access.policies_of(self._context, workspace, self._run)
        if all(policy.account.mode == "read-only" for policy in policies.values()):
            raise RefusedError(
                f"The mode of {' and '.join(policies)} is read-only, so {workspace.name} can be planned but not "
                "changed. Only the operator can change that, in cloud-pilot's configuration.",
                code="read_only",
            )

    def _carry_on(self, workspace: Workspace, change: Change, plan: Plan, *, ask: bool = False) -> Result:
        context, run = self._context, self._run
        order = Order("import" if plan.stack["kind"] == "import" else "apply", plan.stack["revision"], plan=change.id)
        check_recovered(context, workspace, order)
        policies = access.policies_of(context, workspace, run)
        if error := plans.staleness(plan, workspace) or plans.refusal(plans.needs_of(plan), policies):
            raise error
        if ask and change.state == "finished" and not change.approver:
            raise InputError(f"{change.id} was already queued without an approval. Plan again, and ask with that plan.")
        if change.state == "previewed" and (ask or plans.needs_approval(plan, policies)):
            plans.ask_for_approval(context, change, plan, run)
            return self._wait(change.id, seconds=0)
        if change.state == "awaiting":
            return self._wait(change.id, seconds=0)
        if change.ticket:
            run.tags["ticket"] = change.ticket
        return self._queue(workspace, order, change)

    def _queue(self, workspace: Workspace, order: Order, plan: Change | None) -> Result:
        context, run = self._context, self._run
        try:
            job = context.jobs.reserve(workspace.name, vars(order), run)
        except BusyError as error:
            # A client that sends its call again is waiting for the same thing.
            if error.holder.content == context.jobs.content_of(vars(order), run):
                if not plan or plans.hand_to(context, plan, error.holder.id, error.holder.ticket):
                    context.jobs.launch_again(error.holder, run.correlation)
                return self._wait(error.holder.id)
            raise
        if plan and not plans.hand_to(context, plan, job.id, job.ticket):
            context.jobs.end_unstarted(job, PilotError("Its plan was taken by another job.", code="conflict"))
            return self._wait(plan.id)
        context.jobs.launch(job, run.correlation)
        return self._wait(job.id)

    def _wait(self, change_id: str, seconds: float | None = None) -> Result:
        seconds = self._answer_at - time.monotonic() if seconds is None else seconds
        result = standing(self._context.ledger, change_id, self._run.caller, seconds)
        if result["status"] == "needs_approval":
            self._watch(result["id"])
        return result
