"""Counts requests in the records, so that every instance that shares them holds a caller to one limit."""

import threading
import time
from dataclasses import dataclass, field

from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.ports import Record, Records

WINDOW_SECONDS = 60.0
_MOST_REMEMBERED = 10_000


@dataclass
class _Share:
    """What this instance has drawn from a window, and not yet used."""

    left: int = 0
    until: float = 0.0
    is_last: bool = False
    written: Record | None = None
    drawing: threading.Lock = field(default_factory=threading.Lock)


class RateLimit:
    """A window starts with its first request. Under a high limit an instance draws 1% at a time, to spare the store."""

    def __init__(self, records: Records, per_window: int) -> None:
        self._records = records
        self._limit = per_window
        self._batch = max(1, per_window // 100)
        self._lock = threading.Lock()
        self._shares: dict[str, _Share] = {}

    def known(self, name: str) -> float | None:
        """As `take`, if this instance can tell without the store; else None, and nothing is counted."""
        with self._lock:
            share = self._shares.get(name)
            if share is None or (wait := share.until - time.time()) <= 0:
                return None
            if share.left:
                share.left -= 1
                return 0
            return wait if share.is_last else None

    def take(self, name: str) -> float:
        """Counts a request and returns 0, or returns the seconds until there is room for one."""
        with self._lock:
            if len(self._shares) >= _MOST_REMEMBERED:
                self._shares.clear()
            share = self._shares.setdefault(name, _Share())
        with share.drawing:
            if (wait := self.known(name)) is not None:
                return wait
            drawn, until, is_last = self._draw(name, share)
            with self._lock:
                share.left, share.until, share.is_last = max(drawn - 1, 0), until, is_last
            return 0 if drawn else max(until - time.time(), 0.001)

    def is_spent(self, name: str) -> bool:
        record = self._records.get(f"rate/{name}", "window")
        return record is not None and record.value["used"] >= self._limit

    def _draw(self, name: str, share: _Share) -> tuple[int, float, bool]:
        # This instance's last write is usually still the latest, and the write's condition tells when it is not.
        record = share.written if share.until > time.time() else None
        # Each lost race is another instance's success, so this ends when the window is full at the latest.
        while True:
            record, now = record or self._records.get(f"rate/{name}", "window"), time.time()
            used, until = (record.value["used"], record.value["until"]) if record else (0, now + WINDOW_SECONDS)
            if (drawn := min(self._batch, self._limit - used)) <= 0:
                return 0, until, True
            value, version = {"v": FORMAT, "used": used + drawn, "until": until}, record.version if record else None
            share.written = self._records.put(
                f"rate/{name}", "window", value, ttl=until - now, replaces=version, durable=False
            )
            if share.written:
                return drawn, until, used + drawn >= self._limit
            record = None
