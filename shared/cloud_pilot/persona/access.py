"""The accounts and clouds of which a caller may be told."""

from collections.abc import Sequence
from dataclasses import replace

from cloud_pilot.config.model import AccountConfig, Role
from cloud_pilot.gate.roles import has_account, has_tool, narrowed


def accounts_of(
    accounts: Sequence[AccountConfig], role: Role | None, writes: Sequence[str] = ("execute", "tofu")
) -> Sequence[AccountConfig]:
    """As this caller has them. Without any of the tools in `writes`, every one is read-only."""
    if role is None:
        return accounts
    role = role if any(has_tool(role, tool) for tool in writes) else replace(role, mode="read-only")
    return [narrowed(each, role) for each in accounts if has_account(role, each.label, each.account_id)]


def clouds_of(accounts: Sequence[AccountConfig], role: Role | None) -> list[str]:
    """An organisation counts, since only the cloud knows whether the role has one of its members."""
    mine = (a for a in accounts if role is None or a.organization or has_account(role, a.label, a.account_id))
    return list(dict.fromkeys(each.type for each in mine))
