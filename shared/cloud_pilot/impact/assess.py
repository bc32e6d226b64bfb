"""The impact of one write, from its operation and parameters alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from cloud_pilot.catalog.model import Operation


@dataclass(frozen=True)
class Impact:
    description: str
    action_type: Literal["create", "modify", "delete"]
    monthly_usd: float | None = None
    """An estimate of what it adds to the bill, if it is one of the usual costly resources."""
    cost_basis: str = ""
    """What the estimate assumes and leaves out, or why a costly resource has none."""
    warnings: tuple[str, ...] = ()


def assess(provider: str, operation: Operation, params: Mapping[str, Any]) -> Impact:
    """Asks no cloud. `params` may hold placeholders such as `{{step1.Vpc.VpcId}}` for any value."""
    return Impact(operation.name, "modify")
