"""The FastAPI application: /mcp, /health and the OAuth metadata."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.routing import Route

from cloud_pilot import __version__
from cloud_pilot.caller import Caller
from cloud_pilot.config.access import Http
from cloud_pilot.config.rules import is_loopback
from cloud_pilot.errors import ConfigError
from cloud_pilot.pilot import Pilot
from cloud_pilot.store.rate_limit import RateLimit
from mcp_edge.console.mounting import mount_console
from mcp_edge.http.authentication import METADATA_PATH, Authentication
from mcp_edge.http.cross_origin import CrossOrigin
from mcp_edge.http.guard import Guard
from mcp_edge.http.request_log import RequestLog
from mcp_edge.http.sessionless import Sessionless
from mcp_edge.pages.mounting import mount_pages
from mcp_edge.server import Context, build_server
from mcp_edge.signin.mounting import mount_sign_in, server_metadata
from mcp_edge.signin.paths import SERVER_METADATA


def build_app(pilot: Pilot) -> FastAPI:
    """Raises rather than build an application that strangers could use."""
    config = pilot.config.http
    authentication = Authentication(pilot)
    exposures = {
        f"listen on {config.host or 'every address'}": not is_loopback(config.host),
        "answer to http.publicUrl": config.public_url,
        "answer to http.allowedHosts": config.allowed_hosts,
        "let every web page in (http.corsOrigins: *)": "*" in config.cors_origins,
    }
    if not authentication.is_required and (
        exposure := next((what for what, exposed in exposures.items() if exposed), None)
    ):
        raise ConfigError(f"Refusing to {exposure} without authentication. Set HTTP_API_KEY or http.oauth.")
    sessions = Sessionless(build_server(pilot, _caller))
    started = time.monotonic()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with sessions.run():
            yield
        await asyncio.to_thread(pilot.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    rate = RateLimit(pilot.parts.stores.records, config.rate_limit_per_minute)
    app.router.routes.append(Route("/mcp", Guard(sessions.handle_request, config, authentication, rate)))
    if config.oauth.is_on:
        _publish(app, METADATA_PATH, _resource_metadata(config))
    if config.oauth.is_brokered:
        _publish(app, SERVER_METADATA, server_metadata(config))
        mount_sign_in(app, pilot)
        mount_console(app, pilot)
        mount_pages(app)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        providers = list(dict.fromkeys(account.type for account in pilot.config.providers))
        return {
            "status": "ok",
            "version": __version__,
            "uptime": round(time.monotonic() - started),
            "providers": providers,
        }

    app.add_middleware(CrossOrigin, config=config)
    app.add_middleware(RequestLog)
    if config.trusted_proxies:
        from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

        app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=list(config.trusted_proxies))
    return app


def _caller(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.state.caller
    return caller


def _resource_metadata(config: Http) -> dict[str, Any]:
    """RFC 9728."""
    return {
        "resource": config.resource,
        "resource_name": "cloud-pilot",
        "authorization_servers": [config.token_issuer],
        "scopes_supported": config.oauth.scopes,
        "bearer_methods_supported": ["header"],
    }


def _publish(app: FastAPI, path: str, document: dict[str, Any]) -> None:
    """At both addresses: a client that never sees WWW-Authenticate, as behind some gateways, tries each."""

    async def metadata() -> dict[str, Any]:
        return document

    for each in (path, f"{path}/mcp"):
        app.get(each)(metadata)
