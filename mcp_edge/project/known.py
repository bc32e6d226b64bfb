"""The servers of servers.toml, which explains the fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cloud_pilot.data_files import toml_beside


@dataclass(frozen=True)
class Known:
    id: str
    title: str
    roles: Sequence[str]
    fix: str
    operator: Mapping[str, str]
    markers: Sequence[str] = ()
    near: Sequence[str] = ()
    holding: Mapping[str, str] = field(default_factory=dict)
    terraform: Sequence[str] = ()
    passed: Sequence[str] = ()
    displaced: Sequence[str] = ()
    command: Sequence[str] = ()
    """A cloud has none."""
    read_only: bool | None = None
    reads: Mapping[str, Sequence[str]] = field(default_factory=dict)
    caution: str = ""
    token: str = ""
    """The variable from which the server reads its token."""
    token_from: Sequence[str] = ()
    token_command: str = ""
    """Prints the token of the sign-in that `files` finds."""
    files: Sequence[Mapping[str, Any]] = ()
    address: Mapping[str, str] = field(default_factory=dict)
    """The groups of its pattern fill the command."""

    @property
    def looks_for(self) -> tuple[str, ...]:
        providers = [f"*.tf for {name}" for name in self.terraform[:1]]
        return (*providers, *self.near, *self.markers)


_DATA = toml_beside(__file__, "servers")
KNOWN = {name: Known(name, **entry) for name, entry in _DATA["servers"].items()}
ROLES: tuple[str, ...] = tuple(_DATA["roles"])
INFRASTRUCTURE = frozenset[str](_DATA["scan"]["infrastructure"])
SKIPPED = frozenset[str](_DATA["scan"]["skipped"])
