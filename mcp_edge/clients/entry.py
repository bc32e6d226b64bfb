"""Spells a server's launch as one client's entry, with no secret in it."""

import os
import re
import shutil
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path
from typing import Any

from cloud_pilot.errors import InputError
from mcp_edge.clients.client import Client
from mcp_edge.project.model import Launch

SECRETS_FILE = "secrets.env"
OWN = "cloud-pilot"
TOKEN = "CLOUD_PILOT_TOKEN"


def own_command() -> tuple[str, ...]:
    """Needs no PATH. Without -P, Python would import from the project in which the client starts it."""
    script = Path(sysconfig.get_path("scripts"), OWN)
    return (str(script),) if script.is_file() else (sys.executable, "-P", "-m", "mcp_edge")


def entry_for(client: Client, name: str, launch: Launch, home: Path) -> dict[str, Any]:
    """Raises InputError if the client cannot be given this server."""
    template = client.remote if launch.url else client.local
    if template is None:
        raise InputError(f"{client.title} takes no URL in its file. Add {launch.url} under Settings, Connectors.")
    launch = launch if launch.url else _startable(client, launch, home)
    for text in (launch.command, *launch.args, launch.url, *launch.env.values()):
        if not text.isprintable() or (client.expands and re.search(client.expands, text)):
            raise InputError(f"{client.title} would not take {text!r} as it is written. Use another path or value.")

    syntax = (name == OWN and not launch.url and client.optional) or client.reference
    references = {key: syntax.replace("NAME", source) for key, source in launch.variables.items()}
    values = {
        "<name>": name,
        "<program>": launch.command,
        "<arguments>": list(launch.args),
        "<command>": [launch.command, *launch.args],
        "<env>": {**launch.env, **({} if _lists_variables(client) else references)},
        "<variables>": list(launch.variables.values()),
        "<url>": launch.url,
        "<headers>": {"Authorization": f"Bearer {references[TOKEN]}"} if TOKEN in references else {},
    }
    filled = {key: values.get(value, value) for key, value in template.items()}
    return {key: value for key, value in filled.items() if value or template[key] == "<arguments>"}


def _lists_variables(client: Client) -> bool:
    return "<variables>" in client.local.values()


def _startable(client: Client, launch: Launch, home: Path) -> Launch:
    """What a client cannot do with variables, the launcher does for it."""
    if client.bare:
        folders = dict.fromkeys(folder for folder in os.get_exec_path() if folder.startswith("/"))
        path = os.pathsep.join(folders)
        found = shutil.which(launch.command, path=path) if "/" not in launch.command else None
        launch = replace(launch, command=found or launch.command, env={**launch.env, "PATH": path})
    renames = any(key != source for key, source in launch.variables.items())
    if not ((client.bare and launch.variables) or (_lists_variables(client) and renames)):
        return launch
    options = [f"--secrets={home / SECRETS_FILE}"] if client.bare else []
    options += [f"--set={key}={source}" for key, source in launch.variables.items()]
    arguments = ("-P", "-m", "mcp_edge.clients.launcher", *options, "--", launch.command, *launch.args)
    return replace(launch, command=sys.executable, args=arguments, variables={} if client.bare else launch.variables)
