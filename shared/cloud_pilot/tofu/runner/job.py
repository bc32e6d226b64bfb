"""Takes a queued job, checks it afresh as its caller, and leads it to its end."""

import logging
import threading
import time
from collections.abc import Callable

from cloud_pilot.caller import Caller
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.model import Change
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError, RefusedError, UnavailableError
from cloud_pilot.gate.roles import check_tool, role_of
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu import access, plans
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.jobs import BusyError
from cloud_pilot.tofu.runner import applying, drifting, importing, planning, recovery
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.course import Course
from cloud_pilot.tofu.runner.process import STOP_SECONDS
from cloud_pilot.tofu.schedule import is_due
from cloud_pilot.tofu.stored_state import secrets_of
from cloud_pilot.tofu.unfinished import check_recovered
from cloud_pilot.tofu.workspace import Order
from cloud_pilot.tofu.workspaces import DRIFT_FAILURE
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.task import Task, Tasks

log = logging.getLogger("cloud_pilot")

# One renewal that stalls, with its retries, must not stop an apply part way.
_DEPLOYED_LEASE = 25
_KINDS: dict[str, Callable[[Assignment], Result]] = {
    "init": planning.init,
    "validate": planning.validate,
    "plan": planning.plan,
    "destroy": planning.plan,
    "rollback": planning.plan,
    "apply": lambda work: applying.apply(work, work.order.plan),
    "import": lambda work: importing.adopt(work, work.order.plan),
    "recover": recovery.recover,
    "drift": drifting.check_drift,
}


def run_job(context: Context, queued: Change, ending: threading.Event) -> Result | None:
    """None if it was another runner's to take."""
    ledger, request = context.ledger, context.ledger.request(queued)
    if request is None or queued.state != "queued":
        return None
    is_sweep = "sweep" in request["order"]
    seconds = context.settings.config.tofu.timeout_ms / 1000
    deadline = Deadline(86_400 if is_sweep else seconds + STOP_SECONDS)
    run = Run(Caller(queued.owner, queued.groups), None, deadline, request["correlation"])
    job = Job(lambda: ledger, lambda: context.heartbeat, run, _DEPLOYED_LEASE if context.settings.wiring else 0)

    def work() -> Result:
        holder = context.jobs.holder(queued.workspace)
        if holder is None or holder.id != queued.id:
            raise UnavailableError("This job never got its workspace's lease, so it did nothing. Ask again.")
        if is_sweep:
            return _sweep(context, request["order"]["sweep"], run, ending)
        _take_plan(context, queued)
        run.tags["workspace"] = queued.workspace
        return _carry_out(
            context, job, queued, Order(**request["order"]), run, Course(ledger, queued.id, run, seconds, ending)
        )

    if not job.claim(queued):
        return None
    result = Task(Tasks(), run, job, work, lambda result: result).result()
    log.info("%s of %s ended: %s", queued.id, queued.workspace, result.get("error", {}).get("code", result["status"]))
    try:
        context.outcomes.report(ledger.get(queued.id, None))
    except PilotError as error:
        log.warning("The outcome of %s is left to the sweep. %s", queued.id, error)
    return result


def _take_plan(context: Context, job: Change) -> None:
    """The process that queued the job has done this already, unless it died."""
    if not (plan_id := job.gist.get("plan")) or (plan := context.ledger.get(plan_id, job.owner)).ran_as == job.id:
        return
    if not (plans.is_unused(context, plan) and plans.hand_to(context, plan, job.id, job.ticket)):
        raise RefusedError(f"{plan_id} can no longer be applied, so this job did nothing. Plan again.", code="expired")


def _carry_out(context: Context, job: Job, queued: Change, order: Order, run: Run, course: Course) -> Result:
    try:
        run.role = role_of(context.settings.config, run.asker)
        check_tool(run.role, "tofu")
        workspace = access.opened(context, queued.workspace, run)
        check_recovered(context, workspace, order)
        policies, secrets = access.policies_of(context, workspace, run), secrets_of(context, workspace, {})
        work = Assignment(context, job, queued.id, run, course, order, workspace, policies, secrets)
        try:
            return _KINDS[order.kind](work)
        except OSError as error:
            problem = f"The runner's files cannot be used: {error.strerror or error}. Check its disk space."
            raise UnavailableError(problem, code="runner_disk") from None
    except PilotError as error:
        if order.kind == "drift" and error is not course.stopped:
            drifting.tell(
                context, queued.workspace, "drift.failed", {error.code: {"error": failure(error)["error"]}}, run
            )
            context.workspaces.note(queued.workspace, DRIFT_FAILURE, {"time": time.time(), "error": error.as_json()})
            context.workspaces.update(queued.workspace, lambda _: {"drift_checked": time.time()})
        return {**failure(error), "logs": list(course.lines)} if course.lines else failure(error)
    finally:
        course.keep_log()


def _sweep(context: Context, names: list[str], run: Run, ending: threading.Event) -> Result:
    """Holds each workspace only while it checks that one. One that is busy is left to the next sweep."""
    checked = 0
    for name in names:
        workspace = context.workspaces.find(name)
        if ending.is_set() or not run.deadline.remaining():
            break
        if workspace and is_due(workspace, context.settings.config.tofu.drift):
            try:
                job = context.jobs.reserve(
                    name, vars(Order("drift", workspace.applied)), Run(run.asker, None, run.deadline)
                )
            except BusyError:
                continue
            checked += bool(run_job(context, job, ending))
    return {"status": "ok", "result": {"checked": checked}}
