"""What is kept of one write, and the one way in which this package reaches a cloud."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Read = Callable[[str, str, Mapping[str, Any]], dict[str, Any]]
"""Reads `service, action, params` in the write's account and region: pages joined, nothing masked.

Raises `CloudError` (with the cloud's code) or another `PilotError`, also when the answer would be incomplete.
"""


@dataclass(frozen=True)
class Reversal:
    """Plain JSON throughout, because it is stored."""

    ids: Mapping[str, Any]
    """What the write made or changed, such as `{"VpcId": "vpc-1"}`."""
    steps: Sequence[Mapping[str, Any]]
    """In the order to run them: `{service, action, params}`, or `{service, waiter, params}` to wait in between."""
    cannot: str = ""
    """What the steps do not bring back, and why. With no steps and nothing here, the write changed nothing."""
    guard: Any = None
    """What `later_changes` needs in order to notice that the target was changed again."""
