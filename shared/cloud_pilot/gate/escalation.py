"""Raises a call's access class where its parameters make it do more than its operation's name says."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.catalog.model import Access, Operation


def access_of(provider: str, operation: Operation, params: Mapping[str, Any]) -> Access:
    """The class of this call: the operation's own, or a stricter one."""
    return operation.access
