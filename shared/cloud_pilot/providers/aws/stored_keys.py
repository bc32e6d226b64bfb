"""The keys of the AWS accounts that have them in Vault."""

from typing import NamedTuple

from botocore.credentials import ReadOnlyCredentials

from cloud_pilot.providers.contract import Account
from cloud_pilot.providers.rest.keyring import Grant, Keyring
from cloud_pilot.providers.sources import Sources


class Stored(NamedTuple):
    keys: ReadOnlyCredentials
    region: str


class StoredKeys(Keyring[Stored]):
    def __init__(self, sources: Sources) -> None:
        super().__init__(self._read)
        self._sources = sources

    def serves(self, account: Account) -> bool:
        return self._sources.kind(account) == "vault"

    def region(self, account: Account) -> str:
        return self.outside_a_call(account.parent or account).region

    def _read(self, account: Account, scope: str) -> Grant[Stored]:
        found = self._sources.stored(account, "access_key_id", "secret_access_key")
        keys = ReadOnlyCredentials(found["access_key_id"], found["secret_access_key"], found.get("session_token"))
        return Grant(Stored(keys, found.get("region", "")), (found["secret_access_key"], keys.token or ""))
