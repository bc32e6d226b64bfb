"""The tools' arguments."""

from dataclasses import dataclass, field
from typing import Any

from cloud_pilot.config.model import Provider

MAX_QUERY_LENGTH = 1_000
MAX_HITS = 50
MAX_TICKET_LENGTH = 200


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


@dataclass(frozen=True)
class Execute(Query):
    dry_run: bool = False
    change: str = ""
    undo: str = ""
    ticket: str = ""


@dataclass(frozen=True)
class Status:
    id: str = ""
    cursor: str = ""
    wait: float = 0


ARGUMENTS: dict[str, type[Any]] = {"search": Search, "query": Query, "execute": Execute, "status": Status}
