"""One call to a host, as it is previewed, stored, approved and sent."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.roles import HOST

MAX_FILE_BYTES = 2 << 20
"""In base64, it still fits a request to a function."""

Operation = Literal[
    "Inspect", "ListLogFiles", "FetchLog", "FetchJournal", "ReadFile", "DockerPs", "DockerLogs",
    "RestartService", "WriteFile", "RemoveFile",
]  # fmt: skip

_CONTENTS = ("before", "after")


@dataclass(frozen=True)
class Order:
    operation: Operation
    host: str
    params: dict[str, Any] = field(default_factory=dict)
    after: bytes | None = field(default=None, repr=False)
    """What a file is to hold."""
    mode: int = 0o644
    """For a file that it creates."""
    destination: list[Any] = field(default_factory=list)
    """The address, port, user and pinned key. This and what follows are as the preview found them."""
    resolved: str = ""
    """Its path with no link in it, or the command that restarts its service."""
    before: bytes | None = field(default=None, repr=False)
    """None if there is no such file."""

    @property
    def is_on_file(self) -> bool:
        return self.operation in ("WriteFile", "RemoveFile")

    @property
    def changes(self) -> bool:
        return self.is_on_file or self.operation == "RestartService"

    @property
    def expected(self) -> str | None:
        return None if self.before is None else sha256(self.before).hexdigest()

    @property
    def facts(self) -> dict[str, Any]:
        """For the audit log and for people. They hold nothing of a file's content."""
        params = {key: mask_text(value) if isinstance(value, str) else value for key, value in self.params.items()}
        return {
            "account": HOST + self.host,
            "region": "",
            "service": "ssh",
            "operation": self.operation,
            # Any file may be one that the host runs.
            "access": "destructive" if self.changes else "read",
            "params": params | ({} if self.after is None else {"bytes": len(self.after)}),
        }

    def as_json(self) -> dict[str, Any]:
        held = {key: value for key in _CONTENTS if (value := getattr(self, key)) is not None}
        return {**vars(self), **{key: b64encode(value).decode() for key, value in held.items()}}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Order":
        contents: dict[str, Any] = {key: b64decode(stored[key]) for key in _CONTENTS if stored[key] is not None}
        return cls(**{**stored, **contents})
