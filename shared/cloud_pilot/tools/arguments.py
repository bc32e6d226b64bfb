"""The tools' arguments."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from cloud_pilot.clouds import Provider
from cloud_pilot.errors import InputError

MAX_QUERY_LENGTH = 1_000
MAX_HITS = 50
MAX_TICKET_LENGTH = 200
NAMED_SCRIPT = "script:"

_SCRIPT_NAME = re.compile(rf"\s*{NAMED_SCRIPT}[\w/.-]+\s*", re.I)
_SERVICE_AND_ACTION = re.compile(r"([\w.-]+):([\w.-]+)")


@dataclass(frozen=True)
class Search:
    query: str = ""
    provider: Provider | None = None
    service: str = ""
    operation: str = field(default="", metadata={"also": ["action"]})
    limit: int | None = None


@dataclass(frozen=True)
class Query:
    code: str = ""
    service: str = ""
    action: str = field(default="", metadata={"also": ["operation"]})
    params: dict[str, Any] = field(default_factory=dict)
    select: str = ""
    provider: Provider | None = None
    account: str = ""
    region: str = ""

    def __post_init__(self) -> None:
        """Shorthands are spelt out here, so that whatever checks, shows or stores a call sees only the long form."""
        if "*" in (self.account, self.region):
            raise InputError(
                "account and region each name one. For many, give code: "
                'return await sdk.each({service, action, params, select, accounts: "*", regions: "*"})'
            )
        if not self.service and (both := _SERVICE_AND_ACTION.fullmatch(self.action)):
            vars(self).update(service=both[1], action=both[2])
        if _SCRIPT_NAME.fullmatch(self.code):
            from cloud_pilot.persona.named_scripts import filled_in

            cloud, code = filled_in(self.code, self.params)
            if self.provider not in (None, cloud):
                raise InputError(f"That script is for {cloud}, not {self.provider}. The guide has one for each cloud.")
            vars(self).update(provider=cloud, code=code, params={})


@dataclass(frozen=True)
class Execute(Query):
    dry_run: bool = False
    change: str = ""
    undo: str = ""
    ticket: str = ""

    def check_only_change(self) -> None:
        if self.undo or self.code.strip() or self.service or self.action or self.params:
            raise InputError("change runs what was previewed, so give no code, call or undo with it.")


Subcommand = Literal[
    "registry", "write", "read", "init", "validate", "plan", "apply", "destroy", "import", "state", "output", "show",
    "workspaces", "drift", "history", "rollback", "cancel", "recover", "delete",
]  # fmt: skip


@dataclass(frozen=True)
class Tofu:
    subcommand: Subcommand
    workspace: str = ""
    hcl: str = ""
    filename: str = ""
    files: dict[str, str | None] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    providers: tuple[str, ...] = ()
    accounts: dict[str, str] = field(default_factory=dict)
    resource: str = ""
    id: str = ""
    plan: str = ""
    revision: int | None = None
    account: str = ""
    region: str = ""
    ticket: str = ""
    wait: float | None = None
    ask_approval: bool = False

    @property
    def has_edits(self) -> bool:
        return bool(self.hcl.strip() or self.files or self.variables or self.providers)


@dataclass(frozen=True)
class Status:
    id: str = ""
    cursor: str = ""
    wait: float = 0


ARGUMENTS: dict[str, type[Any]] = {"search": Search, "query": Query, "execute": Execute, "tofu": Tofu, "status": Status}
