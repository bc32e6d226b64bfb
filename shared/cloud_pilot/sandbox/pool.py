"""Lends each script a clean machine, and interrupts it when its deadline ends."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cloud_pilot.deadline import Deadline
from cloud_pilot.sandbox.image import build_image
from cloud_pilot.sandbox.machine import Machine

# A machine holds about 5 MB and takes about 5 ms to make.
_MAX_IDLE = 4
_WATCH_SECONDS = 0.025


class Pool:
    def __init__(self, cache_dir: Path, memory_bytes: int) -> None:
        self._image = build_image(cache_dir)
        self._memory_bytes = memory_bytes
        self._lock = threading.Lock()
        self._idle = [Machine(self._image, memory_bytes)]
        self._lent: dict[Machine, Deadline] = {}
        self._watching = False

    @contextmanager
    def machine(self, deadline: Deadline) -> Iterator[Machine]:
        with self._lock:
            spare = self._idle.pop() if self._idle else None
        machine = spare or Machine(self._image, self._memory_bytes)
        with self._lock:
            if not self._watching:
                threading.Thread(target=self._watch, name="sandbox-watchdog", daemon=True).start()
                self._watching = True
            self._lent[machine] = deadline
        try:
            yield machine
        finally:
            self._take_back(machine)

    def _take_back(self, machine: Machine) -> None:
        # Once it is off the list no interrupt can follow, so none can reach the next script.
        with self._lock:
            del self._lent[machine]
        machine.reset()
        with self._lock:
            if len(self._idle) < _MAX_IDLE:
                self._idle.append(machine)
                return
        machine.close()

    def _watch(self) -> None:
        """Ends as soon as it finds no script running."""
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                if not self._lent:
                    self._watching = False
                    return
                for machine, deadline in self._lent.items():
                    if not deadline.remaining():
                        machine.interrupt()
