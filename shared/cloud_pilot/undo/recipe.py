"""What the gate needs to know about one write in order to undo it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation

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


class Recipe:
    def __init__(self, catalog: Catalog, operation: Operation, params: Mapping[str, Any]) -> None:
        """Asks no cloud. In a dry run, `params` may hold placeholders such as `{{step1.Vpc.VpcId}}` for any value."""
        self.reverse_action: str | None = None
        """The operation that would normally undo it, or None if none can."""
        self.why_not = "No reverse is known for this operation."

    def before(self, read: Read) -> Any:
        """The target's state as JSON, or None if there is no need to read it. Equal values mean that it is unchanged."""

    def overwrites(self, before: Any) -> bool:
        """Whether the write would change something that exists, and so goes stale if that changes."""
        return False

    def after(self, before: Any, response: Mapping[str, Any], read: Read) -> Reversal:
        """`before` is None also if it could not be read, and then nothing that may have existed is deleted."""
        return Reversal({}, [], self.why_not)


def later_changes(catalog: Catalog, reversals: Sequence[Reversal], read: Read) -> list[str]:
    """A sentence for each target of one change, in one account and region, that is no longer as it was left."""
    return []
