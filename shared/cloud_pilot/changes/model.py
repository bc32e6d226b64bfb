"""A change, what was previewed for it, and what it did."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Literal

from cloud_pilot import jsontext
from cloud_pilot.catalog.model import Access, Operation
from cloud_pilot.clouds import Provider
from cloud_pilot.gate.request import Request
from cloud_pilot.gate.roles import HOST

if TYPE_CHECKING:
    from cloud_pilot.gate.admission import Admitted

State = Literal["queued", "previewed", "awaiting", "approved", "running", "finished", "rejected", "expired", "lost"]
"""previewed -> (awaiting -> approved ->) running -> finished. A job or an outright write starts running,
and a submitted job queued."""

OPEN: tuple[State, ...] = ("queued", "previewed", "awaiting", "approved")
LEASE_SECONDS = 10.0


@dataclass(frozen=True)
class Change:
    """The small, changing part of a change or job. Each move between states is one conditional write."""

    id: str
    owner: str
    state: State
    created: float
    until: float
    """When it expires, if it is open. If it is running, when its process will count as dead."""
    ticket: str = ""
    approver: str = ""
    reason: str = ""
    """Why it was rejected, or why it could not start once approved."""
    ran_as: str = ""
    """The change or job as a part of which it ran, or with which a submitted job goes on."""
    undone_by: str = ""
    second_person: bool = False
    """As the requester's configuration had it, whatever the approver's says."""
    groups: Sequence[str] = ()
    """The requester's, when they asked for approval. With them it runs in their name after their token has gone."""
    deployment: str = ""
    """The stage in which it waits for approval, if that is a serverless one."""
    key: str = ""
    """A submitted job's idempotency key."""
    content: str = ""
    """A digest of what a submitted job asks for."""
    workspace: str = ""
    """That of a tofu plan or job."""
    accounts: dict[str, str] = field(default_factory=dict)
    """The names of those that it writes to, with their ids. Empty if it had no preview."""
    gist: dict[str, Any] = field(default_factory=dict)
    """Enough of its preview for a line in a list: see `views.described`."""
    version: str | None = None

    @property
    def is_on_host(self) -> bool:
        return any(name.startswith(HOST) for name in self.accounts)


@dataclass(frozen=True)
class Program:
    """What an agent asked for: one call, a script, or the undo of a change."""

    provider: Provider | None = None
    account: str = ""
    region: str = ""
    select: str = ""
    service: str = ""
    action: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    code: str = ""
    undo: str = ""

    @property
    def request(self) -> Request:
        return Request(self.service, self.action, self.params, self.provider, self.account, self.region, self.select)


@dataclass(frozen=True)
class Where:
    provider: Provider
    account: str
    region: str

    def request(self, service: str, action: str, params: Mapping[str, Any]) -> Request:
        return Request(service, action, dict(params), self.provider, self.account, self.region)


@dataclass(frozen=True)
class Step(Where):
    """A previewed write, or a read that holds a placeholder and whose answer a later write may use."""

    number: int
    service: str
    operation: str
    params: dict[str, Any]
    """True values, with placeholders."""
    access: Access
    order: int
    occurrence: int
    targets: list[list[str]] | None
    """For a delete: the names that pick out each thing that it removes."""
    target_state: str
    """A digest of what it would overwrite, as the preview found it. Empty if it overwrites nothing."""
    view: dict[str, Any]
    """What people and agents are shown, masked."""


@dataclass(frozen=True)
class Plan:
    """Frozen by the preview. It holds true values, so it is stored encrypted."""

    program: Program
    seed: str
    start_ms: int
    reads: dict[str, list[str]]
    steps: list[Step]
    account_ids: dict[str, str]
    warnings: list[str]
    """What the dry run warned of, for the approver."""
    hidden: list[str]
    """Secrets among the steps' parameters that only their origin gives away."""
    stack: dict[str, Any] = field(default_factory=dict)
    """Only for a tofu plan, whose steps are resources: its workspace, its revision and what the agent is shown."""
    host: dict[str, Any] = field(default_factory=dict)
    """Only for a call to a host, which has no steps: its `order`, its `view`, and what its requester is `shown`."""

    @property
    def writes(self) -> list[Step]:
        return [step for step in self.steps if step.access.changes]

    @property
    def views(self) -> list[dict[str, Any]]:
        """What an approver decides on."""
        return [self.host["view"]] if self.host else [step.view for step in self.writes]

    @property
    def accounts(self) -> dict[str, str]:
        """A workspace's are all that it is bound to. An id is empty if the preview did not ask for it."""
        return {step.account: "" for step in self.steps if not self.stack} | self.account_ids

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Plan":
        steps = [Step(**{**step, "access": Access(step["access"])}) for step in stored["steps"]]
        return cls(**{**stored, "program": Program(**stored["program"]), "steps": steps})

    def as_json(self) -> dict[str, Any]:
        stored = {**vars(self), "program": vars(self.program), "steps": [vars(step) for step in self.steps]}
        # So that a version without hosts can still run the others.
        return {key: value for key, value in stored.items() if value or key != "host"}


@dataclass(frozen=True)
class Entry(Where):
    """A line of a change's journal: stored before its write is sent, and again with the outcome."""

    number: int
    account_id: str
    view: dict[str, Any]
    reversal: dict[str, Any] | None = None
    rollback: list[dict[str, Any]] = field(default_factory=list)
    """The reversal's steps, masked."""
    secrets: list[str] = field(default_factory=list)
    """Those in the state that was read before the write."""
    undone: bool = False


def new_id(kind: str) -> str:
    return f"{kind}_{os.urandom(8).hex()}"


def tags(change: Change) -> dict[str, str]:
    """What every audit record of the change carries."""
    facts = {"change": change.id, "ticket": change.ticket, "approver": change.approver, "idempotencyKey": change.key}
    return {name: value for name, value in facts.items() if value}


def where_of(admitted: "Admitted") -> Where:
    call = admitted.call
    return Where(call.actor.account.config.type, call.actor.account.name, call.region)


def digest(value: Any) -> str:
    """The same for equal JSON, whatever the order of its keys."""
    return sha256(json.dumps(value, sort_keys=True, default=jsontext.from_bytes).encode()).hexdigest()[:32]


def call_key(where: Where, service: str, operation: str, params: Mapping[str, Any]) -> str:
    return digest([where.provider, where.account, where.region, service, operation, params])


def follows_link(operation: Operation) -> bool:
    """Whether it polls a link. It then goes by the name of whatever the link leads to, and answers as that would."""
    return "polls" in operation.binding


def matching_key(where: Where, operation: Operation, params: Mapping[str, Any]) -> str:
    """The same for equal calls, and for the step that previewed them."""
    names = ("", "") if follows_link(operation) else (operation.service, operation.name)
    return call_key(where, *names, params)


def key_of(admitted: "Admitted") -> str:
    return matching_key(where_of(admitted), admitted.call.operation, admitted.call.params)
