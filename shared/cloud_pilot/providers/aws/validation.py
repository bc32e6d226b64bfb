"""AWS's own dry runs, where they really do nothing."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.catalog.model import Operation, Shapes
from cloud_pilot.errors import CloudError


def dry_run_params(operation: Operation, shapes: Shapes, params: Mapping[str, Any]) -> dict[str, Any] | None:
    """The parameters that make AWS check this write without doing it, or None if it has no such mode."""
    return None


def passed(error: CloudError) -> bool:
    """Whether this is the error by which a dry run says that the write would have worked."""
    return error.code == "DryRunOperation"
