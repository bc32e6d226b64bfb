"""How a relayed request is admitted: as it was made, and with a saved plan in place of dry run and approval."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Access, Operation
from cloud_pilot.catalog.params import canonical
from cloud_pilot.errors import RefusedError
from cloud_pilot.gate.admission import Terms
from cloud_pilot.gate.disclosure import recordable
from cloud_pilot.gate.policy import Policy
from cloud_pilot.gate.relay_secrets import foreign_secret
from cloud_pilot.gate.request import Request
from cloud_pilot.providers.contract import Adapter, Call
from cloud_pilot.providers.raw import Holdings, Reading, Relaying

# No rule looks into an upload, and masking one for the audit log would take longer than sending it.
_LARGEST_KEPT = 64 * 2**10


def only_reading(action: str, access: Access) -> RefusedError:
    return RefusedError(
        f"{action} is classed {access}, and a plan can only read. Use a resource in place of the data source.",
        code="read_only",
    )


@dataclass(frozen=True)
class RelayTerms(Terms):
    relaying: Relaying
    reading: Reading
    namesakes: Sequence[Reading]
    """All the names that the request has. A block on any of them holds."""
    holdings: Holdings
    may_write: bool
    is_planned: bool
    """Whether the plan changes anything in this account."""

    def resolve(self, adapter: Adapter, catalog: Catalog, request: Request) -> tuple[Operation, Mapping[str, Any]]:
        return self.reading.operation, request.params

    def prepare(self, adapter: Adapter, asked: Call) -> dict[str, Any]:
        params = canonical(asked.operation, asked.shapes, asked.params, lenient=self.reading.lenient)
        if self.reading.completable:
            members = asked.shapes(asked.operation.input).members if asked.operation.input else {}
            known = {name: value for name, value in params.items() if name in members}
            adapter.complete(asked.operation, deepcopy(known), asked.actor, asked.region)
        self.relaying.check(asked.operation, params, asked.actor)
        return dict(_without_uploads(params))

    def check_access(self, operation: Operation, access: Access, policy: Policy) -> None:
        if self.reading.harmless:
            return
        # Whose secret it is, check_call decides.
        judged = Access.READ if access is Access.SECRET else access
        refusals = (
            policy.refusal(operation.service, operation.name, judged, part_of=self.reading.part_of),
            *(policy.block(each.operation.service, each.operation.name) for each in self.namesakes),
        )
        if refusal := next(filter(None, refusals), None):
            raise refusal
        if access.changes and not self.may_write:
            raise only_reading(f"{operation.service}:{operation.name}", access)
        if access.changes and not self.is_planned:
            raise RefusedError(
                f"{operation.service}:{operation.name} would write to account {policy.account.label}, in which the "
                "plan changes nothing. Use a resource in place of the data source.",
                code="not_previewed",
            )

    def check_call(self, call: Call, access: Access, policy: Policy) -> None:
        if policy.account.allow_secrets:
            return
        if (access is Access.SECRET and not self.holdings.may_ask(call)) or self.holdings.would_disclose(call):
            raise foreign_secret(call, "returns a secret")


def _without_uploads(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_uploads(item) for key, item in value.items()}
    return recordable(value) if isinstance(value, bytes) and len(value) > _LARGEST_KEPT else value
