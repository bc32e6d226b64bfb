"""Where a server's credentials are, and how to start it so that it gets them without their being written down."""

import os
import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

from cloud_pilot.clouds import CLOUDS
from cloud_pilot.config.rules import is_secure_url
from cloud_pilot.probes import File, Found, Probe, Variables, at_home, first_found
from mcp_edge.project.known import Known
from mcp_edge.project.model import Launch
from mcp_edge.project.operator_file import NAME, Pointers

# Variables that hold a place or a name. Written as they are, they also work in a client that no shell started.
_PLAIN = re.compile(r"KUBECONFIG|CLOUDSDK_CONFIG|\w+_(FILE|DIR|PROFILE|REGION)")


class Access(NamedTuple):
    source: str
    fix: str
    """Empty if the credentials are all there."""
    launch: Launch | None


def access_to(known: Known, pointers: Pointers, environ: Mapping[str, str]) -> Access:
    found, fix = _pointed_at(known, pointers, environ) or _discovered(known, {**environ, **pointers.settings})
    source = found.source if found else ""
    if found and found.missing:
        fix = f"Set {' and '.join(found.missing)} too."
    is_pointed = source.startswith(NAME)
    names = [*(found.variables if found else ()), *filter(environ.get, known.passed)]
    # A session token or profile that the shell has for another identity would spoil the operator's.
    names = [name for name in names if not (is_pointed and re.search("TOKEN|PROFILE", name))]
    env = {name: _settled(name, environ) for name in names if _PLAIN.fullmatch(name) and name in environ}
    env |= pointers.files | pointers.settings
    variables = {name: name for name in names if name not in env} | pointers.variables
    if not known.command:
        if pointers != Pointers():
            # A client passes on its own environment, whose keys an SDK would put before what the operator named.
            env |= {name: "" for name in known.displaced if name not in env and name not in variables}
        return Access(source, fix, Launch(env=env, variables=variables))

    command = list(known.command)
    if address := known.address:
        url = env.pop(address["variable"], "") or environ.get(address["variable"], "").strip() or address.get("default")
        parts = re.fullmatch(address["pattern"], url or "", re.IGNORECASE | re.ASCII)
        if not (parts and is_secure_url(parts[0])):
            return Access(source, fix or f"Set {address['variable']} to a URL like {address['example']}.", None)
        command = [word.format_map(parts.groupdict()) for word in command]
    steps, name = [], "sh"
    if command[0] == "npx":
        # Clients start servers in the project, whose .npmrc and node_modules npx would put before the pinned package.
        steps.append("cd /")
    if known.reads:
        command = [sys.executable, "-P", "-m", "mcp_edge.project.read_filter", known.id, "--", *command]
    if known.token:
        holder = pointers.variables.get(known.token) or next(filter(environ.get, known.token_from), "")
        file = env.pop(known.token, "")
        if file or (found and not holder):
            # The token is fetched each time the server starts. A file's path stays outside the script, as $0.
            printer = 'tr -d "\\r\\n" < "$0"' if file else known.token_command
            steps += [f"{known.token}=$({printer})", f"export {known.token}"]
            name, variables = file or name, {}
        else:
            variables = {known.token: holder or known.token_from[0]}
    if steps:
        command = ["sh", "-c", " && ".join([*steps, 'exec "$@"']), name, *command]
    return Access(source, fix, Launch(command[0], tuple(command[1:]), env=env, variables=variables))


def _settled(name: str, environ: Mapping[str, str]) -> str:
    """A server starts in another folder, where a relative path would mean another file."""
    if name.endswith(("_PROFILE", "_REGION")):
        return environ[name]
    places = environ[name].split(os.pathsep) if name == "KUBECONFIG" else [environ[name]]
    return os.pathsep.join(str(at_home(place, environ).absolute()) for place in places if place)


def _probes(known: Known) -> list[Probe]:
    if not known.command:
        return list(CLOUDS[known.id].probes)
    return [*map(Variables, known.token_from), *(File(**file) for file in known.files)]


def _discovered(known: Known, environ: Mapping[str, str]) -> tuple[Found | None, str]:
    found = first_found(_probes(known), environ)
    return found, "" if found else known.fix


def _pointed_at(known: Known, pointers: Pointers, environ: Mapping[str, str]) -> tuple[Found | None, str] | None:
    """If what the operator named is not there, nothing stands in for it: that could be an identity with more rights."""
    given = {**pointers.variables, **pointers.files}
    if not given and (known.command or not pointers.settings):
        return None
    for name in pointers.variables.values():
        if not environ.get(name):
            return None, f"Set {name}, which {NAME} names for {known.id}."
    for path in pointers.files.values():
        if not File(path).find(environ):
            return None, f"A file that {NAME} names for {known.id} is missing, empty or unreadable. Correct its path."
    places = [f"env:{name}" for name in pointers.variables.values()]
    places += [f"file:{path}" for path in pointers.files.values()]
    source = f"{NAME}: {', '.join(places or [f'{name}={value}' for name, value in pointers.settings.items()])}"
    ways = [probe.names.split() for probe in _probes(known) if isinstance(probe, Variables)]
    others = [name for way in ways if way[0] in given for name in way if name not in given]
    return Found(source, tuple(filter(environ.get, others)), tuple(n for n in others if not environ.get(n))), ""
