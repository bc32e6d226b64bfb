"""The access class of an AWS operation."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.catalog.model import Access, Shape


def classify(service: str, operation: str, model: dict[str, Any], shapes: Mapping[str, Shape]) -> Access:
    return Access.READ if operation.startswith(("Describe", "List", "Get", "Head")) else Access.DESTRUCTIVE
