"""Recognises a call that would change, assume or mint keys for an identity that cloud-pilot itself uses."""

import re
from collections.abc import Callable, Sequence

from cloud_pilot.providers.contract import Account, Call, Identity


def own_resource(call: Call, accounts: Sequence[Account], identity: Callable[[], Identity]) -> str | None:
    """`identity` gives who the call would be made as."""
    service, name = call.operation.service, call.operation.name
    if service == "sts" and name.startswith("AssumeRole"):
        return call.params["RoleArn"] if _is_own_role(call.params["RoleArn"], accounts, identity) else None
    if service == "sts" and name in ("GetSessionToken", "GetFederationToken"):
        return f"that of account {call.actor.account.name}"
    if not call.changes or service not in ("iam", "cloudcontrol"):
        return None
    own = identity()
    names = {_name_of(own)}
    names |= {_role_of(a.config.role_arn)[1] for a in accounts if a.id == own.account_id and a.config.role_arn}
    keys = ("RoleName", "UserName", "Identifier")
    if any(str(call.params.get(key)).lower() in names for key in keys):
        return own.principal
    # Without a user name, these act on whoever calls.
    implicit = "UserName" not in call.params and re.search("AccessKey|LoginProfile|SigningCert|ChangePassword", name)
    return own.principal if implicit else None


def _is_own_role(arn: str, accounts: Sequence[Account], identity: Callable[[], Identity]) -> bool:
    wanted = _role_of(arn)
    for config in (account.config for account in accounts):
        # In any account, since the organisation's may not have been listed yet.
        in_members = config.organization and _role_of(config.organization.role)[1] == wanted[1]
        if in_members or (config.role_arn and _role_of(config.role_arn) == wanted):
            return True
    own = identity()
    return (own.account_id, _name_of(own)) == wanted


def _role_of(arn: str) -> tuple[str, str]:
    """The account and the name: IAM ignores a role's path and letter case."""
    return "".join(arn.split(":")[4:5]), arn.rpartition("/")[2].lower()


def _name_of(identity: Identity) -> str:
    # arn:aws:iam::ID:user/path/NAME, or arn:aws:sts::ID:assumed-role/NAME/session
    parts = identity.principal.split(":", 5)[5].split("/")
    return parts[1 if parts[0] == "assumed-role" else -1].lower()
