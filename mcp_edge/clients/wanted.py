"""The entries that a client should have, for one project and role."""

import shutil
from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

from cloud_pilot.config.load import Settings
from cloud_pilot.errors import InputError
from cloud_pilot.toolsets import TOOL_SETS
from mcp_edge.clients import own_server
from mcp_edge.clients.client import Client
from mcp_edge.clients.entry import OWN, SECRETS_FILE, entry_for
from mcp_edge.clients.launcher import stored_secrets
from mcp_edge.project.known import KNOWN
from mcp_edge.project.model import Launch, Survey


@dataclass
class Wanted:
    entries: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each server is in or out."""
    warnings: list[str] = field(default_factory=list)


def wanted(client: Client, options: Namespace, settings: Settings, survey: Survey) -> Wanted:
    result = Wanted(warnings=list(survey.warnings))
    launches = {OWN: launch} if (launch := _own(options, settings, survey, result)) else {}
    for server in survey.servers:
        if server.kind != "cloud":
            result.reasons[server.id] = server.reason
            if server.enabled and server.launch:
                launches[server.id] = server.launch

    for name, launch in launches.items():
        try:
            result.entries[name] = entry_for(client, name, launch, settings.home)
        except InputError as error:
            if name == OWN:
                raise
            result.reasons[name] = "the client cannot take it"
            result.warnings.append(f"{name} is left out. {error}")
            continue
        program = KNOWN[name].command[0] if name in KNOWN else launch.command
        if program and not shutil.which(program):
            result.warnings.append(f"{name} needs {program}, which is not on the PATH. Install it.")
        if client.bare and launch.variables:
            path = settings.home / SECRETS_FILE
            if missing := sorted({*launch.variables.values()} - {*stored_secrets(path)}):
                result.warnings.append(
                    f"{client.title} does not see your shell's variables. For {name} to start, put "
                    f"{', '.join(missing)} in {path} as NAME=value lines, with mode 0600."
                )
    return result


def _own(options: Namespace, settings: Settings, survey: Survey, result: Wanted) -> Launch | None:
    withheld = own_server.withheld(survey)
    clouds = {server.id for server in survey.servers if server.kind == "cloud"}
    served = clouds if options.url else {str(account.type) for account in settings.config.providers}
    if not settings.file:
        served |= {server.id for server in survey.servers if server.id in clouds and server.credentials}
    why = "; ".join(f"{cloud}: {reason}" for cloud, reason in withheld.items() if cloud in served)
    offered = [*sorted(served - withheld.keys()), *(each.name for each in TOOL_SETS if each.is_on(settings))]
    # A server at a URL may have hosts or HCP Terraform, and its own roles decide.
    if not (offered or options.url):
        result.reasons[OWN] = why
        return None
    if options.url:
        result.reasons[OWN] = "the server at --url"
        result.warnings += [f"Only the server's own roles can withhold a cloud at a URL ({why})."] * bool(why)
        return own_server.remote(options.url)
    result.reasons[OWN] = f"for {', '.join(offered)}" + f"; without {why}" * bool(why)
    return own_server.local(options, settings, survey, list(withheld))
