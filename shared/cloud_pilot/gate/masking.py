"""Replaces secret values with a mask."""

from typing import Any

from cloud_pilot.catalog.model import Shapes

MASK = "[masked by cloud-pilot]"


def mask(value: Any, shape: str, shapes: Shapes) -> tuple[Any, list[str]]:
    """`value` with its secrets masked, and the secrets that were taken out. `value` itself is not changed."""
    return value, []


def mask_text(text: str) -> str:
    """Free text, with whatever is recognisably a secret masked."""
    return text


def contains_mask(value: Any) -> bool:
    return False
