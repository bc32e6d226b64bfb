"""Says so when a part of a result cannot be read, or is not finished."""

from collections.abc import Callable
from typing import Any, TypeVar

from cloud_pilot.errors import CloudError, NotFoundError
from cloud_pilot.gate.hcp import Reader
from cloud_pilot.gate.hcp_fields import Resource

T = TypeVar("T")


def or_warning(reader: Reader, part: str, read: Callable[[], T]) -> T | None:
    try:
        return read()
    except (CloudError, NotFoundError) as error:
        reader.warn(f"{part} is missing, because it could not be read. {error.message}")
        return None


def figures(reader: Reader, work: Resource | None) -> dict[str, Any] | None:
    """A plan or cost estimate. The zeros of one that failed or is under way must not pass for "no change"."""
    if work and (status := work.fields["status"]) != "finished":
        reader.warn(f"{work.id} is {status}, not finished, so its figures do not say what the run changes.")
    return work.shown() if work else None
