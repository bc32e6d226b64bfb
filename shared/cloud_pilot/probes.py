"""Ways to find credentials on this machine. Only variables and files are looked at, so it asks no network."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

_LOOKED_AT_BYTES = 2**16


class Found(NamedTuple):
    """Where credentials are, and never what they are."""

    source: str
    variables: tuple[str, ...] = ()
    """Those that a process needs to find them too."""
    missing: tuple[str, ...] = ()
    """Variables that have to be set as well, and are not."""


class Variables(NamedTuple):
    names: str
    """The first shows that this way is meant. The others go with it."""

    def find(self, environ: Mapping[str, str]) -> Found | None:
        names = self.names.split()
        if not environ.get(names[0]):
            return None
        given = tuple(filter(environ.get, names))
        return Found(f"env:{'+'.join(given)}", given, tuple(name for name in names if name not in given))


class File(NamedTuple):
    place: str
    variable: str = ""
    """Names another place."""
    name: str = ""
    """The file's, if the place is a folder."""
    holds: str = ""
    is_list: bool = False
    """Whether the variable may name several places, as PATH does."""

    def find(self, environ: Mapping[str, str]) -> Found | None:
        moved = environ.get(self.variable, "")
        for place in moved.split(os.pathsep) if moved and self.is_list else [moved or self.place]:
            if self._is_at(at_home(place, environ) / self.name):
                return Found(f"file:{Path(place, self.name)}", (self.variable,) if moved else ())
        return None

    def _is_at(self, path: Path) -> bool:
        try:
            # Opening a pipe would wait for its writer.
            if not path.is_file():
                return False
            with path.open("rb") as file:
                start = file.read(_LOOKED_AT_BYTES)
        except (OSError, ValueError):
            return False
        return bool(start.strip()) and self.holds.encode() in start


Probe = Variables | File


def at_home(place: str, environ: Mapping[str, str]) -> Path:
    if (place == "~" or place.startswith("~/")) and (home := environ.get("HOME")):
        return Path(home + place[1:])
    return Path(os.path.expanduser(place))  # noqa: PTH111 (Path's raises for a user who has no home)


def first_found(probes: Iterable[Probe], environ: Mapping[str, str]) -> Found | None:
    """The first that is whole, or else the first that is there in part."""
    found = [each for probe in probes if (each := probe.find(environ))]
    return min(found, key=lambda each: bool(each.missing), default=None)
