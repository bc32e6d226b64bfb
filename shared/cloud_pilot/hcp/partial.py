"""Lets a result do without a part that cannot be read, and says so."""

from collections.abc import Callable
from typing import TypeVar

from cloud_pilot.errors import CloudError, NotFoundError
from cloud_pilot.gate.hcp import Reader

T = TypeVar("T")


def or_warning(reader: Reader, part: str, read: Callable[[], T]) -> T | None:
    try:
        return read()
    except (CloudError, NotFoundError) as error:
        reader.warn(f"{part} is missing, because it could not be read. {error.message}")
        return None
