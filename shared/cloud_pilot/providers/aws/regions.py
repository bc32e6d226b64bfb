"""What botocore's data and our own say about regions and endpoints."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from cloud_pilot.data_files import read_toml
from cloud_pilot.providers.aws.sessions import metadata_of, models

_REGION_KEY = re.compile(r"region|locationconstraint", re.IGNORECASE)


@cache
def _lists() -> dict[str, str]:
    return read_toml(Path(__file__).with_name("endpoints.toml"))


@lru_cache(4096)
def is_listed(key: str, service: str, operation: str) -> bool:
    patterns = (each.split(":") for each in _lists()[key].split())
    return any(service == name and fnmatchcase(operation, pattern) for name, pattern in patterns)


def partition_of(region: str) -> str | None:
    partitions = models().load_data("partitions")["partitions"]
    return next((each["id"] for each in partitions if re.fullmatch(each["regionRegex"], region, re.ASCII)), None)


def is_global(service: str, operation: str, region: str) -> bool:
    if is_listed("global", service, operation):
        return not is_listed("regional", service, operation)
    prefix = metadata_of(service)["endpointPrefix"]
    home = partition_of(region)
    return any(
        partition["services"].get(prefix, {}).get("isRegionalized") is False
        for partition in models().load_data("endpoints")["partitions"]
        if partition["partition"] == home
    )


def named(params: Any, under_region_key: bool = False) -> Iterator[str]:
    """Values such as `ReplicaUpdates[].Create.RegionName`, by which a write reaches another region."""
    if isinstance(params, dict):
        for key, value in params.items():
            yield from named(value, bool(_REGION_KEY.search(key)))
    elif isinstance(params, list):
        for value in params:
            yield from named(value, under_region_key)
    elif under_region_key and isinstance(params, str):
        # S3's old name for Ireland.
        yield "eu-west-1" if params == "EU" else params.lower()
