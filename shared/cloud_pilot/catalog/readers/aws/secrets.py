"""Which members of an AWS service's shapes hold secret values."""

from typing import Any

from cloud_pilot.catalog.model import Shape


def mark_secrets(service: str, model: dict[str, Any], shapes: dict[str, Shape]) -> dict[str, Shape]:
    return shapes
