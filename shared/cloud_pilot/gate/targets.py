"""`sdk.each`: the accounts and regions that `"*"` or a list stands for. Each is given once, and never none."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.params import canonical
from cloud_pilot.errors import InputError, NotFoundError, PilotError, RefusedError
from cloud_pilot.gate.admission import Admitted, region_for
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.policy import Policy, policy_of
from cloud_pilot.gate.request import Request
from cloud_pilot.gate.roles import narrowed
from cloud_pilot.gate.run import Run
from cloud_pilot.providers.contract import Account, Adapter
from cloud_pilot.spelling import fold

EVERY = "*"


def account_names(
    gate: Gate, request: Request, wanted: Sequence[str] | None, run: Run
) -> Iterator[tuple[str, PilotError | None]]:
    """A name with an error is no account, or is an entry whose organisation could not be listed."""
    if wanted is None:
        yield gate.accounts.find(request.provider, request.account, run).name, None
        return
    seen: set[str] = set()
    if EVERY in wanted:
        provider = request.provider or gate.accounts.find(None, request.account, run).config.type
        unlisted: list[tuple[str, PilotError]] = []
        found = gate.accounts.all(provider, run, lambda entry, error: unlisted.append((entry.name, error)))
        if not found and not unlisted:
            raise NotFoundError(f"You have no {provider} account. status lists yours.", code="unknown_account")
        seen.update(account.name for account in found)
        yield from unlisted
        yield from ((account.name, None) for account in found)
    for name in dict.fromkeys(name for name in wanted if name != EVERY):
        try:
            account = gate.accounts.find(request.provider, name, run)
        except PilotError as error:
            yield name, error
        else:
            if account.name not in seen:
                seen.add(account.name)
                yield name, None


def region_names(gate: Gate, request: Request, wanted: Sequence[str] | None, run: Run) -> list[str]:
    """For `request.account`. `"*"` is its enabled regions that policy allows, or just one for a global operation."""
    account = gate.accounts.find(request.provider, request.account, run)
    catalog = gate.library.get(account.config.type, run.deadline)
    policy, adapter = policy_of(account.config, catalog), gate.accounts.adapter(account.config.type)
    home = region_for(account, request.region, policy, adapter)
    if wanted is None:
        return [home]
    if EVERY in wanted:
        operation, _ = adapter.resolve(catalog, request.service, request.action, request.params)
        if adapter.is_global(operation, home):
            return [home]
        wanted = [*_allowed_regions(gate, account, policy, run), *(name for name in wanted if name != EVERY)]
    names = {name.lower(): name for name in wanted}
    if (own := _region_in_params(adapter, catalog, request)) and names.keys() != {own}:
        raise InputError(f"params put this call in {own}, whatever regions says. Leave one of the two out.")
    return list(names.values())


def policies_beside(gate: Gate, admitted: Admitted, run: Run) -> Iterator[Policy]:
    """Those of the accounts to which the same call goes, and which would not refuse it."""
    provider, operation = admitted.call.actor.account.config.type, admitted.call.operation
    for name in admitted.turn.accounts:
        with suppress(PilotError):
            config = narrowed(gate.accounts.find(provider, name, run).config, run.role)
            policy = policy_of(config, gate.library.get(provider, run.deadline))
            if not policy.refusal(operation.service, operation.name, admitted.access):
                yield policy


def _allowed_regions(gate: Gate, account: Account, policy: Policy, run: Run) -> list[str]:
    try:
        names = policy.listed_regions or list(filter(policy.allows_region, gate.accounts.enabled_regions(account, run)))
    except PilotError as error:
        raise PilotError(f"The account's regions cannot be listed, so name them. {error}", code=error.code) from None
    if not names:
        raise RefusedError(
            "The account has no enabled region that allowedRegions allows. Name the regions, or ask the operator.",
            code="region_not_allowed",
        )
    return names


def _region_in_params(adapter: Adapter, catalog: Catalog, request: Request) -> str:
    # What is wrong with the request is for the gate to say, after any refusal.
    with suppress(InputError, NotFoundError):
        operation, given = adapter.resolve(catalog, request.service, request.action, request.params)
        shapes, lenient = catalog.shapes(operation.service), "lenient" in operation.binding
        names = {fold(name): name for name in (shapes(operation.input).members if operation.input else ())}
        spelt = {names.get(fold(name), name): value for name, value in given.items()}
        found = adapter.located(operation, canonical(operation, shapes, spelt, whole=False, lenient=lenient))
        # A path whose region is still to be filled in gives none.
        return found if adapter.is_region(found) else ""
    return ""
