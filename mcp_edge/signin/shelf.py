"""The records of sign-in: encrypted, under hashed keys, and expiring."""

from typing import Any, NamedTuple

from cloud_pilot.changes.cipher import Cipher
from cloud_pilot.config.access import Http
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.stores import Stores


class Held(NamedTuple):
    value: dict[str, Any]
    version: str


class Shelf:
    """One kind of record. Under another issuer or address, where a subject may be someone else, it is empty."""

    def __init__(self, stores: Stores, config: Http, kind: str) -> None:
        self._records = stores.records
        self._cipher = Cipher(stores)
        self._kind = kind
        self._realm = f"{kind} {config.oauth.issuer.rstrip('/')} {config.base_url}"

    def get(self, key: str) -> Held | None:
        group = self._group(key)
        if (record := self._records.get(group, self._kind)) is None:
            return None
        return Held(self._cipher.open(group, record.value["sealed"]), record.version)

    def put(self, key: str, value: dict[str, Any], ttl: float, *, replaces: str | None = None) -> bool:
        """False if another writer came first."""
        group = self._group(key)
        sealed = {"v": FORMAT, "sealed": self._cipher.seal(group, value)}
        return self._records.put(group, self._kind, sealed, ttl=ttl, replaces=replaces) is not None

    def take(self, key: str) -> dict[str, Any] | None:
        """Of any number who ask, one gets the value."""
        held = self.get(key)
        return held.value if held and held.value and self.put(key, {}, 1, replaces=held.version) else None

    def delete(self, key: str) -> None:
        self._records.delete(self._group(key), self._kind)

    def _group(self, key: str) -> str:
        return f"signin/{self._cipher.blind(self._realm, key)}"
