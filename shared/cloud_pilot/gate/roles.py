"""A caller's role: the tools, accounts and highest mode that they have. It only ever narrows an account's policy."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import get_args

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import Settings
from cloud_pilot.config.model import AccountConfig, Config, Mode, Role
from cloud_pilot.errors import RefusedError
from cloud_pilot.toolsets import TOOL_SETS, set_of

_MODES = get_args(Mode)
_CHANGING = ("execute", "tofu")
# What a signed-in caller has while the configuration gives no roles.
_READER = Role(tools=(*Role().tools, "terraform"))

HOST = "host:"
"""Before its alias, this names a host wherever an account would be named: in changes, and in the audit log."""


def role_of(config: Config, caller: Caller) -> Role | None:
    """None for a caller who has all that the accounts allow. Raises for one to whom the configuration gives nothing."""
    kind, name = caller.name.partition(":")[0], role_name(config, caller)
    role = config.roles[name] if name else _READER if kind == "oauth" else None
    if role and kind == "queue":
        # Its results go to an event bus, for others to read too.
        return replace(role, allow_secrets=False)
    if role and not caller.may_write:
        return replace(role, mode="read-only", tools=tuple(tool for tool in role.tools if tool not in _CHANGING))
    return role


def role_name(config: Config, caller: Caller) -> str:
    """Empty for a caller who needs none."""
    kind, _, name = caller.name.partition(":")
    if kind == "oauth":
        return _signed_in_role(config, name, caller.groups)
    if kind == "queue":
        if not (sender := next((each for each in config.senders if each.name == name), None)):
            raise RefusedError(f"The sender {name} is not in the configuration, so nothing runs in its name.")
        return sender.role
    if kind != "key":
        return ""
    entry = next((key for key in config.http.api_keys if key.name == name), None)
    if (entry is None and name != "default") or not config.http.api_keys_enabled:
        raise RefusedError(f"The API key {name} is not in the configuration, so nothing runs in its name.")
    return entry.role if entry else ""


def _signed_in_role(config: Config, subject: str, groups: Sequence[str]) -> str:
    oauth = config.http.oauth
    if oauth.is_on and (subject in oauth.allowed_subjects or not oauth.allowed_subjects):
        by_group = next((role for group, role in oauth.groups.items() if group in groups), "")
        if (name := oauth.subjects.get(subject) or by_group or oauth.default_role) or not oauth.roles:
            return name
    raise RefusedError(f"The subject {subject} has no role here. Ask the operator for one.", code="no_role")


def has_tool(role: Role | None, tool: str) -> bool:
    return role is None or (tools.name if (tools := set_of(tool)) else tool) in role.tools


def sets_of(settings: Settings, role: Role | None) -> list[str]:
    """The optional sets of tools that are on, and that the role has."""
    return [each.name for each in TOOL_SETS if each.is_on(settings) and has_tool(role, each.prefix)]


def check_tool(role: Role | None, tool: str) -> None:
    if not has_tool(role, tool):
        what = f"tools called {tools.name}" if (tools := set_of(tool)) else f"tool {tool}"
        raise RefusedError(f"Your role does not have the {what}. Ask the operator for it.", code="tool_not_allowed")


def has_account(role: Role | None, name: str, account_id: str = "") -> bool:
    if name.startswith(HOST):
        return has_host(role, name.removeprefix(HOST))
    return role is None or any(
        fnmatchcase(name.lower(), pattern.lower()) or (account_id and pattern.lstrip("0") == account_id.lstrip("0"))
        for pattern in role.accounts
    )


def has_host(role: Role | None, alias: str) -> bool:
    return role is None or any(fnmatchcase(alias.lower(), pattern.lower()) for pattern in role.hosts)


def narrowed(account: AccountConfig, role: Role | None) -> AccountConfig:
    return account if role is None else _narrowed(account, role.mode, role.allow_secrets)


@lru_cache(4096)
def _narrowed(account: AccountConfig, highest: Mode, allow_secrets: bool) -> AccountConfig:
    # A read-write role waits for approval before a destructive step, whatever the account lets others do.
    approval = "destructive" if highest == "read-write" and account.approval == "none" else account.approval
    mode = min(account.mode, highest, key=_MODES.index)
    return replace(account, mode=mode, approval=approval, allow_secrets=account.allow_secrets and allow_secrets)
