"""What a caller asks of the gate, and what it gets back."""

from dataclasses import dataclass, field
from typing import Any

from cloud_pilot.config.model import Provider


@dataclass(frozen=True)
class Request:
    service: str
    action: str = field(metadata={"also": ["operation"]})
    params: dict[str, Any] = field(default_factory=dict)
    provider: Provider | None = None
    account: str | None = None
    region: str | None = None
    select: str | None = None


@dataclass(frozen=True)
class Answer:
    data: Any
    metadata: dict[str, Any]
    preview: dict[str, Any] | None = None
    """What a dry run adds to the answer of a write that it did not send."""
