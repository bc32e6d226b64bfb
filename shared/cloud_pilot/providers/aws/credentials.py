"""Each account's credentials: the standard chain or a profile, then any role, assumed in the caller's name."""

import os
import re
import threading
import zlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from botocore.credentials import Credentials, ReadOnlyCredentials
from botocore.exceptions import BotoCoreError, ClientError

from cloud_pilot.errors import CloudError, CredentialsError
from cloud_pilot.providers.aws.sessions import new_session, shared_files
from cloud_pilot.providers.contract import Account, Actor

_RENEW_SECONDS_EARLY = 300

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
    def __init__(self, assume_role: AssumeRole) -> None:
        self._assume_role = assume_role
        self._files = tuple(shared_files())
        self._locks: dict[object, threading.Lock] = {}
        self._sources: dict[str, tuple[Credentials, tuple[int, ...]]] = {}
        self._last_used: dict[str, ReadOnlyCredentials] = {}
        self._roles: dict[tuple[str, str, str], tuple[ReadOnlyCredentials, datetime]] = {}

    def get(self, actor: Actor) -> ReadOnlyCredentials:
        if not actor.account.config.role_arn:
            return self._source(actor.account)
        key = _role_key(actor)
        with self._locks.setdefault(key, threading.Lock()):
            held = self._roles.get(key)
            if held is None or (held[1] - datetime.now(UTC)).total_seconds() < _RENEW_SECONDS_EARLY:
                held = self._roles[key] = self._assume(actor)
            return held[0]

    def forget(self, actor: Actor) -> None:
        """After AWS has rejected them, so that the next call looks again."""
        self._roles.pop(_role_key(actor), None)
        self._sources.pop(actor.account.config.profile, None)
        if actor.account.parent:
            self.forget(replace(actor, account=actor.account.parent))

    def secrets(self, actor: Actor) -> list[str]:
        held = list(self._last_used.values())
        for account in filter(None, (actor.account, actor.account.parent)):
            if role := self._roles.get(_role_key(replace(actor, account=account))):
                held.append(role[0])
        return [secret for each in held for secret in (each.secret_key, each.token) if secret]

    def _source(self, account: Account) -> ReadOnlyCredentials:
        profile = account.config.profile
        try:
            with self._locks.setdefault(profile, threading.Lock()):
                # botocore reads these files once, but tools such as saml2aws rewrite them every hour.
                stamp = tuple(map(_modified, self._files))
                held = self._sources.get(profile)
                if held is None or held[1] != stamp:
                    held = self._sources[profile] = (_resolve(account), stamp)
            frozen = self._last_used[profile] = held[0].get_frozen_credentials()
        except (BotoCoreError, ClientError, OSError, RuntimeError, ValueError) as error:
            raise CredentialsError(
                f"The credentials of account {account.name} cannot be loaded: {str(error).rstrip('.')}. "
                + remedy(account)
            ) from None
        return frozen

    def _assume(self, actor: Actor) -> tuple[ReadOnlyCredentials, datetime]:
        account = actor.account
        source = self.get(replace(actor, account=account.parent)) if account.parent else self._source(account)
        params = {"RoleArn": account.config.role_arn, "RoleSessionName": session_name(actor.caller)}
        if account.config.external_id:
            params["ExternalId"] = account.config.external_id
        try:
            granted = self._assume_role(actor, source, params)["Credentials"]
        except CloudError as error:
            if error.status is None or error.status >= 500:
                raise
            raise CredentialsError(
                f"Account {account.name} cannot be reached, because its role {account.config.role_arn} cannot be "
                f"assumed: {error.message} Check that the role exists, that its trust policy admits the identity "
                "that cloud-pilot runs as, and its externalId."
            ) from None
        keys = ReadOnlyCredentials(granted["AccessKeyId"], granted["SecretAccessKey"], granted["SessionToken"])
        return keys, datetime.fromisoformat(granted["Expiration"])


def _role_key(actor: Actor) -> tuple[str, str, str]:
    return actor.account.name, actor.account.config.role_arn, actor.caller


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
