"""`tofu`: leads each subcommand to what answers it."""

from collections.abc import Callable
from typing import Any

from cloud_pilot.errors import InputError, PilotError
from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu import access, adoption, deleting, viewing
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.ordering import Ordering
from cloud_pilot.tofu.subcommands import check_arguments
from cloud_pilot.tofu.workspace import Order, Workspace
from cloud_pilot.tools.arguments import Tofu
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import standing
from cloud_pilot.tools.tickets import attach_ticket

_VIEWS: dict[str, Callable[[Context, Workspace, Tofu, Run], Any]] = {
    "read": viewing.read,
    "state": viewing.state,
    "show": viewing.show,
    "output": viewing.output,
    "history": viewing.history,
}


class TofuTool:
    def __init__(self, context: Context, watch: Callable[[str], None]) -> None:
        self._context = context
        self._watch = watch

    def run(self, arguments: Tofu, run: Run) -> Result:
        attach_ticket(arguments.ticket, run)
        facts = {
            **run.tags,
            "run": run.id,
            "operation": arguments.subcommand,
            "workspace": arguments.workspace[:100] or None,
            "resource": mask_text(arguments.resource[:200]) or None,
        }
        # First, since nothing is done without a record. What a job then does has records of its own.
        self._context.audit.record("tofu", run.caller, {**facts, "outcome": "asked"})
        try:
            return self._answer(arguments, run)
        except PilotError as error:
            problem = {"code": error.code}
            self._context.audit.record("tofu", run.caller, {**facts, "outcome": "refused", "error": problem})
            raise

    def _answer(self, arguments: Tofu, run: Run) -> Result:
        context, subcommand = self._context, arguments.subcommand
        check_arguments(arguments)
        if subcommand == "workspaces":
            return {"status": "ok", "result": viewing.workspaces(context, run)}
        if subcommand == "registry":
            from cloud_pilot.tofu.supply.registry import Registry

            return {
                "status": "ok",
                "result": Registry(context.settings.config.tofu).look_up(arguments.resource, run.deadline),
            }
        ordering = Ordering(context, run, self._watch, arguments.wait)
        if arguments.plan:
            if subcommand == "show":
                return standing(context.ledger, arguments.plan, run.caller, 0)
            return ordering.apply_saved(arguments, ask=arguments.ask_approval)
        workspace = self._workspace(arguments, run)
        if view := _VIEWS.get(subcommand):
            return {"status": "ok", "result": view(context, workspace, arguments, run)}
        if subcommand == "delete":
            ordering.check_writable(workspace)
            return deleting.delete(context, workspace, run)
        return self._act(ordering, workspace, arguments)

    def _workspace(self, arguments: Tofu, run: Run) -> Workspace:
        context = self._context
        if arguments.subcommand == "cancel" and arguments.id and not arguments.workspace:
            return access.opened(context, context.ledger.get(arguments.id, run.caller).workspace, run)
        if not arguments.workspace:
            raise InputError(f"{arguments.subcommand} needs workspace. The subcommand workspaces lists yours.")
        if arguments.subcommand == "import":
            adoption.check(arguments.resource, arguments.id)
        is_new = arguments.subcommand == "import" and not context.workspaces.find(arguments.workspace.strip().lower())
        if arguments.has_edits or is_new:
            from cloud_pilot.tofu.editing import edit

            return edit(context, arguments, run)
        if arguments.subcommand == "write":
            raise InputError("write needs hcl, files, variables or providers.")
        workspace = access.opened(context, arguments.workspace, run)
        access.check_default(workspace, arguments.account, arguments.region)
        return workspace

    def _act(self, ordering: Ordering, workspace: Workspace, arguments: Tofu) -> Result:
        head, subcommand = workspace.revision, arguments.subcommand
        match subcommand:
            case "init" | "validate" | "plan":
                return ordering.start(workspace, Order(subcommand, head))
            case "drift":
                return ordering.start(workspace, Order("drift", workspace.applied or head))
            case "recover":
                ordering.check_writable(workspace)
                return ordering.start(workspace, Order("recover", head))
            case "apply":
                return ordering.change(workspace, Order("plan", head))
            case "destroy":
                return ordering.change(workspace, Order("destroy", head))
            case "rollback":
                return ordering.roll_back(workspace, arguments.revision)
            case "import":
                return ordering.change(workspace, Order("import", head, resource=arguments.resource, id=arguments.id))
            case "cancel":
                return ordering.cancel(workspace, arguments.id)
        hint = "Call plan to see what this would change."
        return {"status": "ok", "result": viewing.describe(self._context, workspace), "next": hint}
