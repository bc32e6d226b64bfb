"""Holds an account's keys against those that its cloud takes, and their values against their forms."""

import re
from collections.abc import Mapping
from typing import Any

from cloud_pilot.clouds import CLOUDS
from cloud_pilot.config.rules import require
from cloud_pilot.parsing import camel

_ALL = dict.fromkeys(key for cloud in CLOUDS.values() for key in cloud.keys)


def check_cloud_keys(cloud: str, entry: Mapping[str, Any]) -> None:
    for key in filter(entry.get, _ALL):
        owners = " or ".join(name for name, each in CLOUDS.items() if key in each.keys)
        require(key in CLOUDS[cloud].keys, f"{camel(key)} is for the type {owners}, not {cloud}. Remove it")
        pattern, form = CLOUDS[cloud].keys[key]
        require(re.fullmatch(pattern, entry[key], re.ASCII), f"{camel(key)} must be {form}")
    if entry["auth"] == "federation":
        needs = CLOUDS[cloud].federation_needs
        require(all(map(entry.get, needs)), f"auth: federation needs {' and '.join(map(camel, needs))}")
