"""Loads the data files beside it."""

from functools import cache
from typing import Any

from cloud_pilot.data_files import toml_beside


@cache
def knowledge(name: str) -> dict[str, Any]:
    return toml_beside(__file__, name)


@cache
def listed(key: str) -> tuple[str, ...]:
    """One of the lists of words in `products.toml`."""
    return tuple(knowledge("products")[key].split())
