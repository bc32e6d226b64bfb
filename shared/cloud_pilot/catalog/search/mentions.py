"""Tells which clouds a query names."""

import re

from cloud_pilot.clouds import CLOUDS

_ANY = "|".join(f"(?P<{name}>{cloud.mentions or name})" for name, cloud in CLOUDS.items())
_NAMES = re.compile(rf"(?<![a-z0-9])(?:{_ANY})(?![a-z0-9])")


def clouds_named(query: str) -> list[str]:
    return [*dict.fromkeys(str(found.lastgroup) for found in _NAMES.finditer(query.strip().lower()))]
