"""cloud-pilot doctor"""

import os
import shlex
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cloud_pilot.errors import InputError, PilotError
from cloud_pilot.parsing import camel
from cloud_pilot.tools.envelope import Result, failure
from mcp_edge.cli import display
from mcp_edge.cli.terminal import say


def doctor(options: Namespace) -> int:
    """Exits with 1 if a check failed. A server that the project does not get is no failure."""
    result = _here(options) if options.url is None else _outside(options)
    if failed := dict.fromkeys(check["check"] for check in result["results"] if check["outcome"] == "failed"):
        result.update(failure(PilotError(f"These checks failed: {', '.join(failed)}.", code="checks_failed")))
    return display.show(result, as_json=options.json, body=_report)


def _outside(options: Namespace) -> Result:
    from mcp_edge.http.inspection import TOKEN_VARIABLE, inspect

    if options.project_dir or options.agent:
        raise InputError("--url checks a deployment, which has no project. Leave out --project-dir and --agent.")
    checks = inspect(options.url, os.environ.get(TOKEN_VARIABLE, "").strip())
    return {"status": "ok", "results": [check._asdict() for check in checks]}


def _here(options: Namespace) -> Result:
    from cloud_pilot.config.load import load
    from mcp_edge.project.checks import Finding, findings
    from mcp_edge.project.survey import survey

    if options.deployment:
        raise InputError("A deployment is checked from outside. Give its address as --url.")
    settings, checks = None, []
    try:
        settings = load(options.config)
    except PilotError as error:
        checks.append(Finding("config", "failed", error.message))
    found = survey(Path(options.project_dir or "."), options.agent, settings=settings)
    checks += [*findings(settings), *(Finding("files", "failed", refusal) for refusal in found.refusals)]
    servers = [{camel(key): value for key, value in asdict(server).items()} for server in found.servers]
    return {
        "status": "ok",
        "project": str(found.folder),
        "agent": found.agent or None,
        "servers": servers,
        "results": [check._asdict() for check in checks],
        **({"warnings": list(found.warnings)} if found.warnings else {}),
    }


def _report(result: Result) -> None:
    if "servers" in result:
        _line(f"Servers for {result['agent'] or 'any role'} in {result['project']}")
        for server in result["servers"]:
            say()
            _server(server)
        say()
    width = max(11, *(len(check["check"]) + 2 for check in result["results"]))
    for check in result["results"]:
        _line(f"{check['outcome']:8}{check['check']:{width}}{' '.join(check['detail'].split())}")
        if check.get("fix"):
            _line(f"{'':{8 + width}}{check['fix']}")


def _server(server: dict[str, Any]) -> None:
    _line(f"{'on' if server['enabled'] else 'off':5}{server['id']}: {server['reason']}")
    rows = {}
    if server["kind"] == "custom":
        launch = server["launch"]
        rows["starts"] = launch["url"] or shlex.join([launch["command"], *launch["args"]])
    else:
        wanted = f"none of {', '.join(server['looksFor'])}" if server["looksFor"] else "none needed"
        rows = {"markers": ", ".join(server["markers"]) or wanted, "credentials": server["credentials"] or "none"}
    rows["roles"] = ", ".join(server["roles"]) or "none"
    rows["note"] = server["caution"] if server["enabled"] else ""
    for label, text in {**rows, "fix": server["fix"]}.items():
        if text:
            _line(f"     {label:13}{text}")


def _line(text: str) -> None:
    """A file's name may hold a line break, with which it could pass for a line of the report."""
    say(text.replace("\n", "\\n"))
