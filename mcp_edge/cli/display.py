"""Prints a result: as JSON for programs, or laid out for people."""

import json
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.tools.envelope import Result
from mcp_edge.cli.change_text import as_command, change_lines
from mcp_edge.cli.terminal import say, table
from mcp_edge.cli.tofu_text import plan_lines

_WORK_COLUMNS = ("id", "state", "created", "requester", "ticket")


def show(result: Result, *, as_json: bool, body: Callable[[Result], None] | None = None, asides: bool = True) -> int:
    """Returns the exit code. With `asides`, all but the answer itself goes to standard error."""
    if as_json:
        sys.stdout.buffer.write(jsontext.encode(result) + b"\n")
    else:
        for line in result.get("logs", ()):
            say(line, aside=asides)
        for line in plan_lines(result):
            say(line)
        if "result" in result or "results" in result:
            (body or _value)(result)
        sys.stdout.flush()
        for line in change_lines(result):
            say(line, aside=asides)
        for warning in result.get("warnings", ()):
            say(f"warning: {warning}", aside=asides)
        if error := result.get("error"):
            say(f"error ({error['code']}): {error['message']}", aside=asides)
        if "id" in result and "next" in result:
            label = "next" if error else result["status"].replace("_", " ")
            say(f"{label}: {as_command(result['next'], result['id'])}", aside=asides)
    return {"ok": 0, "error": 1}.get(result["status"], 3)


def _value(result: Result) -> None:
    value = result.get("result", result.get("results"))
    say(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))


def hits(result: Result) -> None:
    (_value if "result" in result else _operations)(result)
    for guide in result.get("guides", ()):
        say(f"{guide['title']}: cloud-pilot search {guide['query']}", aside=True)


def _operations(result: Result) -> None:
    found = result["results"]
    if not found:
        say("Nothing matches. Try other words, or none to browse the services.")
        return
    clouds = {each["provider"] for each in found}
    if "operation" not in found[0]:
        rows = [(each["provider"], each["service"], each["operations"], each["summary"]) for each in found]
        table([row[len(clouds) == 1 :] for row in rows])
        say("\nFor a service's operations: cloud-pilot search --provider PROVIDER SERVICE --help", aside=True)
    elif "next" in result:
        table([(each["operation"], _access(each), each["summary"]) for each in found])
        where = f"--provider {found[0]['provider']} {found[0]['service']}"
        say(f"\nFor one in full: cloud-pilot search {where} OPERATION --help", aside=True)
    else:
        for each in found:
            _hit(each, f"{each['provider']}  " * (clouds != {"aws"}))


def _access(hit: dict[str, Any]) -> str:
    notes = [hit["access"], "deprecated" if hit.get("deprecated") else ""]
    if not hit["allowed"]:
        notes.append(f"not allowed: {hit['why'].replace('_', ' ')}")
    if "allowedIn" in hit:
        notes.append(f"allowed in {' and '.join(hit['allowedIn'])}")
    if "needs" in hit:
        notes.append(f"needs {hit['needs']}")
    return ", ".join(filter(None, notes))


def _hit(hit: dict[str, Any], cloud: str) -> None:
    say(f"{cloud}{hit['service']} {hit['operation']}  [{_access(hit)}]")
    if "example" in hit:
        _detail(hit)
        return
    say(f"  {hit['summary']}")
    for key in ("params", "returns"):
        if key in hit:
            say(f"  {key}: {hit[key]}")
    say()


def _detail(hit: dict[str, Any]) -> None:
    repeats = hit["description"].startswith(hit["summary"].removesuffix("..."))
    for line in filter(None, ("" if repeats else hit["summary"], hit["description"], hit.get("http"))):
        say(f"  {line}")
    for title, key in (("Parameters", "parameters"), ("Output", "output")):
        if key in hit:
            say(f"\n{title}" + (f" under {hit['field']}" if "field" in hit else "") + ("" if hit[key] else ": none"))
            _fields(hit[key], "  ")
    call = hit["example"]
    tool = ["query"] if hit["access"] in ("read", "secret") else ["execute", "--dry-run"]
    params = ["--params", jsontext.dumps(call["params"])] if call["params"] else []
    command = ["cloud-pilot", *tool, "--provider", call["provider"], call["service"], call["action"], *params]
    say(f"\nExample\n  {shlex.join(command)}")
    for key in ("paging", "waiting"):
        if key in hit:
            say(f"\n{hit[key]}")
    if "waiters" in hit:
        say(f"\nWaiters: {', '.join(hit['waiters'])}")


def _fields(fields: dict[str, Any], indent: str) -> None:
    for name, field in fields.items():
        if name == "$more":
            say(f"{indent}({field} fields)")
        elif name != "$type":
            say(f"{indent}{name}: {field if isinstance(field, str) else field['$type']}")
            if isinstance(field, dict):
                _fields(field, indent + "  ")


def overview(result: Result) -> None:
    found = result["result"]
    say(f"Caller: {found['caller']}\n")
    rows: list[Sequence[object]] = [("ACCOUNT", "ID", "REGION", "POLICY")]
    for account in found["accounts"]:
        keys = ("approval", "dryRunPolicy", "allowSecrets", "allowedServices", "blockedActions", "allowedRegions")
        rules = [f"{key}={jsontext.dumps(account[key]).replace(chr(34), '')}" for key in keys if key in account]
        policy = " ".join([account.get("mode") or f"as {account['policyOf']}", *rules])
        rows.append((account["name"], account.get("id", "?"), account.get("region", ""), policy))
    table(rows)
    for account in found["accounts"]:
        if "error" in account:
            say(f"\n{account['name']}: {account['error']['message']}")
    if "hosts" in found:
        say(f"\nHosts: {found['hosts']['count']}")
    if "hcpTerraform" in found:
        say(f"\nHCP Terraform: {', '.join(found['hcpTerraform']['organizations'])}")
    for title, key in (("Open work", "openWork"), ("Recent work", "recentWork")):
        if found[key]:
            say(f"\n{title}")
            work(found[key])


def work(changes: Sequence[dict[str, Any]]) -> None:
    rows = [[*(each.get(key, "") for key in _WORK_COLUMNS), _gist(each)] for each in changes]
    table(list(zip(*(column for column in zip(*rows, strict=True) if any(column)), strict=True)))


def _gist(change: dict[str, Any]) -> str:
    calls = change.get("calls", {})
    parts = [name if count == 1 else f"{count} x {name}" for name, count in calls.items()]
    parts += ["and more"] * (change.get("writes", 0) > sum(calls.values()))
    place = f" in {', '.join(change['accounts'])}" if parts and "accounts" in change else ""
    workspace = f"tofu {change['workspace']} " if "workspace" in change else ""
    undone = f" (undone by {change['undoneBy']})" if "undoneBy" in change else ""
    return f"{workspace}{', '.join(parts)}{place}{undone}"
