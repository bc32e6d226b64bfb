"""Signs in to Entra ID, through azure-identity."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cloud_pilot import echoes, jsontext
from cloud_pilot.errors import CredentialsError
from cloud_pilot.providers.azure.clouds import cloud_of
from cloud_pilot.providers.contract import Account
from cloud_pilot.providers.rest.keyring import Grant
from cloud_pilot.providers.sources import Sources

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

_EXCHANGE_AUDIENCES = {"china": "api://AzureADTokenExchangeChina", "usgov": "api://AzureADTokenExchangeUSGov"}
_IDENTITY_VARIABLES = (
    "IDENTITY_ENDPOINT",
    "MSI_ENDPOINT",
    "AZURE_POD_IDENTITY_AUTHORITY_HOST",
    "AZURE_TOKEN_CREDENTIALS",
)
_ASSET_TAG, _AZURE_MACHINE = Path("/sys/class/dmi/id/chassis_asset_tag"), b"7783-7084-3265-9085-8269-3286-77"
_REASON_BYTES = 400
_REMEDIES = {
    "env": "Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET. For a managed identity "
    "that is not found, set AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential.",
    "azure-ad": "Check AZURE_CLIENT_SECRET, and tenantId and clientId or AZURE_TENANT_ID and AZURE_CLIENT_ID.",
    "vault": "Check tenant_id, client_id and client_secret in the account's secret in Vault.",
    "federation": "Check that cloud-pilot's AWS role may call sts:GetWebIdentityToken, and that the application has a "
    "federated credential for that role.",
}

# It logs each failure at length, with the answer that it got. Ours is reported to the caller.
logging.getLogger("azure.identity").setLevel(logging.CRITICAL)


class Token(NamedTuple):
    text: str
    claims: Mapping[str, Any]
    subscription: str
    """The one that was stored with the credentials, if any was. So is the region."""
    region: str


def remedy(sources: Sources, account: Account) -> str:
    return _REMEDIES[sources.kind(account)]


def sign_in(sources: Sources, account: Account, host: str) -> Grant[Token]:
    """A token for that host."""
    import jwt
    from azure.core.exceptions import AzureError

    secrets: list[str] = []
    try:
        credential, stored = _credential(sources, account, secrets)
        tenant = account.config.tenant_id if sources.kind(account) == "env" else ""
        token = credential.get_token(f"https://{host}/.default", tenant_id=tenant or None)
    except (AzureError, ValueError, OSError) as error:
        raise CredentialsError(
            f"Account {account.name} cannot sign in to Azure: {_reason(error, secrets)}. {remedy(sources, account)}"
        ) from None
    claims = {}
    with suppress(jwt.InvalidTokenError):
        claims = jwt.decode(token.token, options={"verify_signature": False})
    value = Token(token.token, claims, stored.get("subscription_id", ""), stored.get("region", ""))
    return Grant(value, (token.token, *secrets), token.expires_on)


def _credential(sources: Sources, account: Account, secrets: list[str]) -> tuple["TokenCredential", Mapping[str, str]]:
    from azure.identity import ClientAssertionCredential, ClientSecretCredential, DefaultAzureCredential

    config, kind = account.config, sources.kind(account)
    options: dict[str, Any] = {
        "authority": os.environ.get("AZURE_AUTHORITY_HOST") or cloud_of(account).authority,
        # It would ask the public cloud about an authority that the operator has chosen.
        "disable_instance_discovery": True,
        "connection_timeout": 5,
        "read_timeout": 10,
        "retry_total": 2,
    }
    if kind == "federation":
        secrets.append(assertion := _aws_assertion(sources, account))
        return ClientAssertionCredential(config.tenant_id, config.client_id, lambda: assertion, **options), {}
    if kind == "vault":
        found = sources.stored(account, "tenant_id", "client_id", "client_secret")
        secrets.append(found["client_secret"])
        tenant = config.tenant_id or found["tenant_id"]
        return ClientSecretCredential(tenant, found["client_id"], found["client_secret"], **options), found
    secrets.append(secret := os.environ.get("AZURE_CLIENT_SECRET", ""))
    if kind == "azure-ad":
        given = {"AZURE_TENANT_ID": config.tenant_id, "AZURE_CLIENT_ID": config.client_id, "AZURE_CLIENT_SECRET": ""}
        values = {name: value or os.environ.get(name, "") for name, value in given.items()}
        if missing := [name for name, value in values.items() if not value]:
            raise ValueError(f"{' and '.join(missing)} must be set")
        return ClientSecretCredential(values["AZURE_TENANT_ID"], values["AZURE_CLIENT_ID"], secret, **options), {}
    if config.client_id:
        options["managed_identity_client_id"] = config.client_id
    if not _may_have_identity():
        options["exclude_managed_identity_credential"] = True
    return DefaultAzureCredential(additionally_allowed_tenants=[config.tenant_id], **options), {}


def _may_have_identity() -> bool:
    """Anywhere else, asking the metadata address only takes time."""
    with suppress(OSError):
        if _AZURE_MACHINE in _ASSET_TAG.read_bytes():
            return True
    return any(map(os.environ.get, _IDENTITY_VARIABLES))


def _aws_assertion(sources: Sources, account: Account) -> str:
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    audience = _EXCHANGE_AUDIENCES.get(account.config.cloud, "api://AzureADTokenExchange")
    try:
        sts = sources.aws_session().create_client("sts", config=Config(connect_timeout=2, read_timeout=5))
        answer = sts.get_web_identity_token(Audience=[audience], SigningAlgorithm="RS256", DurationSeconds=300)  # type: ignore[attr-defined]
    except (BotoCoreError, ClientError) as error:
        raise ValueError(f"AWS gave no token: {error}") from None
    return str(answer["WebIdentityToken"])


def _reason(error: Exception, secrets: list[str]) -> str:
    """The chain lists every source that it tried. Only Entra's own objection says more than the remedy does."""
    text = echoes.without_traces(str(error), secrets)
    for secret in filter(None, secrets):
        text = text.replace(secret, "...")
    if (start := text.find("AADSTS")) >= 0:
        text = text[start:]
    elif text.startswith("DefaultAzureCredential"):
        last = text.partition("\nTo mitigate")[0].rpartition("\n\t")[2]
        text = last if last.startswith("EnvironmentCredential") else "no credentials were found"
    return jsontext.shortened(text.strip().partition("\n")[0], _REASON_BYTES).rstrip(". \r")
