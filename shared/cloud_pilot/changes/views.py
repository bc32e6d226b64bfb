"""How writes are shown, to agents and to approvers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.catalog.model import Operation
from cloud_pilot.catalog.routes import VARIABLE
from cloud_pilot.changes.model import Change, Entry, Plan
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.disclosure import recordable
from cloud_pilot.jsontext import plain
from cloud_pilot.undo.knowledge import conventions

_GROUP = ("account", "region", "service", "operation", "access")
_GIST_CALLS = 2
_MOST_GROUPS = 15
_MOST_WARNINGS = 8
_WARNING_BYTES = 300


def call_view(admitted: Admitted) -> dict[str, Any]:
    """Masked, and whole: an approver sees every byte that is not a secret."""
    view: dict[str, Any] = plain({key: admitted.facts[key] for key in (*_GROUP, "params")})
    call = admitted.call
    if path := _resource_path(call.actor.account.config.type, call.operation, view["params"]):
        view["resource"] = path
    return view


def _resource_path(provider: str, operation: Operation, params: Mapping[str, Any]) -> str:
    """The id of what the call acts on, in a cloud whose calls give that in parts."""
    if not (pattern := conventions(provider).resource_path) or not operation.access.changes:
        return ""
    template = operation.path
    if operation.method == "POST":
        template = re.sub(r"[/:]\w+$", "", template)
    found = re.search(pattern, VARIABLE.sub(lambda name: str(params.get(name[2], "")), template))
    return found[0] if found else ""


def summary(views: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Of bounded size however many writes there are. Destructive groups come first."""
    groups = Counter(tuple(view.get(key) for key in (*_GROUP, "outcome")) for view in views)
    ordered = sorted(groups.items(), key=lambda pair: "destructive" not in pair[0])
    impacts = [view["impact"] for view in views if "impact" in view]
    warnings = Counter(warning for impact in impacts for warning in impact["warnings"])
    costs = [impact["cost"]["monthlyUsd"] for impact in impacts if "cost" in impact]
    writes = _writes(views)
    facts = {
        "writes": len(writes),
        "reads": len(views) - len(writes),
        "groups": [
            {**{key: value for key, value in zip((*_GROUP, "outcome"), group, strict=True) if value}, "count": count}
            for group, count in ordered[:_MOST_GROUPS]
        ],
        "moreGroups": max(len(ordered) - _MOST_GROUPS, 0),
        "irreversible": sum(
            "cannotUndo" in v if "outcome" in v else not v.get("impact", {}).get("reversible") for v in writes
        ),
        "monthlyCostEstimateUsd": round(sum(filter(None, costs)), 2),
        "unpriced": costs.count(None),
        "warnings": [
            jsontext.shortened(warning, _WARNING_BYTES) + f" ({count} writes)" * (count > 1)
            for warning, count in list(warnings.items())[:_MOST_WARNINGS]
        ],
        "moreWarnings": max(len(warnings) - _MOST_WARNINGS, 0),
    }
    return {key: value for key, value in facts.items() if value}


def _writes(views: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A read of a host can wait for approval too."""
    return [view for view in views if view["access"] != "read"]


def described(change: Change, plan: Plan) -> Change:
    """With what lists and roles need to know of its plan."""
    return replace(change, accounts=plan.accounts, gist=_gist(plan.views))


def _gist(views: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Holds no parameter, since it is stored in the clear. `calls` are the first kinds, destructive ones first."""
    destructive = [view for view in views if view["access"] == "destructive"]
    names = [f"{view['service']}:{view['operation']}" for view in (*destructive, *views)]
    counts = Counter(names[len(destructive) :])
    return {
        "writes": len(_writes(views)),
        "destructive": len(destructive),
        "calls": [[name, counts[name]] for name in list(dict.fromkeys(names))[:_GIST_CALLS]],
        "regions": sorted({view["region"] for view in views if view["region"]}),
    }


def changeset(change_id: str, entries: Iterable[Entry]) -> dict[str, Any]:
    """What was done, and the steps that would reverse it, last write first."""
    entries = sorted(entries, key=lambda entry: entry.number)
    if not entries:
        return {}
    views = [dict(entry.view) for entry in entries]
    result: dict[str, Any] = {"changes": views}
    if len(views) > 1:
        result["summary"] = summary(views)
    if rollback := [step for entry in reversed(entries) for step in entry.rollback]:
        whole = not any("cannotUndo" in view or view["outcome"] == "unknown" for view in views)
        result.update(
            rollback=rollback,
            next=f"To reverse {'this' if whole else 'what can be'}, call execute with undo: {change_id}.",
        )
    return result


def without_binary(value: Any) -> Any:
    """Pages of base64 say nothing to a person, and would scroll the other steps away."""
    if isinstance(value, dict):
        if value.keys() == {jsontext.BASE64_KEY}:
            return recordable(value)
        return {key: without_binary(item) for key, item in value.items()}
    return [without_binary(item) for item in value] if isinstance(value, list) else value


def decision_command(change: Change, verb: str = "approve") -> str:
    return f"cloud-pilot {verb} {change.id}" + f" --deployment {change.deployment}" * bool(change.deployment)


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
