"""`delete`: forgets a draft of the caller's own, and frees its name. Nobody approves it, so it takes nothing else."""

from cloud_pilot.errors import RefusedError
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.jobs import BusyError
from cloud_pilot.tofu.stored_state import read_state
from cloud_pilot.tofu.workspace import Workspace
from cloud_pilot.tools.envelope import Result


def delete(context: Context, workspace: Workspace, run: Run) -> Result:
    name = workspace.name
    _check_own_draft(context, workspace, run)
    # Every plan is stale from here on. A job that has got past that check holds the lease, so look once more.
    workspace = context.workspaces.update(name, lambda now: {"state_version": now.state_version + 1})
    _check_own_draft(context, workspace, run)
    if not context.workspaces.delete(workspace):
        raise RefusedError(f"{name} has just been changed, so it was kept. Look at it again.", code="conflict")
    facts = {**run.tags, "run": run.id, "operation": "delete", "workspace": name, "outcome": "ok"}
    context.audit.record("tofu", run.caller, facts)
    return {"status": "ok", "result": f"{name} is deleted, with its files and history. The audit log is kept."}


def _check_own_draft(context: Context, workspace: Workspace, run: Run) -> None:
    name = workspace.name
    if holder := context.jobs.holder(name):
        raise BusyError(holder)
    has_run = workspace.lineage or workspace.ever_applied or workspace.applying or workspace.is_partly_applied
    if has_run or read_state(context, workspace)[0]:
        raise RefusedError(
            f"{name} has been applied or has a state, so it is kept: a rollback needs its revisions, even after a "
            "destroy. delete takes only a draft. To remove its resources from the cloud, call destroy.",
            code="not_empty",
        )
    if {entry.get("by") for entry in context.workspaces.history(name)} != {run.caller}:
        raise RefusedError(
            f"{name} is not your work alone, so it is kept. history shows who has worked on it.", code="not_empty"
        )
