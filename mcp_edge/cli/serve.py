"""cloud-pilot serve"""

import gc
import logging
import os
import sys
import threading
import time
from argparse import Namespace
from dataclasses import replace

from cloud_pilot.config.load import Settings, load
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import ConfigError, InputError, PilotError
from cloud_pilot.pilot import Pilot
from mcp_edge.cli.terminal import local_caller
from mcp_edge.cli.tools import BUILD_SECONDS

log = logging.getLogger("cloud_pilot")

_SEAL_SECONDS = 60


def serve(options: Namespace) -> int:
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    gc.disable()
    pilot = Pilot(_settings(options))
    pilot.check_policies(None)
    threading.Thread(target=_keep_house, args=(pilot,), daemon=True).start()
    if pilot.config.approvals.webhook or pilot.config.store.type != "embedded":
        # A webhook that cannot work, or a missing store key, stops the server now and not the first change.
        _ = pilot.parts.approval
    if pilot.config.tofu.enabled:
        log.warning("tofu.enabled has no effect: this version has no tofu tool.")
    import asyncio

    import pydantic

    # The MCP SDK defines hundreds of models, for every revision. This builds only those that a client uses.
    pydantic.BaseModel.model_config["defer_build"] = True
    if (options.transport or pilot.config.transport) == "http":
        from mcp_edge.http.listener import serve_http

        serving = serve_http(pilot)
    else:
        from mcp_edge.stdio import serve_stdio

        serving = serve_stdio(pilot, local_caller())
    # What the imports made lives as long as the process, so the collector need never look at it.
    gc.freeze()
    gc.enable()
    asyncio.run(serving)
    return 0


def _settings(options: Namespace) -> Settings:
    settings = load(options.config, options.env_file)
    given = {name: value for name in ("host", "port") if (value := getattr(options, name)) is not None}
    try:
        return replace(settings, config=replace(settings.config, http=replace(settings.config.http, **given)))
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _keep_house(pilot: Pilot) -> None:
    """Builds a missing catalog, stops the server if a policy then fails to load, and keeps the audit log sealed."""
    reported = False

    def progress(done: int, total: int, message: str) -> None:
        nonlocal reported
        if not reported:
            log.info("%s (%d services); calls wait for it.", message, total)
        reported = True

    try:
        pilot.check_policies(Deadline(BUILD_SECONDS), progress)
    except ConfigError as error:
        log.critical("%s", error)
        # No call has been let through, because each checks the policies first.
        os._exit(1)
    except PilotError as error:
        log.error("%s", error)
    while True:
        time.sleep(_SEAL_SECONDS)
        try:
            pilot.parts.audit.seal()
            pilot.parts.stores.records.sweep()
            pilot.parts.large_results.sweep()
        except PilotError as error:
            log.error("%s", error)
