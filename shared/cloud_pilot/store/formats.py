"""The version of what is stored, and the refusal of a later one."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.errors import UnavailableError

FORMAT = 1
"""The `v` of every record. One number serves all kinds, so that the stores can check it and no reader has to."""


def too_new(what: str) -> UnavailableError:
    return UnavailableError(
        f"{what} was stored by a newer cloud-pilot, and is left as it is. Upgrade this one.", code="version_mismatch"
    )


def check_format(value: Mapping[str, Any], what: str) -> None:
    if value.get("v", FORMAT) > FORMAT:
        raise too_new(what)


def without_format(value: Mapping[str, Any]) -> dict[str, Any]:
    return {key: item for key, item in value.items() if key != "v"}
