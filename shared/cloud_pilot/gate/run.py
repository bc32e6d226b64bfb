"""One tool call's dealings with the gate: who asks, how long they have, and what they must be told afterwards."""

import os
import threading
from collections import Counter
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.caller import Caller
from cloud_pilot.config.model import Role
from cloud_pilot.deadline import Deadline

_WARNINGS_SHOWN = 12
_WARNING_BYTES = 600


class Run:
    def __init__(self, asker: Caller, role: Role | None, deadline: Deadline, correlation: str = "") -> None:
        self.id = f"run_{os.urandom(8).hex()}"
        self.asker = asker
        self.caller = asker.name
        self.deadline = deadline
        self.role = role
        self.correlation = correlation
        """Names the request that led to this, in every process's log."""
        self.tags = {"correlationId": correlation} if correlation else {}
        """What each audit record of the run carries, such as its change, ticket and approver."""
        self.hidden: set[str] = set()
        """Secret values that are masked wherever they turn up in this run's parameters."""
        self.rejected_writes = False
        """Whether a call that was, or may have been, a write turned out to be wrong, or could not be previewed."""
        self.changes: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._first: dict[str, tuple[str, str]] = {}

    def warn(self, text: str, *, kind: str = "", quotes_data: bool = False) -> None:
        """Warnings of one kind are shown once, with their number. With `quotes_data`, others get it up to its colon."""
        with self._lock:
            self._counts[kind or text] += 1
            self._first.setdefault(kind or text, (text, text.partition(": ")[0] if quotes_data else text))

    def start_again(self, deadline: Deadline) -> None:
        """For the real run of what this run has previewed. It will give its own warnings."""
        self.deadline = deadline
        with self._lock:
            self._counts.clear()
            self._first.clear()

    def warnings(self, *, for_others: bool = False) -> list[str]:
        with self._lock:
            counted = [(self._first[kind][for_others], count) for kind, count in self._counts.items()]
        lines = [
            (jsontext.shortened(text, _WARNING_BYTES)) + (f" (and {count - 1} more like it)" if count > 1 else "")
            for text, count in counted[:_WARNINGS_SHOWN]
        ]
        if rest := sum(count for _, count in counted[_WARNINGS_SHOWN:]):
            lines.append(f"{rest} more warnings are not shown. Return each call's error and metadata to see them.")
        return lines
