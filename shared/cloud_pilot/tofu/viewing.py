"""The subcommands that answer at once, from what is stored."""

from dataclasses import replace
from typing import Any

from cloud_pilot.changes.views import iso
from cloud_pilot.errors import NotFoundError
from cloud_pilot.gate.run import Run
from cloud_pilot.spelling import did_you_mean, quoted
from cloud_pilot.tofu import access
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.known_secrets import masked_content
from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.review import state_view
from cloud_pilot.tofu.review.secrets import Secrets
from cloud_pilot.tofu.stored_state import read_state, secrets_of
from cloud_pilot.tofu.supply.pins import pinned
from cloud_pilot.tofu.unfinished import needs_recovery
from cloud_pilot.tofu.workspace import Workspace
from cloud_pilot.tofu.workspaces import DRIFT_FAILURE, LAST_DRIFT
from cloud_pilot.tools.arguments import Tofu

_HISTORY_SHOWN = 200


def workspaces(context: Context, run: Run) -> list[dict[str, Any]]:
    mine = (each for each in context.workspaces.all() if access.may_see(context, each, run))
    return [describe(context, each) | _last_drift(context, each) for each in mine]


def _last_drift(context: Context, workspace: Workspace) -> dict[str, Any]:
    """What the latest check found, unless an apply has come since. One that failed is not clean."""
    if not workspace.drift_checked:
        return {}
    good, failed = (context.workspaces.noted(workspace.name, key) for key in (LAST_DRIFT, DRIFT_FAILURE))
    if failed and (not good or failed["time"] > good["time"]):
        return {"driftCheckFailed": failed["error"]["code"]}
    return {"drifted": len(good["findings"])} if good and good["stateVersion"] == workspace.state_version else {}


def describe(context: Context, workspace: Workspace) -> dict[str, Any]:
    default = workspace.bindings[""]
    facts = {
        "name": workspace.name,
        "owner": workspace.owner,
        "account": default.account,
        "region": default.region,
        "aliases": {key: each.account for key, each in workspace.bindings.items() if each != default},
        "revision": workspace.revision,
        "appliedRevision": workspace.applied,
        "driftChecked": workspace.drift_checked and iso(workspace.drift_checked),
        "needsRecovery": needs_recovery(context.jobs, context.workspaces, workspace),
    }
    return {key: value for key, value in facts.items() if value}


def read(context: Context, workspace: Workspace, arguments: Tofu, run: Run) -> dict[str, Any]:
    revision = context.workspaces.revision(workspace, arguments.revision or None)
    files, variables = revision.files, revision.variables
    if arguments.filename:
        if arguments.filename not in files:
            hint = did_you_mean(arguments.filename, files) or " Leave out filename for all."
            raise NotFoundError(f"Revision {revision.number} has no file {quoted(arguments.filename)}.{hint}")
        files = {arguments.filename: files[arguments.filename]}
    if not access.may_see_secrets(context, workspace, run):
        masked, variables = masked_content(context.workspaces, workspace, replace(revision, files=files))
        if masked != files:
            run.warn("Secret values in the files are masked. Move them to sensitive variables before you edit those.")
        files = masked
    pins = context.workspaces.noted(workspace.name, f"pins/{revision.number}")
    more = {"variables": variables, "providers": revision.providers, "pinned": pins and pinned(pins)}
    return {"revision": revision.number, "files": files, **{key: value for key, value in more.items() if value}}


def state(context: Context, workspace: Workspace, arguments: Tofu, run: Run) -> dict[str, Any]:
    stored, secrets = _state(context, workspace, run)
    return {"serial": stored.get("serial", 0), "resources": state_view.resources(stored, secrets, arguments.resource)}


def show(context: Context, workspace: Workspace, arguments: Tofu, run: Run) -> dict[str, Any]:
    if arguments.resource:
        return state(context, workspace, arguments, run)
    stored, secrets = _state(context, workspace, run)
    return {
        **describe(context, workspace),
        "backend": context.backend.location(workspace.name),
        "resources": state_view.resources(stored, secrets),
        "outputs": state_view.outputs(stored, secrets),
    }


def output(context: Context, workspace: Workspace, arguments: Tofu, run: Run) -> dict[str, Any]:
    outputs = state_view.outputs(*_state(context, workspace, run))
    if arguments.resource and arguments.resource not in outputs:
        hint = did_you_mean(arguments.resource, outputs) or " Leave out resource for all."
        raise NotFoundError(f"There is no output {quoted(arguments.resource)}.{hint}")
    return {name: value for name, value in outputs.items() if arguments.resource in ("", name)}


def history(context: Context, workspace: Workspace, arguments: Tofu, run: Run) -> list[dict[str, Any]]:
    entries = context.workspaces.history(workspace.name, _HISTORY_SHOWN + 1 if not arguments.revision else None)
    if arguments.revision:
        return [entry for entry in entries if entry.get("revision") == arguments.revision]
    if len(entries) > _HISTORY_SHOWN:
        run.warn(f"These are the latest {_HISTORY_SHOWN} events. Give revision for those of an earlier one.")
    return entries[:_HISTORY_SHOWN]


def _state(context: Context, workspace: Workspace, run: Run) -> tuple[State, Secrets]:
    _, stored = read_state(context, workspace)
    if workspace.applying:
        run.warn(f"{workspace.applying} has not saved all that it did, so the state may lack things.")
    secrets = secrets_of(context, workspace, stored)
    secrets.allowed = access.may_see_secrets(context, workspace, run)
    return stored, secrets
