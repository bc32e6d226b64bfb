"""Holds each account's credentials, and renews them before they end."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CredentialsError
from cloud_pilot.providers.contract import Account, Actor
from cloud_pilot.providers.patience import SharedLoads

T = TypeVar("T")

RECHECK_SECONDS = 300
"""How long credentials that state no end are used before their source is read again, since it may be rotated."""
_RENEW_SECONDS_EARLY = 120
_SECONDS_OUTSIDE_A_CALL = 10
_REMEMBERED = 64


@dataclass(frozen=True)
class Grant(Generic[T]):
    value: T = field(repr=False)
    secrets: Sequence[str] = field(repr=False)
    """It, and whatever it was got with: no answer may contain any of them."""
    expires: float | None = None
    """In seconds since 1970."""


class Keyring(Generic[T]):
    def __init__(self, grant: Callable[[Account, str], Grant[T]]) -> None:
        """`grant` takes a scope too, such as a token's audience. It may block, and raises a `CredentialsError`."""
        self._grant = grant
        self._lock = threading.Lock()
        self._held: dict[tuple[str, str], tuple[T, float]] = {}
        self._loads = SharedLoads[T]()
        self._secrets: dict[str, tuple[str, ...]] = {}

    def get(self, actor: Actor, scope: str = "") -> T:
        key = (actor.account.name, scope)
        if (held := self._held.get(key)) and time.time() < held[1]:
            return held[0]
        late = CredentialsError(
            f"The credentials of account {actor.account.name} did not load in time. Check whether its sign-in or "
            "network is waiting for something, then try again."
        )
        return self._loads.result(key, lambda: self._keep(key, self._grant(actor.account, scope)), actor.deadline, late)

    def outside_a_call(self, account: Account, scope: str = "") -> T:
        """For a setting that is stored with the credentials. Raises if they cannot be read, rather than guess it."""
        return self.get(Actor("", account, Deadline(_SECONDS_OUTSIDE_A_CALL)), scope)

    def forget(self, account: Account) -> None:
        """After the cloud has rejected them, so that the next call looks again."""
        with self._lock:
            self._held = {key: held for key, held in self._held.items() if key[0] != account.name}

    def secrets(self, account: Account) -> Sequence[str]:
        """The latest, since an answer can quote them after they were rejected or renewed."""
        return self._secrets.get(account.name, ())

    def _keep(self, key: tuple[str, str], grant: Grant[T]) -> T:
        until = grant.expires - _RENEW_SECONDS_EARLY if grant.expires else time.time() + RECHECK_SECONDS
        with self._lock:
            self._held[key] = (grant.value, until)
            known = dict.fromkeys(filter(None, (*grant.secrets, *self._secrets.get(key[0], ()))))
            self._secrets[key[0]] = tuple(known)[:_REMEMBERED]
        return grant.value
