"""The impact of one write, from its operation and parameters alone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from cloud_pilot.catalog.model import Operation
from cloud_pilot.catalog.placeholders import PLACEHOLDER
from cloud_pilot.catalog.verbs import Name
from cloud_pilot.impact import costs, policies, risks
from cloud_pilot.impact.knowledge import covers, read
from cloud_pilot.impact.values import entries

ActionType = Literal["create", "modify", "delete"]

MAX_WARNINGS = 12

_NOT_COVERED = "Cost, exposure and loss of data are not assessed on this cloud. Read the parameters."
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b|s[A-Z])[a-z])")
_ACTION_TYPES: tuple[ActionType, ...] = ("create", "modify", "delete")


@dataclass(frozen=True)
class Impact:
    description: str
    action_type: ActionType
    monthly_usd: float | None = None
    """An estimate of what it adds to the bill, if it is one of the usual costly resources."""
    cost_basis: str = ""
    """What the estimate assumes and leaves out, or why a costly resource has none."""
    warnings: tuple[str, ...] = ()


def assess(provider: str, operation: Operation, params: Mapping[str, Any]) -> Impact:
    """Asks no cloud. `params` may hold placeholders such as `{{pending:1.Vpc.VpcId}}` for any value.

    No text of the result quotes a parameter, but for numbers, address ranges and names that the data files list.
    """
    description, action_type = _named(provider, operation.service, operation.name, operation.method)
    if not covers(provider):
        return Impact(description, action_type, warnings=(_NOT_COVERED,))
    call, params = f"{operation.service}:{operation.name}", dict(params)
    pending: set[str] = set()
    found: list[str] = []
    grants = policies.applies_to(provider, call)
    for name, value in entries(params):
        if isinstance(value, bytes) and grants and policies.may_hold_policy(provider, name[-80:]):
            value = value.decode(errors="replace")
        if isinstance(value, str):
            if "{{" in value and PLACEHOLDER.search(value):
                pending.add(name)
            if grants and policies.may_hold_policy(provider, name[-80:]):
                found += policies.warnings(provider, name[-80:], value)
    warnings = list(dict.fromkeys([*risks.warnings(provider, call, params, pending), *found]))
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS - 1 :] = [f"{len(warnings) - MAX_WARNINGS + 1} more warnings: read the parameters."]
    monthly_usd, basis = costs.estimate(provider, call, params, pending)
    return Impact(description, action_type, monthly_usd, basis, tuple(warnings))


@lru_cache(4096)
def _named(provider: str, service: str, name: str, method: str) -> tuple[str, ActionType]:
    """Also for names that end in their verb: `Disks_GrantAccess`, `compute.disks.setLabels`."""
    *groups, own = name.split("." if "." in name else "_")
    (verb, *rest), resource = _words(own), _words(groups[-1]) if groups and groups != [service] else []
    if resource:
        only_verbs = not rest or (len(rest) == 2 and rest[0] in ("or", "and"))
        rest += resource if only_verbs else ["for", *resource]
    description = " ".join([verb[:1].upper() + verb[1:], *rest])
    return f"{description} ({service})", _action_type(provider, service, name, method, resource)


def _words(name: str) -> list[str]:
    """Abbreviations keep their capitals."""
    return [word.lower() if word[1:].islower() else word for word in _WORD_START.split(name)]


def _action_type(provider: str, service: str, name: str, method: str, resource: list[str]) -> ActionType:
    exceptions, verbs = read(provider, "actions") if covers(provider) else {}, read("actions")
    parsed = Name.parse(re.sub(exceptions.get("prefix", ""), "", name))
    for kind in _ACTION_TYPES:
        if f"{service}:{name}" in exceptions.get(kind, "").split():
            return kind
    if not {*parsed.subject[-1:], *resource[-1:]}.isdisjoint(verbs["attributes"].split()):
        return "modify"
    usual: ActionType = "delete" if method == exceptions.get("deleting_method") else "modify"
    return next((kind for kind in _ACTION_TYPES if parsed.verb in verbs.get(kind, "").split()), usual)
