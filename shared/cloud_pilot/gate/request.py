"""What a caller asks of the gate, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cloud_pilot.clouds import Provider


@dataclass(frozen=True)
class Request:
    service: str
    action: str = field(metadata={"also": ["operation"]})
    params: dict[str, Any] = field(default_factory=dict)
    provider: Provider | None = None
    account: str | None = None
    region: str | None = None
    select: str | None = None


class Turn(NamedTuple):
    """A call's place in its script, which is the same in the preview and in the real run."""

    order: int = 0
    occurrence: int = 0
    """How many identical calls came before it."""
    await_earlier: Callable[[], None] = lambda: None
    """Returns once the requests that the script made before this one have ended."""
    accounts: Sequence[str] = ()
    """For a call of `sdk.each`, all that it goes to."""


ALONE = Turn()


@dataclass(frozen=True)
class Answer:
    data: Any
    metadata: dict[str, Any]
    preview: dict[str, Any] | None = None
    """What a dry run adds to the answer of a write that it did not send."""
