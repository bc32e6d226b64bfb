"""What each of Azure's hosts is to the relay."""

from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from cloud_pilot.data_files import toml_beside
from cloud_pilot.providers.azure.clouds import CLOUDS


@cache
def _facts() -> dict[str, Any]:
    return toml_beside(__file__)


def is_manager(host: str) -> bool:
    """Some polling URLs name a region's own Resource Manager."""
    return any(cloud.management in (host, host.partition(".")[2]) for cloud in CLOUDS.values())


def is_sign_in(host: str) -> bool:
    return any(cloud.authority == host for cloud in CLOUDS.values())


def data_plane_remedy(host: str) -> str:
    """Nothing for a host that is not Azure's."""
    planes = _facts()["data_planes"]
    return next(
        (each["remedy"] for each in planes if any(fnmatchcase(host, name) for name in each["hosts"].split())), ""
    )
