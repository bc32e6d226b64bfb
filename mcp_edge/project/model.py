"""What a survey of a project finds. Nothing here holds a secret."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

DEFAULT_AGENT = "coder"


@dataclass(frozen=True)
class Launch:
    """A command or a URL. A cloud has neither: its `env` and `variables` belong in cloud-pilot's own entry."""

    command: str = ""
    args: tuple[str, ...] = ()
    url: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    """Values that are no secret, to be written as they are."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Each variable that the server reads, and the name of the user's variable that holds its value."""


@dataclass(frozen=True)
class Server:
    id: str
    title: str
    kind: Literal["cloud", "companion", "custom"]
    enabled: bool
    """The verdict, for the role that was asked about."""
    reason: str
    roles: tuple[str, ...]
    """Those that it is meant for, after the project's additions and removals."""
    markers: tuple[str, ...] = ()
    """Paths in the project that call for it."""
    looks_for: tuple[str, ...] = ()
    """Empty if it needs no marker."""
    credentials: str = ""
    """Where they were found, such as `env:GITHUB_TOKEN`."""
    fix: str = ""
    launch: Launch | None = None
    """Always there if it is enabled."""
    read_only: bool | None = None
    """None for a cloud, whose mode is in cloud-pilot's config, and for a custom server."""
    caution: str = ""
    """To be shown to whoever adds it."""
    from_project: bool = False
    """Whether the project's own file supplied it or turned it on."""


@dataclass(frozen=True)
class Survey:
    folder: Path
    agent: str
    servers: tuple[Server, ...]
    warnings: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    """Files that were not used, each with its remedy. The verdicts are then not to be acted on."""
