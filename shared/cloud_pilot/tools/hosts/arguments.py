"""The host tools' arguments, and the order that each gives."""

import re
from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any

from cloud_pilot.errors import InputError
from cloud_pilot.gate.host_order import Operation, Order

DEFAULT_LINES = 100


@dataclass(frozen=True)
class List:
    pass


@dataclass(frozen=True)
class Describe:
    host: str


@dataclass(frozen=True)
class Resume:
    change: str


@dataclass(frozen=True, kw_only=True)
class Call:
    host: str
    ticket: str = ""

    def order(self) -> Order:
        raise NotImplementedError

    def _order(self, operation: Operation, **params: Any) -> Order:
        given = {key: value for key, value in params.items() if value is not None}
        return Order(operation, self.host, given)


@dataclass(frozen=True, kw_only=True)
class Inspect(Call):
    def order(self) -> Order:
        return self._order("Inspect")


@dataclass(frozen=True, kw_only=True)
class ListLogFiles(Call):
    path: str = ""

    def order(self) -> Order:
        return self._order("ListLogFiles", path=self.path or None)


@dataclass(frozen=True, kw_only=True)
class _Tail(Call):
    lines: int = field(default=DEFAULT_LINES, metadata={"also": ["tail"]})
    filter: str = ""
    since_minutes: int | None = None

    def _tail(self, operation: Operation, **source: Any) -> Order:
        # Some clients fill in 0 for a number that they do not mean.
        wanted = {"lines": self.lines or DEFAULT_LINES, "filter": self.filter or None}
        return self._order(operation, **source, **wanted, sinceMinutes=self.since_minutes or None)


@dataclass(frozen=True, kw_only=True)
class FetchLogs(_Tail):
    path: str = ""
    service: str = ""
    before: int | None = None

    def order(self) -> Order:
        if bool(self.path) == bool(self.service):
            raise InputError("Give either path, a file from host_list_log_files, or service, for its journal.")
        if self.since_minutes if self.path else self.before:
            raise InputError("sinceMinutes is for a service, and before is for a path.")
        if self.service:
            return self._tail("FetchJournal", service=self.service)
        return self._tail("FetchLog", path=self.path, before=self.before or None)


@dataclass(frozen=True, kw_only=True)
class DockerLogs(_Tail):
    container: str

    def order(self) -> Order:
        return self._tail("DockerLogs", container=self.container)


@dataclass(frozen=True, kw_only=True)
class DockerPs(Call):
    all: bool = False

    def order(self) -> Order:
        return self._order("DockerPs", all=self.all)


@dataclass(frozen=True, kw_only=True)
class ReadFile(Call):
    path: str

    def order(self) -> Order:
        return self._order("ReadFile", path=self.path)


@dataclass(frozen=True, kw_only=True)
class RestartService(Call):
    service: str

    def order(self) -> Order:
        return self._order("RestartService", service=self.service)


@dataclass(frozen=True, kw_only=True)
class _Write(Call):
    path: str
    mode: str = ""

    def _write(self, content: bytes) -> Order:
        if self.mode and not re.fullmatch(r"0?[0-7]{3}", self.mode):
            raise InputError('mode is three octal digits, such as "600".')
        return Order("WriteFile", self.host, {"path": self.path}, content, int(self.mode or "644", 8))


@dataclass(frozen=True, kw_only=True)
class WriteFile(_Write):
    content: str

    def order(self) -> Order:
        try:
            return self._write(self.content.encode())
        except UnicodeEncodeError:
            raise InputError("content is not valid Unicode. For other bytes, use host_upload_file.") from None


@dataclass(frozen=True, kw_only=True)
class UploadFile(_Write):
    base64: str

    def order(self) -> Order:
        try:
            return self._write(b64decode("".join(self.base64.split()), validate=True))
        except ValueError:
            raise InputError("base64 must be the file's own bytes in standard base64, not a path or URL.") from None
