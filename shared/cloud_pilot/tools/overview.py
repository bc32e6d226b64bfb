"""`status` without an id: the accounts, hosts and organisations that the caller can reach, and their rights."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cloud_pilot.config.load import Settings
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.accounts import Account
from cloud_pilot.gate.admission import region_for
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.policy import policy_of
from cloud_pilot.gate.roles import has_account, has_host, narrowed, sets_of
from cloud_pilot.gate.run import Run
from cloud_pilot.tools.envelope import Result

# So that one account whose credentials hang does not hold up the others.
_SECONDS_EACH = 8


def beside_clouds(settings: Settings, aliases: Callable[[], Iterable[str]], run: Run) -> Result:
    """What the optional tools reach. Nothing is connected to, and hosts are only counted, since there may be 1,000."""
    sets, hcp = sets_of(settings, run.role), settings.config.hcp_terraform
    found: Result = {}
    if "hosts" in sets:
        found["hosts"] = {"count": sum(has_host(run.role, alias) for alias in aliases()), "tool": "host_list"}
    if "terraform" in sets:
        found["hcpTerraform"] = {"organizations": list(hcp.organizations), "tool": "terraform_list_workspaces"}
    return found


def overview(gate: Gate, run: Run) -> Result:
    """Each configured account is asked who we are, so broken credentials show here with their remedy."""
    accounts = gate.accounts

    def describe(account: Account) -> dict[str, Any]:
        config = narrowed(account.config, run.role)
        described: dict[str, Any] = {"name": account.name, "provider": config.type, "mode": config.mode}
        try:
            policy = policy_of(config, gate.library.get(config.type, run.deadline))
            described["region"] = region_for(account, None, policy, accounts.adapter(config.type))
            if config.mode != "read-only":
                described.update(approval=policy.approval, dryRunPolicy=config.dry_run_policy)
            rules = {
                "allowSecrets": config.allow_secrets,
                "allowedServices": list(config.allowed_services),
                "blockedActions": [*config.blocked_actions, *config.blocked_new_actions],
                "allowedRegions": list(config.allowed_regions),
            }
            described.update((key, value) for key, value in rules.items() if value)
            identity = accounts.identity(account, Run(run.asker, run.role, Deadline(_SECONDS_EACH)))
        except PilotError as error:
            run.warn(f"Account {account.name} cannot be used now; its error says why.", kind="unusable")
            return {**described, "error": error.as_json()}
        return {**described, "id": identity.account_id, "identity": identity.principal}

    with ThreadPoolExecutor(32) as threads:
        listed = list(
            threads.map(describe, (each for each in accounts.configured if has_account(run.role, each.name, each.id)))
        )
    shown = {each["name"] for each in listed}
    for member in accounts.all(None, run, lambda _, error: run.warn(error.message)):
        if member.parent:
            parent = member.parent.name
            policy = {"policyOf": parent} if parent in shown else {"mode": narrowed(member.config, run.role).mode}
            listed.append({"name": member.name, "id": member.id, **policy})
    return {"caller": run.caller, "accounts": listed}
