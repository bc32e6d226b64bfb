"""Where a cloud's specs may come from, as the configuration's `specs` has it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from cloud_pilot.clouds import CLOUDS

Progress = Callable[[int, int, str], None]
"""Told how many steps of how many are done, and of what."""

INSTALLED = tuple(name for name, cloud in CLOUDS.items() if cloud.has_installed_specs)
"""The clouds whose specs come with cloud-pilot's own dependencies."""


class Sourcing(NamedTuple):
    """By default nothing is downloaded."""

    online: bool = False
    """Whether a refresh that someone asks for may download."""
    automatic: bool = False
    """Whether a first use and old age download too."""
    ttl_seconds: float = 7 * 86_400
    mirrors: Mapping[str, str] = {}

    def by_hand(self, provider: str) -> str:
        """The remedy for a catalog that does not come by itself."""
        refresh = f"`cloud-pilot catalog refresh --provider {provider}"
        if self.online:
            return f"specs.dynamic is off, so the operator has to run {refresh}`."
        return f"specs.offline is on, so the operator has to run {refresh} --from PATH` with a copy of its specs."
