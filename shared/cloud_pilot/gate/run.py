"""One tool call's dealings with the gate: who asks, how long they have, and what they must be told afterwards."""

import os
import threading
from collections import Counter
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.deadline import Deadline

_WARNINGS_SHOWN = 12
_WARNING_BYTES = 600


class Run:
    def __init__(self, caller: str, deadline: Deadline, *, read_only: bool) -> None:
        self.id = f"run_{os.urandom(8).hex()}"
        self.caller = caller
        self.deadline = deadline
        self.read_only = read_only
        self.changes: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def warn(self, text: str, *, kind: str = "") -> None:
        """Warnings of one kind are shown once, with their number."""
        with self._lock:
            self._counts[kind or text] += 1
            self._first.setdefault(kind or text, text)

    def warnings(self) -> list[str]:
        with self._lock:
            counted = [(self._first[kind], count) for kind, count in self._counts.items()]
        lines = [
            (jsontext.shortened(text, _WARNING_BYTES)) + (f" (and {count - 1} more like it)" if count > 1 else "")
            for text, count in counted[:_WARNINGS_SHOWN]
        ]
        if rest := sum(count for _, count in counted[_WARNINGS_SHOWN:]):
            lines.append(f"{rest} more warnings are not shown. Return each call's error and metadata to see them.")
        return lines
