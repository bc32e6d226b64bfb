"""Reads the data files."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from cloud_pilot.data_files import read_toml

_DATA = Path(__file__).with_name("data")


@cache
def read(name: str) -> dict[str, Any]:
    return read_toml(_DATA / f"{name}.toml")


@cache
def word_set(name: str, key: str) -> frozenset[str]:
    return frozenset(read(name)[key].split())


@cache
def pattern(name: str, key: str) -> re.Pattern[str]:
    return re.compile(read(name)[key], re.VERBOSE)
