"""Plans, drift and workspaces, in words for a terminal."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.tools.envelope import Result
from mcp_edge.cli.terminal import say, table

_SIGNS = {"create": "+", "update": "~", "delete": "-", "replace": "-/+", "deleted": "-", "changed": "~"}


def plan_lines(result: Result) -> Iterator[str]:
    if "drift" in result:
        for finding in result["drift"]:
            yield from _resource(finding)
            by = finding["changedBy"]
            yield f"    by {by['who']} at {by['time']}, with {by['operation']}" if by["who"] else f"    {by['why']}"
    elif plan := result.get("plan"):
        for resource in plan.get("resources", ()):
            yield from _resource(resource)
        is_done = "expiresAt" not in result
        words = ("added", "changed", "destroyed") if is_done else ("to add", "to change", "to destroy")
        yield ", ".join(f"{plan[key]} {word}" for key, word in zip(("add", "change", "destroy"), words, strict=True))
        if cost := plan.get("monthlyCostEstimateUsd"):
            yield f"Estimated change in cost: ${cost:,.2f} a month"


def _resource(resource: dict[str, Any]) -> Iterator[str]:
    notes = [resource["action"], resource.get("outcome"), resource.get("id")]
    yield f"{_SIGNS.get(resource['action'], '*')} {resource['address']}  ({', '.join(map(str, filter(None, notes)))})"
    for name, value in resource.get("values", {}).items():
        yield f"    {name} = {jsontext.dumps(value)}"
    for name, sides in resource.get("attributes", {}).items():
        forces = "  (forces replacement)" * (name in resource.get("forcesReplacement", ()))
        yield f"    {name}: {', '.join(f'{side} {jsontext.dumps(value)}' for side, value in sides.items())}{forces}"


def _rows(rows: Sequence[dict[str, Any]], *columns: str) -> None:
    if rows:
        titles = [re.sub("(?=[A-Z])", " ", column).upper() for column in columns]
        table([titles, *([row.get(column, "") for column in columns] for row in rows)])
    else:
        say("There are none.", aside=True)


def _files(result: Result) -> None:
    files = result["result"]["files"]
    for name, text in files.items():
        say(f"# {name}\n" * (len(files) > 1) + text.removesuffix("\n"))


def _state(result: Result) -> None:
    resources = result["result"]["resources"]
    if any("attributes" in each for each in resources):
        for each in resources:
            say(
                "\n".join([each["address"], *(f"    {k} = {jsontext.dumps(v)}" for k, v in each["attributes"].items())])
            )
    else:
        _rows(resources, "address", "id")


def _drift(result: Result) -> None:
    say(f"Resources that have drifted: {result['result']['drifted']}")


BODIES: dict[str, Callable[[Result], None]] = {
    "write": lambda result: say(f"{result['result']['name']} is at revision {result['result']['revision']}."),
    "delete": lambda result: say(result["result"]),
    "read": _files,
    "state": _state,
    "drift": _drift,
    "history": lambda result: _rows(
        result["result"], "time", "event", "revision", "status", "by", "approver", "ticket"
    ),
    "workspaces": lambda result: _rows(
        result["result"], "name", "account", "region", "revision", "appliedRevision", "owner", "needsRecovery"
    ),
}
