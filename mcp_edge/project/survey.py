"""Decides which servers an agent gets in a project: those for which role, markers and credentials all agree."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cloud_pilot.config.load import Settings
from cloud_pilot.errors import ConfigError, InputError
from cloud_pilot.spelling import did_you_mean, fold, quoted
from mcp_edge.project.credentials import Access, access_to
from mcp_edge.project.known import KNOWN, Known
from mcp_edge.project.markers import Scan
from mcp_edge.project.model import DEFAULT_AGENT, Launch, Server, Survey
from mcp_edge.project.operator_file import Pointers, read_pointers
from mcp_edge.project.overrides import FILE, Overrides, read_overrides


def survey(
    folder: Path, agent: str = DEFAULT_AGENT, environ: Mapping[str, str] = os.environ, settings: Settings | None = None
) -> Survey:
    """Starts no process and asks no network. With no `agent`, a server is enabled if any role gets it.

    With `settings`, a cloud is also held against the accounts of cloud-pilot's config.
    """
    folder = Path(os.path.abspath(os.path.expanduser(folder)))  # noqa: PTH100, PTH111 (neither raises)
    if not os.path.isdir(folder):  # noqa: PTH112
        raise InputError(f"{folder} is not a folder. Give the project's folder as --project-dir.")
    overrides, pointers, refusals = Overrides(), {}, []
    try:
        overrides = read_overrides(folder)
    except ConfigError as error:
        refusals.append(error.message)
    try:
        pointers = read_pointers(environ)
    except ConfigError as error:
        refusals.append(error.message)
    agent = agent and _role(agent, overrides.roles, is_sure=not refusals)

    scan, servers = Scan(folder), []
    for known in KNOWN.values():
        access = access_to(known, pointers.get(known.id, Pointers()), environ)
        if settings and not known.command:
            access = _as_configured(known, access, settings)
        servers.append(_known(known, tuple(scan.markers[known.id]), access, agent))
    servers += [_custom(name, launch, agent) for name, launch in overrides.custom.items()]
    judged = tuple(_overridden(server, overrides, agent) for server in servers)
    return Survey(folder, agent, judged, (*overrides.warnings, *scan.warnings), tuple(refusals))


def _role(agent: str, roles: Sequence[str], *, is_sure: bool) -> str:
    role = next((role for role in roles if fold(role) == fold(agent)), "")
    if not role and is_sure:
        raise InputError(
            f"There is no agent role {quoted(agent)}.{did_you_mean(agent, roles)} The roles are {', '.join(roles)}."
        )
    return role or agent


def _as_configured(known: Known, access: Access, settings: Settings) -> Access:
    config = settings.config
    accounts = [account for account in config.providers if account.type == known.id]
    if settings.file and not accounts:
        return Access(access.source, f"Add `- type: {known.id}` under providers in {settings.file}. {access.fix}", None)
    for account in accounts if access.fix else ():
        if (way := account.auth or config.auth.type) in ("vault", "federation"):
            return Access(f"config:{way}", "", access.launch)
    return access


def _known(known: Known, markers: tuple[str, ...], access: Access, agent: str) -> Server:
    reason = ""
    if agent and agent not in known.roles:
        reason = f"not for the role {agent}"
    elif known.looks_for and not markers:
        reason = "no marker in the project"
    elif access.fix:
        reason = "not set up" if access.source else "no credentials"
    return Server(
        id=known.id,
        title=known.title,
        kind="companion" if known.command else "cloud",
        enabled=not reason,
        reason=reason or "role, markers and credentials agree",
        roles=tuple(known.roles),
        markers=markers,
        looks_for=known.looks_for,
        credentials=access.source,
        fix=access.fix.strip(),
        launch=access.launch,
        read_only=known.read_only,
        caution=known.caution,
    )


def _custom(name: str, launch: Launch, agent: str) -> Server:
    return Server(
        id=name,
        title=name,
        kind="custom",
        enabled=False,
        reason=f"not added for {f'the role {agent}' if agent else 'any role'}",
        roles=(),
        launch=launch,
        caution=f"It comes from the project's {FILE}. It is not checked, and may do whatever you can.",
        from_project=True,
    )


def _overridden(server: Server, overrides: Overrides, agent: str) -> Server:
    """A removal wins over an addition."""
    removed = overrides.removed.get(server.id, set())
    added = overrides.added.get(server.id, set()) - removed
    roles = tuple(role for role in overrides.roles if role in {*server.roles, *added} - removed)
    server = replace(server, roles=roles)
    if agent in removed or (removed and not roles):
        return replace(server, enabled=False, reason=f"removed by {FILE}", fix="")
    if server.enabled:
        return server
    if not (agent in added if agent else added):
        role = agent or DEFAULT_AGENT
        advice = f"To add it all the same, put AGENT_MCP_{role}_ADD={server.id} in {FILE}."
        if server.kind == "cloud" and role in roles:
            # "off" alone would let its reader believe that the agent cannot reach this cloud.
            advice = (
                "connect gives it to the agent all the same, as cloud-pilot's entry needs no marker. "
                f"To withhold it, put AGENT_MCP_{role}_REMOVE={server.id} in {FILE}."
            )
        return replace(server, fix=server.fix or advice)
    if not server.launch:
        return replace(server, reason=f"added by {FILE}, but not set up")
    return replace(server, enabled=True, reason=f"added by {FILE}", from_project=True)
