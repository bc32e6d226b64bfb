"""cloud-pilot serve"""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cloud_pilot.catalog.supply.sourcing import INSTALLED
from cloud_pilot.config.access import Http
from cloud_pilot.config.load import Settings, load
from cloud_pilot.deadline import Deadline
from cloud_pilot.editions.settings import providers_of
from cloud_pilot.errors import ConfigError, InputError, PilotError
from cloud_pilot.pilot import Pilot
from cloud_pilot.timing import BUILD_SECONDS
from cloud_pilot.toolsets import TOOL_SETS, has_hosts
from mcp_edge.cli.settings import deployment_of
from mcp_edge.cli.terminal import local_caller
from mcp_edge.startup import importing

if TYPE_CHECKING:
    from cloud_pilot.deployment import Deployment

log = logging.getLogger("cloud_pilot")

_SEAL_SECONDS = 60


def serve(options: Namespace) -> int:
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    with importing():
        if deployment := deployment_of(options):
            serving = _deployed(deployment, options)
        else:
            serving = _embedded(_without(load(options.config), options.without), options)
    serving()
    return 0


def _without(settings: Settings, clouds: list[str]) -> Settings:
    config = settings.config
    if accounts := tuple(account for account in config.providers if account.type not in clouds):
        return replace(settings, config=replace(config, providers=accounts))
    if not any(each.is_on(settings) for each in TOOL_SETS):
        raise ConfigError("--without leaves nothing to serve. Configure another cloud, or run `cloud-pilot connect`.")
    hosts, tofu = replace(config.hosts, enabled=has_hosts(settings)), replace(config.tofu, enabled=False)
    return replace(settings, config=replace(config, providers=(), hosts=hosts, tofu=tofu))


def _deployed(deployment: Deployment, options: Namespace) -> Callable[[], None]:
    if options.without:
        raise InputError("A deployment's own roles decide who gets a cloud. Leave out --without.")
    settings = deployment.settings()
    if (options.transport or settings.config.transport) != "http":
        return _over_stdio(Pilot(settings))
    from mcp_edge.http.hosted import HostedEdge
    from mcp_edge.http.listener import serve_http

    edge = HostedEdge(deployment)
    return partial(serve_http, edge, _listening(settings.config.http, options), start=edge.current)


def _embedded(settings: Settings, options: Namespace) -> Callable[[], None]:
    config = replace(settings.config, http=_listening(settings.config.http, options))
    pilot = Pilot(replace(settings, config=config))
    pilot.check_policies(None)
    threading.Thread(target=_keep_house, args=(pilot,), daemon=True).start()
    for provider in providers_of(config):
        threading.Thread(target=_keep_catalogs, args=(pilot, provider), daemon=True).start()
    if config.approvals.webhook or config.store.type != "embedded":
        # A webhook that cannot work, or a missing store key, stops the server now and not the first change.
        _ = pilot.parts.approval
    if config.tofu.enabled:
        # Likewise a state backend that is configured wrongly.
        _ = pilot.parts.tofu
    if (options.transport or config.transport) != "http":
        return _over_stdio(pilot)
    from mcp_edge.http.app import build_app
    from mcp_edge.http.listener import serve_http

    return partial(serve_http, build_app(pilot), config.http)


def _over_stdio(pilot: Pilot) -> Callable[[], None]:
    import uvloop

    from mcp_edge.stdio import serve_stdio

    return lambda: uvloop.run(serve_stdio(pilot, local_caller()))


def _listening(http: Http, options: Namespace) -> Http:
    given = {name: value for name in ("host", "port") if (value := getattr(options, name)) is not None}
    try:
        return replace(http, **given)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _keep_catalogs(pilot: Pilot, provider: str) -> None:
    """Has the catalog built when it is missing or old, and stops the server if a policy then fails to load."""
    library, said = pilot.parts.library, ""

    def progress(done: int, total: int, step: str) -> None:
        nonlocal said
        if said != step:
            log.info("%s (%d to do); %s calls need it.", said := step, total, provider)

    while True:
        try:
            library.wait(provider, Deadline(BUILD_SECONDS), progress)
            pilot.check_policies(None)
            failure = "" if provider in INSTALLED else library.failure(provider)
            problem = failure and f"The one in use stays, as its refresh failed. {failure}"
        except ConfigError as error:
            log.critical("%s", error)
            # No more calls are let through, because each checks the policies first. Another cloud's may be at work.
            pilot.close()
            os._exit(1)
        except PilotError as error:
            problem = library.failure(provider) or error.message
        if problem and problem != said:
            log.error("Catalog of %s: %s", provider, said := problem)
        time.sleep(_SEAL_SECONDS)


def _keep_house(pilot: Pilot) -> None:
    """Keeps the audit log sealed."""
    while True:
        time.sleep(_SEAL_SECONDS)
        from cloud_pilot.back_end import tidy_up

        try:
            pilot.parts.audit.seal()
            tidy_up(pilot)
            if pilot.config.tofu.enabled:
                from cloud_pilot.tofu.schedule import start_sweep

                start_sweep(pilot.parts.tofu)
        except PilotError as error:
            log.error("%s", error)
