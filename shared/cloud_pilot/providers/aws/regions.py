"""What botocore's data says about regions."""

import re
from functools import cache, lru_cache

from cloud_pilot.providers.aws.sessions import models


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    partitions = models().load_data("partitions")["partitions"]
    return {partition["id"]: re.compile(partition["regionRegex"], re.ASCII) for partition in partitions}


@lru_cache(256)
def partition_of(region: str) -> str | None:
    return next((name for name, pattern in _patterns().items() if pattern.fullmatch(region)), None)


@lru_cache(1024)
def is_global(service: str, region: str) -> bool:
    prefix = models().load_service_model(service, "service-2")["metadata"]["endpointPrefix"]
    return any(
        partition["services"].get(prefix, {}).get("isRegionalized") is False
        for partition in models().load_data("endpoints")["partitions"]
        if partition["partition"] == partition_of(region)
    )
