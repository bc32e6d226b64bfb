"""Where audit records go."""

import os
import sys
from pathlib import Path
from time import sleep
from typing import Protocol

from cloud_pilot.store.disk import flush, flush_folder

_LOOKS = 100
_PAUSE_SECONDS = 0.002


class Sink(Protocol):
    def append(self, line: bytes, *, durable: bool) -> None:
        """Raises unless the line would survive a killed process and, if `durable`, a power cut."""


class FileSink:
    """Opens the file for each line, so a log that is archived or removed is started again and not written past."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._durable_inode: int | None = None

    def append(self, line: bytes, *, durable: bool) -> None:
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        try:
            handle = os.open(self._path, flags, 0o600)
        except FileNotFoundError:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle = os.open(self._path, flags, 0o600)
        try:
            status = os.fstat(handle)
            # A line that a crash or a full disk cut short must not swallow this one.
            if _is_torn(handle, status.st_size):
                line = b"\n" + line
            # One write in append mode, so lines from different processes never mix.
            if os.write(handle, line) != len(line):
                raise OSError("the disk is full")
            if durable:
                flush(handle)
                if status.st_ino != self._durable_inode or not status.st_size:
                    flush_folder(self._path.parent)
                    self._durable_inode = status.st_ino
        finally:
            os.close(handle)


def _is_torn(handle: int, size: int) -> bool:
    """Another writer's line can be seen half written. Unlike a torn one, it soon grows."""
    looks = 0
    while size and os.pread(handle, 1, size - 1) != b"\n":
        if looks == _LOOKS:
            return True
        sleep(_PAUSE_SECONDS)
        before, size = size, os.fstat(handle).st_size
        looks = looks + 1 if size == before else 0
    return False


class ConsoleSink:
    """Standard error, because standard output may be the MCP connection."""

    def append(self, line: bytes, *, durable: bool) -> None:
        sys.stderr.buffer.write(line)
        sys.stderr.buffer.flush()
