"""Checks a workspace for drift, and tells others of each finding once."""

import time
from dataclasses import replace
from typing import Any

from cloud_pilot.errors import PilotError
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.attribution import changed_by
from cloud_pilot.tofu.runner.planning import make_plan
from cloud_pilot.tofu.stored_state import read_state
from cloud_pilot.tofu.workspaces import DRIFT_TOLD, LAST_DRIFT
from cloud_pilot.tools.envelope import Result

_EVENTS = {"drift.found": "Drift Found", "drift.failed": "Drift Check Failed"}
# CloudTrail answers two lookups a second.
_MOST_LOOKED_UP = 20
_PUT_BACK = {"deleted": "create", "changed": "update"}
_INTERNAL = ("providerKey", "fingerprint")


def check_drift(work: Assignment) -> Result:
    """It plans the revision that was applied, so edits since then are no drift. It takes no lock on the state."""
    context, workspace = work.context, work.workspace
    stored = read_state(context, workspace)
    work.secrets.learn_state(stored[1])
    findings = {
        finding["fingerprint"]: {
            **{key: value for key, value in finding.items() if key not in _INTERNAL},
            "changedBy": changed_by(work, finding, ask_cloud=number < _MOST_LOOKED_UP),
        }
        for number, finding in enumerate(make_plan(work, stored).drift)
    }
    tell(context, workspace.name, "drift.found", findings, work.run)
    work.workspace = work.context.workspaces.update(work.workspace.name, lambda _: {"drift_checked": time.time()})
    drift = list(findings.values())
    with work.on_the_side("the findings"):
        last = {"time": time.time(), "revision": work.order.revision, "stateVersion": workspace.state_version}
        context.workspaces.note(workspace.name, LAST_DRIFT, {**last, "findings": drift})
    resources = [{"address": each["address"], "action": _PUT_BACK[each["action"]]} for each in drift]
    deleted = sum(each["action"] == "deleted" for each in drift)
    is_edited = work.revision(workspace.revision) != replace(
        work.revision(work.order.revision), number=workspace.revision
    )
    result: Result = {
        "status": "ok",
        "workspace": workspace.name,
        "revision": work.order.revision,
        "result": {"drifted": len(drift), "unappliedEdits": is_edited},
        "drift": drift,
        "plan": {"add": deleted, "change": len(drift) - deleted, "destroy": 0, "resources": resources},
    }
    if is_edited:
        work.run.warn(
            f"Revision {workspace.revision} has edits that are not applied. They are no drift: plan shows them."
        )
    if drift:
        result["next"] = "To put it back, call plan and apply. To keep it, edit the HCL to match."
    return result


def tell(context: Context, name: str, event: str, news: dict[str, dict[str, Any]], run: Run) -> None:
    """`news` is all that holds now, by fingerprint. What could not be told is tried again at the next check."""
    told: dict[str, list[str]] = context.workspaces.noted(name, DRIFT_TOLD) or {}
    done = []
    for fingerprint, facts in news.items():
        detail = {"workspace": name, **facts}
        for channel in ("bus", "webhook"):
            try:
                if (mark := f"{channel}/{fingerprint}") not in told.get(event, ()):
                    if channel == "bus":
                        context.publish(_EVENTS[event], context.fit(run.caller, detail))
                    else:
                        context.approval.announce(event, detail)
                done.append(mark)
            except PilotError as error:
                run.warn(f"A finding was not passed on, and will be at the next check. {error}")
    # A check that works ends any failure. One that fails says nothing of the findings.
    context.workspaces.note(name, DRIFT_TOLD, {**(told if event == "drift.failed" else {}), event: done})
