"""Reads the data files that list names by service."""

from functools import cache
from pathlib import Path
from typing import Any

from cloud_pilot.data_files import read_toml


@cache
def load(file: str) -> dict[str, dict[str, list[str]]]:
    """Each table of a file, as lists of names by service."""
    data = read_toml(Path(__file__).with_name(file))
    return {table: {service: text.split() for service, text in rows.items()} for table, rows in data.items()}


def signing_name(model: dict[str, Any]) -> str:
    metadata = model["metadata"]
    return str(metadata.get("signingName") or metadata["endpointPrefix"]).lower()


@cache
def listed(file: str, table: str, service: str, signed_as: str) -> frozenset[str]:
    """A row counts for every service that signs with its name too, so rds, docdb and neptune cannot disagree."""
    rows = load(file)[table]
    return frozenset(name for key in (service, signed_as, "*") for name in rows.get(key, ()))
