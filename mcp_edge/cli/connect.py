"""cloud-pilot connect"""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cloud_pilot.config.load import load
from cloud_pilot.errors import ConfigError
from cloud_pilot.spelling import quoted
from mcp_edge.cli import display
from mcp_edge.cli.terminal import has_person, say
from mcp_edge.clients import plan
from mcp_edge.clients.client import client_named
from mcp_edge.clients.document import Document
from mcp_edge.clients.entry import OWN
from mcp_edge.clients.files import File
from mcp_edge.clients.ledger import Ledger
from mcp_edge.clients.plan import Step
from mcp_edge.clients.wanted import wanted
from mcp_edge.project.known import KNOWN
from mcp_edge.project.model import DEFAULT_AGENT, Server
from mcp_edge.project.survey import survey

_PINNED = (OWN, *KNOWN)


def connect(options: Namespace) -> int:
    client, settings = client_named(options.client), load(options.config)
    scope = client.scope(options.scope)
    found = survey(Path(options.project_dir), options.agent or DEFAULT_AGENT, settings=settings)
    if found.refusals:
        raise ConfigError(f"{' '.join(found.refusals)} Nothing was written.")
    project = found.folder.resolve()
    within = project if scope == "project" else None
    document = Document(File.open(client.file(scope, project), within), client.sections)
    ledger, wish = Ledger(settings.home), wanted(client, options, settings, found)
    known = {server.id: server for server in found.servers}

    def settled(step: Step) -> Step:
        question, refusal = _question(step, known.get(step.name), options.replace, scope)
        if not question or (not options.dry_run and _agrees(question)):
            return step
        wish.warnings.append(refusal)
        # A dry run shows what a person would be asked to add.
        return step if options.dry_run and step.action != "replace" else replace(step, action="keep")

    folder = None if options.no_skills else client.skills_folder(scope, project)
    skills = list(plan.skill_steps(folder, within, ledger)) if folder else []
    servers = list(map(settled, plan.server_steps(document, wish.entries, ledger)))
    skills = list(map(settled, skills))
    for step in servers:
        if step.new is None and step.action == "keep":
            wish.warnings.append(f"{step.name} no longer applies, but you edited its entry. Remove it yourself.")
        elif step.new and step.writes and (server := known.get(step.name)) and server.caution:
            wish.warnings.append(f"{step.name}: {server.caution}")
    if within:
        wish.warnings += _about_sharing(document, servers, ledger)
    listed = {step.name for step in servers}
    report: dict[str, Any] = {
        "client": client.name,
        "agent": found.agent,
        "file": str(document.file.path),
        "servers": [
            {
                "name": step.name,
                "action": step.action,
                "reason": wish.reasons.get(step.name, "no longer defined"),
                "diff": plan.diff(document, step) if step.writes else "",
            }
            for step in servers
        ],
        "leftOut": {name: reason for name, reason in wish.reasons.items() if name not in listed},
        "skills": [{"name": step.name, "action": step.action, "file": str(step.file.path)} for step in skills],
    }

    pending = any(step.writes for step in (*servers, *skills))
    asks = pending and not (options.yes or options.dry_run)
    if not options.json or (asks and has_person()):
        _show(report, wish.warnings, aside=options.json)
    written = pending and not options.dry_run and (options.yes or _agrees("Write this?"))
    if written:
        plan.write(document, servers, skills, ledger, 0o666 if within else 0o600)
    then = f"Written. {client.then}" if written else "Nothing to change."
    if pending and not written:
        then = "Nothing was written. To write it, run this on a terminal or with --yes, and without --dry-run."
    status = "needs_approval" if asks and not written else "ok"
    if options.json:
        result = {"status": status, "result": {**report, "written": written}, "warnings": wish.warnings, "next": then}
        return display.show(result, as_json=True)
    say(then)
    return 0 if status == "ok" else 3


def _about_sharing(document: Document, steps: list[Step], ledger: Ledger) -> Iterator[str]:
    """A project's file can come with the repository, and can be committed to it."""
    path = document.file.path
    # Only a custom server's entry can match what connect would write and still be the repository's own command.
    vouched = {step.name for step in steps if step.writes or (step.action == "unchanged" and step.name in _PINNED)}
    others = [
        name for name, entry in document.servers.items() if not (name in vouched or ledger.wrote(path, name, entry))
    ]
    if others:
        yield (
            f"{path} also holds {', '.join(map(quoted, others))}, which connect did not write and has not checked. "
            "If the file came with the repository, read each before you allow it: it runs with your rights and tokens."
        )
    if any(step.name == OWN and step.action in ("add", "replace") and "url" not in step.new for step in steps):
        yield f"{path} will hold this machine's paths and settings. Keep it out of version control, or use --url."


def _question(step: Step, server: Server | None, replaceable: list[str], scope: str) -> tuple[str, str]:
    """What only a person may decide about this step, and the warning if nobody does."""
    over = step.action == "replace" and step.name not in replaceable
    if step.writes and step.new and server and server.kind == "custom" and (launch := server.launch):
        what = f"connect to {launch.url}" if launch.url else f"run: {shlex.join([launch.command, *launch.args])}"
        return (
            f"{step.name} would {what}\n{server.caution}\n"
            f"Add it{' for all your projects' * (scope == 'user')}{', in place of the entry there' * over}?",
            f"{step.name} is the project's own, so it is written only if you agree on a terminal, not by --yes.",
        )
    if over:
        return (
            f"{step.file.path} has a {step.name} that connect did not write, or that was edited. Replace it?",
            f"{step.name} in {step.file.path} is not as connect wrote it, and is kept. "
            f"To overwrite it, add --replace {step.name}.",
        )
    return "", ""


def _agrees(question: str) -> bool:
    if not has_person():
        return False
    sys.stdout.flush()
    say(f"\n{question} [y/N]", aside=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _show(report: dict[str, Any], warnings: list[str], *, aside: bool) -> None:
    lines = [f"{report['file']}, for the role {report['agent']}"]
    for server in report["servers"]:
        lines += ["", f"{server['action']} {server['name']} ({server['reason']})", *filter(None, [server["diff"]])]
    lines += ["", *(f"left out: {name} ({reason})" for name, reason in report["leftOut"].items())]
    lines += [f"{skill['action']} skill {skill['file']}" for skill in report["skills"]]
    say("\n".join(lines), aside=aside)
    sys.stdout.flush()
    for warning in warnings:
        say(f"warning: {warning}", aside=True)
