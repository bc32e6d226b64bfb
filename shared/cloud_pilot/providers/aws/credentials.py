"""Each account's credentials: the standard chain or a profile, then any role, assumed in the caller's name."""

import os
import re
import threading
import zlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from botocore.credentials import Credentials, ReadOnlyCredentials, RefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError

from cloud_pilot import echoes
from cloud_pilot.errors import CloudError, CredentialsError
from cloud_pilot.providers.aws.sessions import new_session, shared_files
from cloud_pilot.providers.aws.stored_keys import StoredKeys
from cloud_pilot.providers.contract import Account, Actor
from cloud_pilot.providers.patience import SharedLoads, holding
from cloud_pilot.providers.sources import Sources

_RENEW_SECONDS_EARLY = 300
# botocore starts to refresh, and so may block, 15 minutes before credentials end.
_MAY_REFRESH_SECONDS = 16 * 60
_KEYS_REMEMBERED = 16

AssumeRole = Callable[[Actor, ReadOnlyCredentials, dict[str, str]], dict[str, Any]]
"""Calls sts:AssumeRole with the given credentials and parameters."""


def remedy(account: Account) -> str:
    profile = account.config.profile or os.environ.get("AWS_PROFILE")
    if profile:
        return f"Run `aws sso login --profile {profile}` or `aws configure --profile {profile}`, then try again."
    return (
        "Run `aws configure` or `aws sso login` and try again, or restart cloud-pilot with "
        "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, set."
    )


def session_name(caller: str) -> str:
    """How CloudTrail names the caller. A name that had to be shortened keeps a checksum, so two callers stay apart."""
    name = "cloud-pilot-" + re.sub(r"[^\w+=,.@-]", "-", caller, flags=re.ASCII)
    return name if len(name) <= 64 and caller.isascii() else f"{name[:55]}-{zlib.crc32(caller.encode()):08x}"


