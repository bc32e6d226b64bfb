"""Turns a request into the exact call that it means, and holds that against policy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.library import Library
from cloud_pilot.catalog.model import Access, Operation, Shapes
from cloud_pilot.catalog.params import canonical
from cloud_pilot.catalog.placeholders import holds_placeholder
from cloud_pilot.errors import CloudError, CredentialsError, InputError, NotFoundError, RefusedError
from cloud_pilot.gate.accounts import Accounts, actor_of
from cloud_pilot.gate.cloud_choice import elsewhere, with_provider
from cloud_pilot.gate.escalation import access_of
from cloud_pilot.gate.masking import MASK, contains_mask, mask
from cloud_pilot.gate.policy import Policy, policy_of
from cloud_pilot.gate.request import Request, Turn
from cloud_pilot.gate.roles import narrowed
from cloud_pilot.gate.run import Run
from cloud_pilot.providers.contract import Account, Adapter, Call
from cloud_pilot.spelling import quoted

# A shorter one, such as an environment value of "1", is in everything.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Admitted:
    call: Call
    access: Access
    policy: Policy
    adapter: Adapter
    shapes: Shapes
    secrets: list[str]
    """The secret values among the parameters."""
    facts: dict[str, Any]
    """What the audit log says of it. Its `params` are masked."""
    pending: bool
    """Whether it holds a placeholder, and so must never be sent."""
    turn: Turn

    @property
    def action(self) -> str:
        return f"{self.call.operation.service}:{self.call.operation.name}"


class Terms:
    """What differs between the routes to the gate. These are a safeguard's, under which a write can be admitted."""

    def resolve(self, adapter: Adapter, catalog: Catalog, request: Request) -> tuple[Operation, Mapping[str, Any]]:
        return adapter.resolve(catalog, request.service, request.action, request.params)

    def prepare(self, adapter: Adapter, asked: Call) -> dict[str, Any]:
        """The parameters as they are checked, recorded and sent."""
        params = canonical(asked.operation, asked.shapes, asked.params, lenient="lenient" in asked.operation.binding)
        return adapter.complete(asked.operation, params, asked.actor, asked.region)

    def check_access(self, operation: Operation, access: Access, policy: Policy) -> None:
        if refusal := policy.refusal(operation.service, operation.name, access):
            raise refusal
        for service, name in operation.binding.get("namesakes", ()):
            if refusal := policy.block(service, name):
                raise refusal

    def check_call(self, call: Call, access: Access, policy: Policy) -> None:
        """Has the last word on a call that policy allows."""


class _OnlyReading(Terms):
    def check_access(self, operation: Operation, access: Access, policy: Policy) -> None:
        super().check_access(operation, access, policy)
        if access.changes:
            raise RefusedError(
                f"{operation.service}:{operation.name} is classed {access}, and query only reads. Use execute.",
                code="read_only",
            )


READING, WRITING = _OnlyReading(), Terms()


def region_for(account: Account, wanted: str | None, policy: Policy, adapter: Adapter) -> str:
    region = (wanted or account.config.region or adapter.default_region(account)).lower()
    if not wanted and not policy.allows_region(region) and policy.listed_regions:
        region = policy.listed_regions[0]
    if not adapter.is_region(region):
        example = adapter.example_region
        raise InputError(f"{quoted(region)} is not a region. Use a name such as {example}.", code="unknown_region")
    return region


def admit(
    request: Request, run: Run, accounts: Accounts, library: Library, facts: dict[str, Any], turn: Turn, terms: Terms
) -> Admitted:
    """Raises unless policy allows the call. `facts` gains what is known of it, masked, for its audit record."""
    request = with_provider(request, accounts, library, run)
    account = accounts.find(request.provider, request.account, run)
    provider = account.config.type
    facts.update(provider=provider, account=account.name)
    catalog = library.get(provider, run.deadline)
    adapter = accounts.adapter(provider)
    try:
        operation, given = terms.resolve(adapter, catalog, request)
    except NotFoundError as error:
        raise elsewhere(error, request, accounts, library, run) from None
    facts.update(service=operation.service, operation=operation.name, access=operation.access)
    policy = policy_of(narrowed(account.config, run.role), catalog)
    region = facts["region"] = region_for(account, request.region, policy, adapter)
    shapes = catalog.shapes(operation.service)
    asked = Call(actor_of(run, account), region, operation, given, False, policy.check_region, shapes)
    try:
        params = terms.prepare(adapter, asked)
    except (InputError, CloudError, CredentialsError):
        # A refusal comes first: correcting the parameters of a forbidden call would be wasted effort.
        terms.check_access(operation, operation.access, policy)
        raise
    pending = bool(params) and holds_placeholder(params)
    access = facts["access"] = access_of(provider, operation, params)
    facts["params"], secrets = masked_params(params, operation, shapes, run.hidden) if params else ({}, [])
    terms.check_access(operation, access, policy)
    facts["region"] = adapter.located(operation, params) or region
    policy.check_region(facts["region"])
    actor = actor_of(run, account, writes=access.changes)
    call = Call(actor, region, operation, params, access.changes, policy.check_region, shapes)
    if access.changes:
        if contains_mask(params):
            raise RefusedError(
                "The parameters contain a masked value, which would overwrite the real secret. "
                "Leave that parameter out, or use an operation that changes only what you mean to.",
                code="masked_value",
            )
        if account.config.allowed_regions:
            for named in adapter.regions_named(params):
                policy.check_region(named)
    if access is not Access.READ and (own := adapter.own_resource(call, accounts.known())):
        raise RefusedError(
            f"This call would change or take on an identity that cloud-pilot itself uses ({own}), which no mode "
            "allows. An administrator has to do it with other credentials.",
            code="own_resource",
        )
    terms.check_call(call, access, policy)
    return Admitted(call, access, policy, adapter, shapes, secrets, facts, pending, turn)


def masked_params(
    params: Mapping[str, Any], operation: Operation, shapes: Shapes, hidden: Collection[str]
) -> tuple[Any, list[str]]:
    """The parameters as they may be shown, and their secrets. `hidden` has those that only their origin gave away."""
    masked, secrets = mask(params, operation.input, shapes)
    return (_without(masked, hidden), [*secrets, *hidden]) if hidden else (masked, secrets)


def _without(value: Any, hidden: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, hidden) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, hidden) for item in value]
    if isinstance(value, bytes):
        return MASK if any(secret.encode() in value for secret in hidden if len(secret) >= _SHORTEST_SECRET) else value
    if isinstance(value, str):
        for secret in hidden:
            if len(secret) >= _SHORTEST_SECRET:
                value = value.replace(secret, MASK)
    return value
