"""Gives a deployment's accounts their roles, so that an agent's call is never made with a function's own."""

from dataclasses import replace

from cloud_pilot.clouds import CLOUDS
from cloud_pilot.config.agent_roles import agent_role
from cloud_pilot.config.model import AccountConfig, Config, Organization
from cloud_pilot.config.vault import VaultAuth
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.errors import ConfigError
from cloud_pilot.parsing import camel


def deployed_account(entry: AccountConfig, wiring: Wiring) -> AccountConfig:
    """An AWS entry always comes back with a role. Raises for one that cannot work in a deployment, or is unsafe."""
    if entry.type != "aws":
        return entry
    if entry.profile:
        raise _refusal(entry, "a deployment has no AWS profiles. Remove profile, and give the account's id")
    _, partition, _, _, own_id, _ = wiring.read_role.split(":")
    if entry.account_id in ("", own_id):
        read, write = _own_roles(entry, wiring)
    elif entry.role_arn:
        read, write = entry.role_arn, entry.write_role_arn
    else:
        roles = f"arn:{partition}:iam::{entry.id}:role/"
        read, write = roles + agent_role(wiring.stage, "read"), roles + agent_role(wiring.stage, "write")
    organization = entry.organization and _member_roles(entry, entry.organization, wiring.stage)
    return replace(entry, auth="env", role_arn=read, write_role_arn=write, organization=organization)


def check_credentials(config: Config) -> None:
    """Raises for an account whose credentials a function could not get: it has no variables, files or login."""
    for entry in config.providers:
        if entry.type == "aws":
            if entry.auth == "vault":
                raise _refusal(entry, "a deployment reaches AWS only through the stack's roles. Remove auth")
            continue
        kind, kinds = entry.auth or config.auth.type, CLOUDS[entry.type].deployed_auth
        if kind not in kinds:
            raise _refusal(
                entry,
                f"a deployment has no variables, files or login from which {entry.type} credentials could come. "
                f"Give it {' or '.join(f'`auth: {each}`' for each in kinds)}",
            )
        if entry.profile:
            raise _refusal(entry, "a deployment has no profiles. Remove profile")
        if kind == "vault":
            _check_vault(entry, config.auth.vault)


def _check_vault(entry: AccountConfig, vault: VaultAuth) -> None:
    if outside := [camel(key) for key, value in vars(vault).items() if value and key.endswith(("_env", "_file"))]:
        raise _refusal(
            entry,
            f"a deployment has no variables or files for {outside[0]} in auth.vault. "
            "Remove it, and give any secret itself: the whole config is kept as a secret",
        )
    if not (vault.address and (vault.token or (vault.role_id and vault.secret_id))):
        raise _refusal(
            entry, "a deployment has no VAULT_ variables. Give auth.vault an address, and token or roleId and secretId"
        )


def _own_roles(entry: AccountConfig, wiring: Wiring) -> tuple[str, str]:
    if entry.role_arn not in ("", wiring.read_role) or entry.write_role_arn not in ("", wiring.write_role):
        raise _refusal(
            entry,
            "in the deployment's own account only the stack's roles are kept away from cloud-pilot's own resources. "
            "Remove roleArn and writeRoleArn",
        )
    if entry.mode != "read-only" and not wiring.write_role:
        raise _refusal(
            entry,
            f"its mode is {entry.mode}, but the stack has no write role. "
            "Deploy with AllowWrites=true, or set mode: read-only",
        )
    return wiring.read_role, wiring.write_role


def _member_roles(entry: AccountConfig, organization: Organization, stage: str) -> Organization:
    read, write = agent_role(stage, "read"), agent_role(stage, "write")
    # The deployment's own account can be among the members, where any other role would be outside the boundary.
    if organization.role not in (Organization.role, read) or organization.write_role not in ("", write):
        raise _refusal(
            entry,
            "a deployment reaches an organisation's members through the roles of infra/agent-roles.yaml. "
            "Install those in the members, and remove organization.role and organization.writeRole",
        )
    return replace(organization, role=read, write_role=write, direct=True)


def _refusal(entry: AccountConfig, problem: str) -> ConfigError:
    return ConfigError(f"Account {entry.label}: {problem}.")
