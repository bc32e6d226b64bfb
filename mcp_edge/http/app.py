"""The FastAPI application: /mcp and /health."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import Any

from fastapi import FastAPI
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from cloud_pilot import __version__
from cloud_pilot.errors import ConfigError
from cloud_pilot.pilot import Pilot
from mcp_edge.http.guard import Guard
from mcp_edge.http.keys import ApiKeys
from mcp_edge.http.request_log import RequestLog
from mcp_edge.server import Context, build_server


def build_app(pilot: Pilot) -> FastAPI:
    """Raises rather than build an application that strangers could use."""
    config = pilot.config.http
    keys, loopback = ApiKeys(config), _is_loopback(config.host)
    exposures = {
        f"listen on {config.host or 'every address'}": not loopback,
        "answer to http.allowedHosts": config.allowed_hosts,
        "let every web page in (http.corsOrigins: *)": "*" in config.cors_origins,
    }
    if not keys and (exposure := next((what for what, exposed in exposures.items() if exposed), None)):
        raise ConfigError(f"Refusing to {exposure} without authentication. Set HTTP_API_KEY or http.apiKeys.")
    sessions = StreamableHTTPSessionManager(
        build_server(pilot, _caller), json_response=True, stateless=True, json_cancel_on_disconnect=True
    )
    started = time.monotonic()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with sessions.run():
            yield
        await asyncio.to_thread(pilot.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.router.routes.append(Route("/mcp", Guard(sessions.handle_request, config, keys, loopback=loopback)))

    @app.get("/health")
    async def health() -> dict[str, Any]:
        providers = list(dict.fromkeys(account.type for account in pilot.config.providers))
        return {
            "status": "ok",
            "version": __version__,
            "uptime": round(time.monotonic() - started),
            "providers": providers,
        }

    if config.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=config.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["WWW-Authenticate", "Retry-After", "Mcp-Protocol-Version"],
        )
    app.add_middleware(RequestLog)
    return app


def _caller(context: Context) -> str:
    assert context.request is not None
    return str(context.request.state.caller)


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
