"""Finds an installed package's data files without paying for its import."""

from importlib.util import find_spec
from pathlib import Path

from cloud_pilot.errors import UnavailableError


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise UnavailableError(f"The package {name} is missing. Reinstall cloud-pilot.")
    return Path(spec.origin).parent
