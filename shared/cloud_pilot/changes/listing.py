"""The lists of changes across owners, for approvers: all of them, newest first, and those that wait."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from cloud_pilot.changes.model import Change
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Records

T = TypeVar("T")

_HISTORY = "history"
_AWAITING = "awaiting"
_END_OF_TIME_MS = 10**13
_READERS = 10
_MOST_ROUNDS = 4
_ROUND = 100


class Scope(NamedTuple):
    """What decides who may see a change. Its accounts, by name with their ids, are empty if they are not known."""

    accounts: dict[str, str]
    workspace: str


class Page(NamedTuple):
    changes: list[Change]
    cursor: str
    """Leads to older ones. Empty at the end: a page before that may be short, or empty."""


def newest_first(change: Change) -> str:
    """A key in whose order the latest can be listed without reading the rest."""
    return f"{_END_OF_TIME_MS - int(change.created * 1000):013}-{change.id}"


def read_each(read: Callable[[str], T], keys: Sequence[str]) -> Iterable[T]:
    """Side by side, since each read of a distant store is mostly waiting."""
    with ThreadPoolExecutor(_READERS) as pool:
        return list(pool.map(read, keys))


class Listing:
    """An entry only points at a change, so none can disagree with it."""

    def __init__(self, records: Records, find: Callable[[str], Change | None], keep: float) -> None:
        self._records = records
        self._find = find
        self._keep = keep

    def add(self, change: Change) -> None:
        self._put(_HISTORY, change, self._keep)

    def remove(self, change: Change) -> None:
        self._records.delete(_HISTORY, newest_first(change))

    def add_awaiting(self, change: Change, seconds: float) -> None:
        self._put(_AWAITING, change, seconds)

    def remove_awaiting(self, change: Change) -> None:
        self._records.delete(_AWAITING, newest_first(change))

    def awaiting(self, sees: Callable[[Scope], bool]) -> list[Change]:
        """The one that expires first comes first."""
        entries = (record.value for record in self._records.scan(_AWAITING))
        found = self._changes([entry["id"] for entry in entries if sees(Scope(entry["accounts"], entry["workspace"]))])
        return sorted((change for change in found if change.state == "awaiting"), key=lambda change: change.until)

    def history(self, sees: Callable[[Scope], bool], *, limit: int = 25, cursor: str = "") -> Page:
        """Every change and job that `sees` lets through, newest first. The work for one page is bounded."""
        ids: list[str] = []
        for size in (limit + 1, *[_ROUND] * _MOST_ROUNDS):
            records = self._records.scan(_HISTORY, limit=size, after=cursor)
            for record in records:
                if sees(Scope(record.value["accounts"], record.value["workspace"])):
                    if len(ids) == limit:
                        return Page(self._changes(ids), cursor)
                    ids.append(record.value["id"])
                cursor = record.key
            if len(records) < size:
                return Page(self._changes(ids), "")
        return Page(self._changes(ids), cursor)

    def _changes(self, ids: list[str]) -> list[Change]:
        return [change for change in read_each(self._find, ids) if change]

    def _put(self, group: str, change: Change, ttl: float) -> None:
        value = {"v": FORMAT, "id": change.id, "accounts": change.accounts, "workspace": change.workspace}
        self._records.put(group, newest_first(change), value, ttl=ttl, replaces=None, durable=False)
