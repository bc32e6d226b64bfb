"""The names of those who have signed in, since a subject is seldom fit to read."""

from collections.abc import Iterable

from cloud_pilot.changes.listing import read_each
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Records

_GROUP = "people"
_KEEP_SECONDS = 400 * 86_400


class People:
    """A name is only shown. It comes from the issuer, where people may be free to choose it."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def remember(self, caller: str, name: str) -> None:
        earlier = self._records.get(_GROUP, caller)
        value = {"v": FORMAT, "name": name}
        self._records.put(_GROUP, caller, value, ttl=_KEEP_SECONDS, replaces=earlier.version if earlier else None)

    def names(self, callers: Iterable[str]) -> dict[str, str]:
        """Of those that have one."""
        known = sorted({caller for caller in callers if caller.startswith("oauth:")})
        found = read_each(lambda caller: self._records.get(_GROUP, caller), known)
        return {record.key: record.value["name"] for record in found if record and record.value["name"]}
