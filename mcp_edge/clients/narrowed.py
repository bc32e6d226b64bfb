"""cloud-pilot serve --without CLOUD, for an agent whose role or project does not get that cloud."""

from argparse import Namespace
from dataclasses import replace

from cloud_pilot.config.load import Settings, load
from cloud_pilot.errors import ConfigError, InputError
from mcp_edge.cli import serve as serving
from mcp_edge.cli.settings import deployment_of
from mcp_edge.startup import importing


def without(settings: Settings, clouds: list[str]) -> Settings:
    accounts = tuple(account for account in settings.config.providers if account.type not in clouds)
    if not accounts:
        raise ConfigError("--without leaves no account. Configure another cloud, or run `cloud-pilot connect` again.")
    try:
        return replace(settings, config=replace(settings.config, providers=accounts))
    except ValueError as error:
        raise ConfigError(f"The config cannot do without {', '.join(clouds)}: {error}.") from None


def serve(options: Namespace) -> int:
    if deployment_of(options):
        raise InputError("A deployment's own roles decide who gets a cloud. Leave out --without.")
    with importing():
        run = serving._embedded(without(load(options.config), options.without), options)
    run()
    return 0
