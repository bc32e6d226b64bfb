"""Caps how many previews and plans one caller has open: each is stored, and may wait for an approver."""

from collections.abc import Callable

from cloud_pilot.changes.listing import read_each
from cloud_pilot.changes.model import OPEN, Change
from cloud_pilot.changes.views import iso
from cloud_pilot.errors import LimitError
from cloud_pilot.store.ports import Records

FORMAT = 1
MOST = 500
_AT_ONCE = 50


class OpenPreviews:
    """Calls that race can each take the last place. An entry that has closed is removed when its place is needed."""

    def __init__(self, records: Records, find: Callable[[str], Change | None], longest_open: float) -> None:
        self._records = records
        self._find = find
        self._longest_open = longest_open

    def admit(self, change: Change) -> None:
        group = f"open/{change.owner}"
        if len(entries := self._records.scan(group, limit=MOST)) == MOST:
            self._make_room(group, [entry.key for entry in entries])
        key = f"{int(change.created * 1000):013}/{change.id}"
        self._records.put(group, key, {"v": FORMAT}, ttl=self._longest_open, replaces=None, durable=False)

    def _make_room(self, group: str, keys: list[str]) -> None:
        ends = []
        # The oldest has nearly always closed, so it is read alone.
        for batch in (keys[:1], *(keys[at : at + _AT_ONCE] for at in range(1, len(keys), _AT_ONCE))):
            for key, found in zip(batch, read_each(self._find, [key.partition("/")[2] for key in batch]), strict=True):
                if not found or found.state not in OPEN:
                    self._records.delete(group, key)
                    return
                ends.append(found.until)
        raise LimitError(
            f"You have {MOST} previews and plans open, which is the most, so this one was not kept. Run some, or "
            f"wait: the first expires at {iso(min(ends))}. One script can preview many writes as one change.",
            code="too_many_previews",
        )
