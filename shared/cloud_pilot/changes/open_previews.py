"""Caps how many previews and plans one caller has open: each is stored, and may wait for an approver."""

from collections.abc import Callable
from functools import partial

from cloud_pilot.changes.listing import read_each
from cloud_pilot.changes.model import OPEN, Change
from cloud_pilot.changes.views import iso
from cloud_pilot.errors import LimitError
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Records

MOST = 500
_AT_ONCE = 50


class OpenPreviews:
    """A process counts once for up to 50 previews, so several together can pass the cap by that much each.

    Entries that have closed are removed when their places are needed.
    """

    def __init__(self, records: Records, find: Callable[[str], Change | None], longest_open: float) -> None:
        self._records = records
        self._find = find
        self._longest_open = longest_open
        self._room: dict[str, int] = {}

    def admit(self, change: Change) -> None:
        group = f"open/{change.owner}"
        self._room[group] = (self._room.get(group) or self._count_room(group)) - 1
        key = f"{int(change.created * 1000):013}/{change.id}"
        self._records.put(group, key, {"v": FORMAT}, ttl=self._longest_open, replaces=None, durable=False)

    def _count_room(self, group: str) -> int:
        keys = [entry.key for entry in self._records.scan(group, limit=MOST)]
        if len(keys) < MOST:
            return min(MOST - len(keys), _AT_ONCE)
        ends: list[float] = []
        for at in range(0, MOST, _AT_ONCE):
            batch = keys[at : at + _AT_ONCE]
            found = read_each(self._find, [key.partition("/")[2] for key in batch])
            until = {key: each.until for key, each in zip(batch, found, strict=True) if each and each.state in OPEN}
            if closed := [key for key in batch if key not in until]:
                read_each(partial(self._records.delete, group), closed)
                return len(closed)
            ends += until.values()
        raise LimitError(
            f"You have {MOST} previews and plans open, which is the most, so this one was not kept. Run some, or "
            f"wait: the first expires at {iso(min(ends))}. One script can preview many writes as one change.",
            code="too_many_previews",
        )
