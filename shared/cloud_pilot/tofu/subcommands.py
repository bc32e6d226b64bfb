"""The arguments that each subcommand takes. Any other is refused: ignoring one could widen a change."""

from dataclasses import fields

from cloud_pilot.errors import InputError
from cloud_pilot.tools.arguments import Tofu

_ALWAYS = ("subcommand", "workspace", "account", "region", "ticket", "wait", "ask_approval")
_EDITS = ("hcl", "filename", "files", "variables", "providers", "accounts")
_TAKEN = {
    "registry": ("resource",),
    "write": _EDITS,
    "read": ("filename", "revision"),
    "init": _EDITS,
    "validate": _EDITS,
    "plan": _EDITS,
    "apply": (*_EDITS, "plan"),
    "destroy": ("plan",),
    "rollback": ("revision", "plan"),
    "import": (*_EDITS, "resource", "id", "plan"),
    "state": ("resource",),
    "output": ("resource",),
    "show": ("resource", "plan"),
    "history": ("revision",),
    "cancel": ("id",),
}
_INSTEAD = {
    ("apply", "id"): "Give a plan's id as plan.",
    ("apply", "resource"): "It applies the whole workspace.",
    ("apply", "revision"): "It applies the latest; rollback goes back to another.",
    ("destroy", "resource"): "It destroys the whole workspace. To destroy one resource, remove its block and apply.",
}


def check_arguments(arguments: Tofu) -> None:
    subcommand = arguments.subcommand
    if arguments.ask_approval and (not arguments.plan or subcommand == "show"):
        raise InputError("askApproval goes with apply and a plan's id. Call plan first.")
    taken = _TAKEN.get(subcommand, ())
    given = [each.name for each in fields(arguments) if each.name not in _ALWAYS and getattr(arguments, each.name)]
    for name in given:
        if name not in taken:
            usual = f"It takes {', '.join(taken)}." if taken else "Leave it out."
            raise InputError(f"{subcommand} takes no {name}. {_INSTEAD.get((subcommand, name), usual)}")
        if arguments.plan and name != "plan":
            raise InputError(f"A saved plan is what it is, so give no {name} with it.")
