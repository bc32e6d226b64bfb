"""Reads the catalog of hosts, which is one record for each."""

from dataclasses import asdict
from typing import Any

from cloud_pilot.errors import NotFoundError
from cloud_pilot.hosts.model import ALIAS, Attached, Host
from cloud_pilot.spelling import quoted
from cloud_pilot.store.formats import FORMAT, without_format
from cloud_pilot.store.ports import Record, Records

GROUP = "hosts"


class Inventory:
    def __init__(self, records: Records) -> None:
        self._records = records

    def get(self, alias: str) -> Host:
        """The alias may be in any letter case. The error names no other host, since the caller may not have it."""
        return self.versioned(alias)[0]

    def versioned(self, alias: str) -> tuple[Host, str]:
        key = alias.strip().lower()
        if not (record := self._records.get(GROUP, key) if ALIAS.fullmatch(key) else None):
            raise NotFoundError(f"There is no host {quoted(alias)}. List the hosts to see their aliases.")
        return _host(record), record.version

    def list(self) -> list[Host]:
        """In the order of their aliases."""
        return [_host(record) for record in self._records.scan(GROUP)]


def stored(host: Host) -> dict[str, Any]:
    return {"v": FORMAT, **asdict(host)}


def _host(record: Record) -> Host:
    fields = without_format(record.value).items()
    value: dict[str, Any] = {key: tuple(item) if isinstance(item, list) else item for key, item in fields}
    attached = value.pop("credential")
    return Host(**value, credential=Attached(**attached) if attached else None)
