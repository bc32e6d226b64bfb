"""`delete`: forgets a workspace that manages nothing, and frees its name."""

from cloud_pilot.errors import RefusedError
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu import access
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.jobs import BusyError
from cloud_pilot.tofu.stored_state import read_state
from cloud_pilot.tofu.workspace import Workspace
from cloud_pilot.tools.envelope import Result


def delete(context: Context, workspace: Workspace, run: Run) -> Result:
    name = workspace.name
    access.opened(context, name, run, to_edit=True)
    _check_unused(context, workspace)
    # Every plan is stale from here on. A job that has got past that check holds the lease, so look once more.
    workspace = context.workspaces.update(name, lambda now: {"state_version": now.state_version + 1})
    _check_unused(context, workspace)
    if not context.workspaces.delete(workspace):
        raise RefusedError(f"{name} has just been changed, so it was kept. Look at it again.", code="conflict")
    facts = {**run.tags, "run": run.id, "operation": "delete", "workspace": name, "outcome": "ok"}
    context.audit.record("tofu", run.caller, facts)
    return {"status": "ok", "result": f"{name} is deleted, with its files and history. The audit log is kept."}


def _check_unused(context: Context, workspace: Workspace) -> None:
    name = workspace.name
    if holder := context.jobs.holder(name):
        raise BusyError(holder)
    if workspace.applying:
        raise RefusedError(f"The state of {name} may lack things. Call recover first.", code="needs_recovery")
    _, state = read_state(context, workspace)
    # The backend keeps the state, and the next workspace of this name will start from it.
    if state.get("resources") or state.get("outputs"):
        raise RefusedError(
            f"{name} still has resources or outputs in its state. destroy deletes them in the cloud. To keep them "
            "there, apply HCL that has only a removed block for each, with destroy = false.",
            code="not_empty",
        )
