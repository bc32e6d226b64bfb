"""What the SDK does not say, from the files beside this one."""

from functools import cache
from typing import Any

from cloud_pilot.data_files import toml_beside


@cache
def known(topic: str) -> dict[str, Any]:
    return toml_beside(__file__, topic)
