"""How a client starts cloud-pilot, so that it works as it does in this shell."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from dotenv import dotenv_values

from cloud_pilot.config.load import Settings
from cloud_pilot.config.rules import is_secure_url
from cloud_pilot.config.wiring import VARIABLE as DEPLOYMENT
from cloud_pilot.data_files import toml_beside
from cloud_pilot.errors import InputError
from mcp_edge.clients.entry import TOKEN, own_command
from mcp_edge.project.model import Launch, Survey
from mcp_edge.project.operator_file import read_pointers

_DATA = toml_beside(__file__, "variables")


def remote(url: str) -> Launch:
    if not is_secure_url(url):
        raise InputError(f"--url must be https://, or on loopback, with no user name or query. A key goes in {TOKEN}.")
    return Launch(url=url, variables={TOKEN: TOKEN} if os.environ.get(TOKEN) else {})


def withheld(survey: Survey) -> dict[str, str]:
    """The clouds that this role must not get, and why.

    If the credentials that the operator named are missing, the user's own must not stand in for them.
    """
    pointed = read_pointers(os.environ)
    return {
        cloud.id: cloud.reason if survey.agent not in cloud.roles else cloud.fix
        for cloud in survey.servers
        if cloud.kind == "cloud"
        and (survey.agent not in cloud.roles or (cloud.id in pointed and not cloud.credentials))
    }


def local(options: Namespace, settings: Settings, survey: Survey, without: list[str]) -> Launch:
    if options.deployment or os.environ.get(DEPLOYMENT):
        raise InputError(f"A client reaches a deployment by its address. Give --url, or unset {DEPLOYMENT}.")
    program, *arguments = own_command()
    arguments += ["serve", "--stdio"]
    if options.config or os.environ.get("CLOUD_PILOT_CONFIG"):
        arguments += ["--config", str(settings.file)]
    if options.env_file:
        arguments += ["--env-file", _absolute(options.env_file)]
    arguments += [f"--without={cloud}" for cloud in without]

    def given(kind: str) -> dict[str, str]:
        return {name: os.environ[name] for name in _DATA[kind].split() if os.environ.get(name)}

    env = given("settings") | {name: _absolute(path) for name, path in given("paths").items()}
    env |= {name: url for name, url in given("addresses").items() if not re.search("[@?#]", url)}
    variables = {name: name for name in given("addresses") | given("secrets") if name not in env}
    variables |= {name: name for name in _named_in(asdict(settings.config)) if os.environ.get(name)}
    # The server reads that file for itself.
    for name, value in _in_file(options.env_file).items():
        if os.environ.get(name) == value:
            env.pop(name, "")
            variables.pop(name, "")

    pointers = read_pointers(os.environ)
    for cloud in survey.servers:
        if cloud.kind != "cloud":
            continue
        own = [name for name in _DATA["secrets"].split() if name.startswith(tuple(_DATA["prefixes"][cloud.id]))]
        if cloud.id in without:
            variables = {key: source for key, source in variables.items() if key not in own}
        elif cloud.id in pointers and cloud.launch:
            # Blank, because most clients pass on their own environment, and keys there would win over the operator's.
            env |= {name: "" for name in own if variables.pop(name, "") or name in _DATA["always_blank"]}
            env.pop(f"{_DATA['prefixes'][cloud.id][0]}PROFILE", "")
            env |= cloud.launch.env
            variables |= cloud.launch.variables
    env = {name: value for name, value in env.items() if name not in variables}
    return Launch(program, tuple(arguments), env={"CLOUD_PILOT_HOME": str(settings.home), **env}, variables=variables)


def _named_in(config: object) -> Iterator[str]:
    """The variables that keys such as `tokenEnv` name."""
    if isinstance(config, dict):
        yield from (name for key, name in config.items() if key.endswith("_env") and isinstance(name, str))
        config = list(config.values())
    if isinstance(config, list | tuple):
        for each in config:
            yield from _named_in(each)


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _in_file(name: str | None) -> dict[str, str | None]:
    return dotenv_values(_absolute(name), interpolate=False, encoding="utf-8-sig") if name else {}
