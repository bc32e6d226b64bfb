"""Where audit records go."""

import os
import sys
from pathlib import Path
from typing import Protocol

from cloud_pilot.store.disk import flush, flush_folder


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
            if status.st_size:
                os.lseek(handle, -1, os.SEEK_END)
                line = line if os.read(handle, 1) == b"\n" else b"\n" + line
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


class ConsoleSink:
    """Standard error, because standard output may be the MCP connection."""

    def append(self, line: bytes, *, durable: bool) -> None:
        sys.stderr.buffer.write(line)
        sys.stderr.buffer.flush()
