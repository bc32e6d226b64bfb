"""Serves the application on a socket."""

import logging
import signal
import socket
from collections.abc import Awaitable, Callable

import uvicorn
import uvloop
from starlette.types import ASGIApp

from cloud_pilot.config.access import Http
from cloud_pilot.errors import ConfigError
from cloud_pilot.timing import ANSWER_SECONDS
from mcp_edge.signals import endings, handling

log = logging.getLogger("cloud_pilot")


def serve_http(app: ASGIApp, config: Http, start: Callable[[], Awaitable[object]] | None = None) -> None:
    """`start` takes the place of lifespan events. If it raises, no port is opened."""
    # uvicorn finishes its work on SIGTERM, but knows nothing of a terminal that closes.
    with handling(set(endings()) - {signal.SIGTERM}, lambda: signal.raise_signal(signal.SIGTERM)):
        uvloop.run(_serve(app, config, start))


async def _serve(app: ASGIApp, config: Http, start: Callable[[], Awaitable[object]] | None) -> None:
    if start:
        await start()
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {config.host}:{config.port}: {error}. Choose another --port.") from None
    # Accepted connections inherit this; without it each reply waits 40 ms for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{config.host}]" if family == socket.AF_INET6 else config.host
    log.info("Serving MCP at http://%s:%d/mcp", host, listener.getsockname()[1])
    await web_server(app, has_lifespan=not start).serve([listener])


def web_server(app: ASGIApp, *, has_lifespan: bool) -> uvicorn.Server:
    options = uvicorn.Config(
        app,
        lifespan="on" if has_lifespan else "off",
        # The quicker parser, httptools, sets no limit on the size of headers.
        http="h11",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=int(ANSWER_SECONDS),
    )
    return uvicorn.Server(options)
