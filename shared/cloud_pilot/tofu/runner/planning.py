"""`init`, `validate` and every kind of plan."""

import base64
import json
import stat
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

from cloud_pilot.errors import LimitError
from cloud_pilot.gate.own_stores import touched
from cloud_pilot.tofu import plans
from cloud_pilot.tofu.confinement.folders import entries
from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.review.drift import drifted
from cloud_pilot.tofu.review.plan import Review, review
from cloud_pilot.tofu.runner import doubts
from cloud_pilot.tofu.runner.applying import PLAN_FILE, apply
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.keeping import locked
from cloud_pilot.tofu.runner.process import Ended
from cloud_pilot.tofu.runner.session import STATE_FILE, Session, session
from cloud_pilot.tofu.supply.pins import Pins, pinned
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.standing import previewed, standing

MAX_SAVED_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Planned:
    review: Review
    drift: list[dict[str, Any]]
    pins: Pins
    files: dict[str, bytes]
    """The plan, and whatever its data sources wrote, such as an archive that the apply will upload."""


def init(work: Assignment) -> Result:
    pins = work.pins(work.revision(work.order.revision), {})
    modules = {
        key: pin["package"]["version"] or pin["package"]["commit"]
        for key, pin in pins["modules"].items()
        if "package" in pin
    }
    return {"status": "ok", "result": {"providers": pinned(pins), "modules": modules}}


def validate(work: Assignment) -> Result:
    revision = work.revision(work.order.revision)
    with session(work, revision, work.pins(revision, {})) as tofu:
        work.course.enter("validating")
        tofu.check(validated(tofu))
    return {"status": "ok", "result": {"valid": True, "revision": revision.number}}


def validated(tofu: Session) -> Ended:
    ended = tofu.tofu("validate", "-json")
    for diagnostic in json.loads(ended.output or "{}").get("diagnostics", ()):
        ended.take(diagnostic)
    return ended


def make_plan(work: Assignment, stored: tuple[bytes, State]) -> Planned:
    context, workspace, config = work.context, work.workspace, work.context.settings.config
    revision = work.revision(work.order.revision)
    pins = work.pins(revision, stored[1])
    with session(work, revision, pins, stored) as tofu:
        work.course.enter("planning")
        before = dict(entries(tofu.folder))
        destroy = ["-destroy"] * (work.order.kind == "destroy")
        tofu.check(tofu.tofu("plan", "-json", "-lock=false", f"-out={PLAN_FILE}", *destroy, on_event=lambda _: None))
        files = _written(tofu, before)
        work.course.enter("reading the plan")
        ended = tofu.tofu("show", "-json", PLAN_FILE)
        if error := tofu.failure(ended):
            raise error
    shown, state = json.loads(ended.output), stored[1]
    catalogs = partial(context.gate.library.get, deadline=work.run.deadline)
    own = partial(touched, config, wiring=context.settings.wiring)
    reviewed = review(shown, workspace.bindings, work.policies, catalogs, work.secrets, state=state, own=own)
    key = context.stores.key("drift")
    drift = drifted(shown, config.tofu.drift.ignore, workspace.name, work.secrets, state=state, key=key)
    return Planned(reviewed, drift, pins, files)


def plan(work: Assignment) -> Result:
    context, run, order = work.context, work.run, work.order
    with locked(work) as keeper:
        stored = keeper.stored
        planned = make_plan(work, stored)
    reviewed = planned.review
    for warning in reviewed.warnings:
        run.warn(warning)
    doubts.warn(work, stored[1])
    if planned.drift:
        addresses = ", ".join(finding["address"] for finding in planned.drift[:5])
        run.warn(
            f"This puts back what was changed outside the workspace, in {addresses}. The subcommand drift says more."
        )
    refusal = plans.refusal(reviewed.needs, work.policies)
    saved = {
        "files": {name: base64.b64encode(data).decode() for name, data in planned.files.items()},
        "state": sha256(stored[0]).hexdigest(),
        "pins": planned.pins,
        "secrets": work.secrets.as_json(),
    }
    change, kept = plans.keep(
        context,
        work.workspace,
        order,
        run,
        shown=reviewed.plan,
        views=reviewed.views,
        needs=reviewed.needs,
        saved=saved,
    )
    if change.state != "previewed":
        return standing(context.ledger, change.id, run.caller, 0)
    result = previewed(change, kept, "ok")
    if refusal:
        run.warn(refusal.message)
        refused = {**result, "next": "Policy would refuse to apply this: see warnings.", "refusal": refusal.as_json()}
        return {**result, **failure(refusal), "next": "Nothing was changed."} if order.go_on else refused
    if not order.go_on:
        return result
    if plans.needs_approval(kept, work.policies):
        return plans.ask_for_approval(context, change, kept, run)
    if not order.unattended and any(work.policies[need.account].needs_dry_run(need.access) for need in reviewed.needs):
        return previewed(change, kept, "needs_dry_run")
    if not work.job.claim(change):
        return result
    return apply(work, change.id)


def _written(tofu: Session, before: dict[str, Any]) -> dict[str, bytes]:
    sizes = {
        name: status.st_size
        for name, status in entries(tofu.folder)
        if stat.S_ISREG(status.st_mode)
        and not name.startswith(STATE_FILE)
        and (name not in before or status.st_mtime_ns != before[name].st_mtime_ns)
    }
    if sum(sizes.values()) > MAX_SAVED_BYTES:
        raise LimitError("The plan and the files that it wrote are over 50 MB. Keep large archives in a bucket.")
    return {name: tofu.read(name) for name in sizes}
