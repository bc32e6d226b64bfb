"""Ranked hits for a query, or browsing from services down to one operation in full."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cloud_pilot.catalog.file import Catalog, Entry
from cloud_pilot.catalog.library import Library, Progress
from cloud_pilot.catalog.search.mentions import clouds_named
from cloud_pilot.catalog.search.ranking import WEAK, scored_ids
from cloud_pilot.config.model import AccountConfig
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import InputError, NotFoundError
from cloud_pilot.gate.policy import policy_of, rules_of
from cloud_pilot.spelling import fold
from cloud_pilot.tools.arguments import MAX_HITS, MAX_QUERY_LENGTH, Search
from cloud_pilot.tools.envelope import Result

DEFAULT_HITS = 6
_NAMED_CLOUD = 1.0
_NEARLY_AS_GOOD = 0.45
_ACCOUNTS_NAMED = 10
_GUESSES = "Nothing matches well, so these are guesses. Try a verb, a product and a kind of resource."
_ONLY_ENGLISH = "Search reads only English, and left out the letters of other languages. Say the task in English."
_HELP = re.compile(r"(?:(?:hcloud|aliyun|aws) +)?(?:(?P<service>[^ ]+) +)?(?:(?P<operation>[^ ]+) +)?--help")

_Found = TypeVar("_Found")
_Scored = tuple[float, Catalog, int]


def find(
    library: Library,
    arguments: Search,
    accounts: Sequence[AccountConfig],
    deadline: Deadline,
    progress: Progress | None = None,
) -> Result:
    """Each hit says whether the policies of `accounts` allow it."""
    return _Search(library, accounts).answer(arguments, deadline, progress)


class _Search:
    def __init__(self, library: Library, accounts: Sequence[AccountConfig]) -> None:
        self._library = library
        self._accounts = accounts
        # Hundreds of accounts share a few sets of rules, and one of each can answer for the rest.
        self._alike: dict[object, list[AccountConfig]] = {}
        for account in accounts:
            self._alike.setdefault(rules_of(account), []).append(account)

    def answer(self, arguments: Search, deadline: Deadline, progress: Progress | None) -> Result:
        if len(arguments.query) > MAX_QUERY_LENGTH:
            raise InputError(f"query is longer than {MAX_QUERY_LENGTH} characters. Say the task in a few words.")
        if arguments.limit is not None and arguments.limit < 1:
            raise InputError("limit must be at least 1.")
        configured: list[str] = list(dict.fromkeys(account.type for account in self._accounts)) or ["aws"]
        named = [] if arguments.provider else clouds_named(arguments.query)
        providers = [arguments.provider] if arguments.provider else configured
        if asked := _HELP.fullmatch(arguments.query.strip()):
            service, operation = asked["service"] or arguments.service, asked["operation"] or arguments.operation
            arguments = replace(arguments, query="", service=service, operation=operation)
            providers = named or providers
        catalogs, unready = self._library.available(providers, deadline, progress)
        try:
            result = self._result(catalogs, arguments, named)
        except NotFoundError as error:
            raise NotFoundError(" ".join([str(error), *unready]), code=error.code) from None
        unsearched = [
            f"{name} was not searched, since you have no account there. To search it anyway, pass provider: {name}."
            for name in named
            if name not in providers
        ]
        if warnings := [*unready, *unsearched, *result.get("warnings", ())]:
            result["warnings"] = warnings
        return result

    def _result(self, catalogs: Sequence[Catalog], arguments: Search, named: Sequence[str]) -> Result:
        query, limit = arguments.query.strip(), arguments.limit
        if not arguments.service:
            if words := arguments.operation or query:
                return self._ranked(dict.fromkeys(catalogs), words, named, limit or DEFAULT_HITS)
            return _services(catalogs, limit)
        holders = _holders(catalogs, partial(_service_in, arguments.service))
        if arguments.operation:
            from cloud_pilot.tools.detail import in_full

            operations = _holders([*holders], lambda catalog: catalog.operation(holders[catalog], arguments.operation))
            (catalog, operation), *others = operations.items()
            namesakes = catalog.entries_named(operation.name)
            entry = next(each for each in namesakes if (each.service, each.name) == (operation.service, operation.name))
            return _noting(in_full(catalog, operation, self._hit(catalog, entry), query), [c for c, _ in others])
        if query:
            return self._ranked(holders, query, named, limit or DEFAULT_HITS)
        catalog, *rest = holders
        return _noting(self._operations(catalog, holders[catalog], limit), rest)

    def _ranked(self, scopes: Mapping[Catalog, str | None], query: str, named: Sequence[str], limit: int) -> Result:
        """`scopes` has the service to keep to in each catalog, if any."""
        count = min(limit, MAX_HITS)
        scored = [
            (score + _NAMED_CLOUD * (catalog.provider in named), catalog, number)
            for catalog, service in scopes.items()
            for score, number in scored_ids(catalog, query, service=service, limit=count)
        ]
        best = _mixed(scored)[:count] if len(scopes) > 1 else scored
        hits = [self._hit(catalog, catalog.entries_by_id([number])[0]) for _, catalog, number in best]
        result: Result = {"results": hits}
        if not hits:
            result["next"] = "Nothing matches. Try other words, or leave out query to browse the services."
        elif all(score - _NAMED_CLOUD * (catalog.provider in named) < WEAK for score, catalog, _ in best):
            result["warnings"] = [_GUESSES]
        if any(letter.isalpha() and not letter.isascii() for letter in query):
            result.setdefault("warnings", []).append(_ONLY_ENGLISH)
        if limit > count == len(hits):
            most = f"A search gives at most {MAX_HITS} hits. Leave out query to list a whole service."
            result.setdefault("warnings", []).append(most)
        return result

    def _hit(self, catalog: Catalog, entry: Entry) -> dict[str, Any]:
        signature = {"params": entry.params, "returns": entry.returns}
        return {**self._listed(catalog, entry), **{key: value for key, value in signature.items() if value}}

    def _listed(self, catalog: Catalog, entry: Entry) -> dict[str, Any]:
        return {
            "provider": catalog.provider,
            "service": entry.service,
            "operation": entry.name,
            "summary": entry.summary,
            "access": entry.access.value,
            **self._verdict(catalog, entry),
            **({"deprecated": True} if entry.deprecated else {}),
        }

    def _verdict(self, catalog: Catalog, entry: Entry) -> dict[str, Any]:
        """For the first account that allows it. `allowedIn` names the accounts when they differ."""
        groups = {
            policy_of(each[0], catalog): each for each in self._alike.values() if each[0].type == catalog.provider
        }
        policies = list(groups)
        refusals = [policy.refusal(entry.service, entry.name, entry.access) for policy in policies]
        allowing = [policy for policy, refusal in zip(policies, refusals, strict=True) if refusal is None]
        if not allowing:
            return {"allowed": False, "why": refusals[0].code if refusals and refusals[0] else "no_account"}
        verdict: dict[str, Any] = {"allowed": True}
        if len(allowing) < len(policies):
            accounts = [account for policy in allowing for account in groups[policy]]
            verdict["allowedIn"] = [account.label for account in accounts[:_ACCOUNTS_NAMED]]
            if len(accounts) > _ACCOUNTS_NAMED:
                verdict["allowedIn"].append(f"{len(accounts) - _ACCOUNTS_NAMED} more (status gives each one's rules)")
        if allowing[0].needs_approval(entry.access):
            verdict["needs"] = "approval"
        elif allowing[0].needs_dry_run(entry.access):
            verdict["needs"] = "dry run"
        return verdict

    def _operations(self, catalog: Catalog, service: str, limit: int | None) -> Result:
        return _limited(
            [self._listed(catalog, entry) for entry in catalog.entries(service)],
            limit,
            "Add operation for one in full, or query to search within this service.",
        )


def _mixed(scored: list[_Scored]) -> list[_Scored]:
    """Best first, but every cloud that has a good answer gives its best before any gives a second."""
    ordered = sorted(scored, key=lambda hit: -hit[0])
    leaders: dict[Catalog, _Scored] = {}
    for hit in ordered:
        if hit[0] > ordered[0][0] - _NEARLY_AS_GOOD:
            leaders.setdefault(hit[1], hit)
    return [*dict.fromkeys([*leaders.values(), *ordered])]


def _service_in(name: str, catalog: Catalog) -> str:
    """Also by an alias that only one service has."""
    try:
        return catalog.service(name).name
    except NotFoundError:
        meant = [each.name for each, _ in catalog.services if fold(name) in map(fold, each.aliases)]
        if len(meant) != 1:
            raise
        return meant[0]


def _holders(catalogs: Sequence[Catalog], look_up: Callable[[Catalog], _Found]) -> dict[Catalog, _Found]:
    """What each catalog has. If none has it, the error gives the suggestions of all."""
    found, errors = {}, []
    for catalog in catalogs:
        try:
            found[catalog] = look_up(catalog)
        except NotFoundError as error:
            errors.append(error)
    if not found:
        *sentences, remedy = (each for error in errors for each in str(error).replace(" Use ", "\nUse ").split("\n"))
        message = " ".join([*(each for each in sentences if each != remedy), remedy])
        raise NotFoundError(message, code=errors[0].code)
    return found


def _noting(result: Result, others: Sequence[Catalog]) -> Result:
    if others:
        names = " or ".join(catalog.provider for catalog in others)
        result.setdefault("warnings", []).append(f"Another cloud has this name too. For that, pass provider: {names}.")
    return result


def _services(catalogs: Sequence[Catalog], limit: int | None) -> Result:
    listed = [
        {"provider": catalog.provider, "service": service.name, "summary": service.title, "operations": count}
        for catalog in catalogs
        for service, count in catalog.services
    ]
    return _limited(listed, limit, "Add service to list its operations, or query to search.")


def _limited(listed: list[dict[str, Any]], limit: int | None, hint: str) -> Result:
    result: Result = {"results": listed[:limit], "next": hint}
    if limit and limit < len(listed):
        result["warnings"] = [f"These are the first {limit} of {len(listed)}. Leave out limit for all."]
    return result