class Keyring:
    def __init__(self, assume_role: AssumeRole, sources: Sources) -> None:
        self.stored = StoredKeys(sources)
        self._assume_role = assume_role
        self._files = tuple(shared_files())
        self._locks: dict[object, threading.Lock] = {}
        self._sources: dict[str, tuple[Credentials, tuple[int, ...]]] = {}
        self._loads = SharedLoads[ReadOnlyCredentials]()
        self._last_used: dict[str, ReadOnlyCredentials] = {}
        self._roles: dict[tuple[str, str, str], tuple[ReadOnlyCredentials, datetime]] = {}
        self._granted: dict[tuple[str, str, str], list[ReadOnlyCredentials]] = {}
        """The latest keys of each role. An answer can quote them after they were rejected or renewed."""

    def get(self, actor: Actor) -> ReadOnlyCredentials:
        if not actor.account.config.role_arn:
            return self._source(actor)
        key = _role_key(actor)
        if keys := self._fresh_role(key):
            return keys
        with holding(self._locks.setdefault(key, threading.Lock()), actor.deadline, _late(actor.account)):
            if keys := self._fresh_role(key):
                return keys
            held = self._roles[key] = self._assume(actor)
            self._granted[key] = [held[0], *self._granted.get(key, ())][:_KEYS_REMEMBERED]
            return held[0]

    def forget(self, actor: Actor) -> None:
        """After AWS has rejected them, so that the next call looks again."""
        self._roles.pop(_role_key(actor), None)
        self._sources.pop(actor.account.config.profile, None)
        self.stored.forget(actor.account.parent or actor.account)
        if through := _through(actor):
            self.forget(through)

    def secrets(self, actor: Actor) -> list[str]:
        held = list(self._last_used.values())
        for account in filter(None, (actor.account, actor.account.parent)):
            for arn in (account.config.role_arn, account.config.write_role_arn):
                held += self._granted.get((account.name, arn, actor.caller), ())
        secrets = [secret for each in held for secret in (each.secret_key, each.token) if secret]
        return [*secrets, *self.stored.secrets(actor.account.parent or actor.account)]

    def _fresh_role(self, key: tuple[str, str, str]) -> ReadOnlyCredentials | None:
        held = self._roles.get(key)
        return held[0] if held and (held[1] - datetime.now(UTC)).total_seconds() >= _RENEW_SECONDS_EARLY else None

    def _source(self, actor: Actor) -> ReadOnlyCredentials:
        account, profile = actor.account, actor.account.config.profile
        if self.stored.serves(account):
            return self.stored.get(replace(actor, account=account.parent or account)).keys
        # botocore reads these files once, but tools such as saml2aws rewrite them every hour.
        stamp = tuple(map(_modified, self._files))
        held = self._sources.get(profile)
        source = held[0] if held and held[1] == stamp else None
        try:
            if source and not _may_block(source):
                frozen = source.get_frozen_credentials()
            else:
                load = partial(self._load, account, source, stamp)
                frozen = self._loads.result(profile, load, actor.deadline, _late(account), stamp)
        except (BotoCoreError, ClientError, OSError, RuntimeError, ValueError) as error:
            raise CredentialsError(
                f"The credentials of account {account.name} cannot be loaded: {str(error).rstrip('.')}. "
                + remedy(account)
            ) from None
        self._last_used[profile] = frozen
        return frozen

    def _load(self, account: Account, source: Credentials | None, stamp: tuple[int, ...]) -> ReadOnlyCredentials:
        credentials = source or _resolve(account)
        frozen = credentials.get_frozen_credentials()
        self._sources[account.config.profile] = (credentials, stamp)
        return frozen

    def _assume(self, actor: Actor) -> tuple[ReadOnlyCredentials, datetime]:
        account, arn, through = actor.account, _role_arn(actor), _through(actor)
        source = self.get(through) if through else self._source(actor)
        params = {"RoleArn": arn, "RoleSessionName": session_name(actor.caller)}
        if account.config.external_id:
            params["ExternalId"] = account.config.external_id
        try:
            granted = self._assume_role(actor, source, params)["Credentials"]
        except CloudError as error:
            error.message = echoes.without_values(error.message, [account.config.external_id])
            error.args = (error.message,)
            if error.status is None or error.status >= 500:
                raise
            lost = "reached" if arn == account.config.role_arn else "changed"
            raise CredentialsError(
                f"Account {account.name} cannot be {lost}, because its role {arn} cannot be "
                f"assumed: {error.message} Check that the role exists, that its trust policy admits the identity "
                "that cloud-pilot runs as, and its externalId."
            ) from None
        keys = ReadOnlyCredentials(granted["AccessKeyId"], granted["SecretAccessKey"], granted["SessionToken"])
        return keys, datetime.fromisoformat(granted["Expiration"])


def _late(account: Account) -> CredentialsError:
    return CredentialsError(
        f"The credentials of account {account.name} did not load in time. Check whether its credential_process, "
        "sign-in or network is waiting for something, then try again."
    )


def _may_block(credentials: Credentials) -> bool:
    return isinstance(credentials, RefreshableCredentials) and credentials.refresh_needed(_MAY_REFRESH_SECONDS)


def _role_arn(actor: Actor) -> str:
    config = actor.account.config
    return (actor.writes and config.write_role_arn) or config.role_arn


def _role_key(actor: Actor) -> tuple[str, str, str]:
    return actor.account.name, _role_arn(actor), actor.caller


def _through(actor: Actor) -> Actor | None:
    """Who assumes a member's role, unless the process does so itself."""
    entry = actor.account.parent
    if entry is None or (entry.config.organization and entry.config.organization.direct):
        return None
    return replace(actor, account=entry)


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns  # noqa: PTH116
    except OSError:
        return 0


def _resolve(account: Account) -> Credentials:
    session = new_session(account.config.profile)
    if {"mfa_serial", "role_arn"} <= session.get_scoped_config().keys():
        raise CredentialsError(
            f"The profile of account {account.name} asks for an MFA code, which a server cannot type. "
            "Use an SSO profile, or a credential_process such as aws-vault."
        )
    if (credentials := session.get_credentials()) is None:
        raise CredentialsError(f"No AWS credentials were found for account {account.name}. {remedy(account)}")
    return credentials
