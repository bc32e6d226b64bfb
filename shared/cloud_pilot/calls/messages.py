"""What one of a deployment's processes sends to another. The search function imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cloud_pilot.caller import Caller
from cloud_pilot.config.model import AccountConfig
from cloud_pilot.errors import UnavailableError
from cloud_pilot.tools.arguments import Search

FORMAT = 1
_POLICY = ("type", "name", "mode", "approval", "dry_run_policy", "allow_secrets")
_POLICY_LISTS = ("allowed_services", "blocked_actions", "blocked_new_actions", "allowed_regions")


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    arguments: dict[str, Any]
    caller: Caller
    correlation: str

    def as_json(self) -> dict[str, Any]:
        return {"v": FORMAT, "call": {**vars(self), "caller": list(self.caller)}}

    @classmethod
    def from_json(cls, message: dict[str, Any]) -> "ToolCall":
        call = body_of(message, "call")
        return cls(**{**call, "caller": Caller(*call["caller"])})


@dataclass(frozen=True)
class SearchCall:
    """All that a search depends on, so that its function needs no config, key or table."""

    arguments: Search
    accounts: list[AccountConfig]
    latest: dict[str, Any]
    correlation: str
    tended: Sequence[str] = ()
    """The clouds whose catalogs the deployment builds by itself."""

    def as_json(self) -> dict[str, Any]:
        accounts = [{key: getattr(each, key) for key in (*_POLICY, *_POLICY_LISTS)} for each in self.accounts]
        return {"v": FORMAT, "search": {**vars(self), "arguments": vars(self.arguments), "accounts": accounts}}

    @classmethod
    def from_json(cls, message: dict[str, Any]) -> "SearchCall":
        call = body_of(message, "search")
        accounts = [
            AccountConfig(**{**each, **{key: tuple(each[key]) for key in _POLICY_LISTS}}) for each in call["accounts"]
        ]
        return cls(Search(**call["arguments"]), accounts, call["latest"], call["correlation"], call.get("tended", ()))


@dataclass(frozen=True)
class Work:
    """Says only that a job or change may have something to do. Its record decides what, so a repeat is harmless."""

    id: str
    correlation: str
    needs_runner: bool = False
    """For a tofu job, which is too long and too large for a function."""

    def as_json(self) -> dict[str, Any]:
        return {"v": FORMAT, "work": vars(self)}

    @classmethod
    def from_json(cls, message: dict[str, Any]) -> "Work":
        return cls(**body_of(message, "work"))


def body_of(message: dict[str, Any], kind: str) -> dict[str, Any]:
    if message.get("v") != FORMAT or kind not in message:
        raise UnavailableError(
            "The edge and the back end are different versions of cloud-pilot, and nothing was done. "
            "The operator has to deploy the same to both.",
            code="version_mismatch",
        )
    body: dict[str, Any] = message[kind]
    return body
