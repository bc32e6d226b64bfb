"""Writes audit records: one JSON object a line."""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from cloud_pilot import jsontext
from cloud_pilot.errors import UnavailableError

FORMAT = 1


class Sink(Protocol):
    def append(self, line: bytes, *, durable: bool) -> None:
        """Raises OSError unless the line was written and, if `durable`, would survive a power cut."""


class FileSink:
    """Opens the file for each record, so a log that is rotated or removed is started again and not written past."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def append(self, line: bytes, *, durable: bool) -> None:
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        try:
            handle = os.open(self._path, flags, 0o600)
        except FileNotFoundError:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle = os.open(self._path, flags, 0o600)
        try:
            # A line that a crash or a full disk cut short must not swallow this one.
            if os.lseek(handle, 0, os.SEEK_END):
                os.lseek(handle, -1, os.SEEK_END)
                line = line if os.read(handle, 1) == b"\n" else b"\n" + line
            # One write in append mode, so lines from different processes never mix.
            if os.write(handle, line) != len(line):
                raise OSError("the disk is full")
            if durable:
                os.fsync(handle)
        finally:
            os.close(handle)


class ConsoleSink:
    """Standard error, because standard output may be the MCP connection."""

    def append(self, line: bytes, *, durable: bool) -> None:
        sys.stderr.buffer.write(line)
        sys.stderr.buffer.flush()


class AuditLog:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def record(self, event: str, caller: str, fields: dict[str, Any], *, durable: bool = False) -> None:
        """Raises if the record cannot be kept, and then the action must not happen. `fields` are already masked."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"v": FORMAT, "time": time, "event": event, "caller": caller}
        record.update((key, value) for key, value in fields.items() if value is not None)
        try:
            self._sink.append(jsontext.encode(record) + b"\n", durable=durable)
        except OSError as error:
            raise UnavailableError(
                f"The audit log cannot be written ({error}), and nothing is done without a record. "
                "Check the disk space and permissions of audit.path.",
                code="audit_unavailable",
            ) from None
