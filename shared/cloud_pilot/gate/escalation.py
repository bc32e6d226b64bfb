"""Raises a call's access class where its parameters make it do more than its operation's name says."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import jmespath

from cloud_pilot.catalog.model import Access, Operation
from cloud_pilot.data_files import read_toml
from cloud_pilot.gate.statements import is_plain

_STRICTNESS = {access: rank for rank, access in enumerate(Access)}


class Rule(NamedTuple):
    """One entry of a provider's `escalations.toml`. AWS's explains the fields."""

    why: str
    access: str = Access.DESTRUCTIVE
    calls: Mapping[str, str] = {}
    anywhere: str = ""
    skip_verbs: Sequence[str] = ()
    matches: str = ""
    unless: str = ""
    sql: bool = False
    empty: bool = False
    when: str = ""

    def fires_on(self, value: Any) -> bool:
        if self.empty:
            return value in ([], {}, None)
        if value is None or value == []:
            return False
        if self.when:
            return bool(jmespath.search(self.when, value))
        if self.sql:
            return not (isinstance(value, str) and is_plain(value))
        if self.matches:
            return re.search(self.matches, str(value), re.IGNORECASE) is not None
        return not (self.unless and re.fullmatch(self.unless, str(value), re.IGNORECASE))


def access_of(provider: str, operation: Operation, params: Mapping[str, Any]) -> Access:
    """The class of this call: the operation's own, or a stricter one."""
    access = operation.access
    if access is Access.DESTRUCTIVE:
        return access
    for rule, path in _rules_by_call(provider).get(f"{operation.service}:{operation.name}", ()):
        if _STRICTNESS[Access(rule.access)] > _STRICTNESS[access] and any(map(rule.fires_on, _at(params, path))):
            access = Access(rule.access)
    # The rules know only the catalog's own API version.
    unchecked = operation.binding.get("lenient")
    if access is Access.WRITE and (unchecked or _any_parameter_fires(provider, operation.name, params)):
        return Access.DESTRUCTIVE
    return access


@cache
def rules(provider: str) -> list[Rule]:
    """A provider without a file is an error, so that no cloud goes without rules by oversight."""
    file = Path(__file__).parents[1] / "providers" / provider / "escalations.toml"
    return [Rule(**entry) for entry in read_toml(file)["rule"]]


@cache
def _rules_by_call(provider: str) -> dict[str, list[tuple[Rule, list[str]]]]:
    index: dict[str, list[tuple[Rule, list[str]]]] = {}
    for rule in rules(provider):
        for calls, paths in rule.calls.items():
            for call in calls.split():
                index.setdefault(call, []).extend((rule, path.lower().split(".")) for path in paths.split())
    return index


def _at(value: Any, path: Sequence[str]) -> Iterator[Any]:
    """The values at a path, looking through lists. Case is ignored, as no shape has checked the keys of a map."""
    if isinstance(value, list) and value:
        for item in value:
            yield from _at(item, path)
    elif not path:
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if path[0] in ("*", key.lower()):
                yield from _at(item, path[1:])


@lru_cache(4096)
def _rules_by_parameter(provider: str, name: str) -> list[Rule]:
    return [rule for rule in rules(provider) if rule.anywhere and re.fullmatch(rule.anywhere, name.lower())]


def _any_parameter_fires(provider: str, operation: str, params: Mapping[str, Any]) -> bool:
    # Azure's and Google's names end in their verb.
    pending, forms = list(params.items()), (operation, re.split(r"[._]", operation)[-1])
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((name, item) for item in value)
        else:
            for rule in _rules_by_parameter(provider, name[-80:]):
                if rule.fires_on(value) and not any(form.startswith(tuple(rule.skip_verbs)) for form in forms):
                    return True
    return False
