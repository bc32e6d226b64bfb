"""The optional sets of tools. One is listed only when it is configured, and imported on its first call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from cloud_pilot.config.hosts import IN_USE

if TYPE_CHECKING:
    from cloud_pilot.config.load import Settings


class Tools(Protocol):
    """A set's module."""

    ARGUMENTS: Mapping[str, type[Any]]
    """Each tool's arguments, as a frozen dataclass."""

    answer: Callable[..., dict[str, Any]]
    """Takes the parts, the tool's name, its arguments, the run and its job. Runs where clouds may be called."""


class ToolSet(NamedTuple):
    name: str
    """What a role's `tools` calls it."""
    prefix: str
    module: str
    """Its tools are described in the tools.json beside it."""
    is_on: Callable[[Settings], bool]
    when_off: str
    changes: bool
    """Whether a call may change something, and so goes on as a job and is never sent twice."""

    @property
    def descriptions(self) -> Path:
        return Path(__file__).parent.joinpath(*self.module.split(".")[1:-1], "tools.json")

    def load(self) -> Tools:
        return cast(Tools, import_module(self.module))


def has_hosts(settings: Settings) -> bool:
    config = settings.config
    if config.hosts.enabled is not None:
        return config.hosts.enabled
    return config.store.type == "embedded" and (settings.home / IN_USE).exists()


TOOL_SETS = (
    ToolSet(
        "hosts",
        "host_",
        "cloud_pilot.tools.hosts.tool",
        has_hosts,
        "No host is configured. The operator can add one with `cloud-pilot hosts add`.",
        changes=True,
    ),
    ToolSet(
        "terraform",
        "terraform_",
        "cloud_pilot.hcp.tool",
        lambda settings: bool(settings.config.hcp_terraform.organization),
        "HCP Terraform is not configured. The operator can set TERRAFORM_ORGANIZATION and TERRAFORM_API_TOKEN.",
        changes=False,
    ),
)


def set_of(tool: str) -> ToolSet | None:
    return next((each for each in TOOL_SETS if tool.startswith(each.prefix)), None)


def may_change(tool: str) -> bool:
    tools = set_of(tool)
    return tools.changes if tools else tool in ("execute", "tofu")
