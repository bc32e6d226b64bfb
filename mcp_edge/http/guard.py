"""What stands before /mcp: the Host and Origin checks, authentication and the rate limit."""

import math
import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import SlidingWindowCounterRateLimiter
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cloud_pilot.config.model import Http
from mcp_edge.http.keys import ApiKeys

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")


class Guard:
    def __init__(self, app: ASGIApp, config: Http, keys: ApiKeys, *, loopback: bool) -> None:
        self._app = app
        self._keys = keys
        self._rate = RateLimitItemPerMinute(config.rate_limit_per_minute)
        self._limiter = SlidingWindowCounterRateLimiter(MemoryStorage())
        hosts = [*_LOOPBACK_HOSTS, *config.allowed_hosts, *[config.host] * loopback]
        self._headers = TransportSecurityMiddleware(
            TransportSecuritySettings(
                allowed_hosts=[*hosts, *(f"{host}:*" for host in hosts)],
                allowed_origins=list(config.cors_origins),
                # Beyond loopback there is always a key, which a page that rebinds a name to this address lacks.
                validate_host=loopback or bool(config.allowed_hosts),
                validate_origin="*" not in config.cors_origins,
            )
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._refusal(Request(scope)) or self._app)(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        if refused := await self._headers.validate_request(request):
            if refused.status_code == 421:
                return _error(
                    421, "invalid_host", "This Host is not served. The operator can add it to http.allowedHosts."
                )
            return _error(
                403, "invalid_origin", "This Origin is not allowed. The operator can add it to http.corsOrigins."
            )
        caller = self._keys.caller(request.headers) if self._keys else "anonymous"
        # The socket's own address: anyone can write X-Forwarded-For.
        address = f"address:{request.client.host if request.client else ''}"
        # An address that has used up its guesses is not told whether its next key is right.
        bucket = caller if caller and self._limiter.test(self._rate, address) else address
        if not self._limiter.hit(self._rate, bucket):
            wait = max(1, math.ceil(self._limiter.get_window_stats(self._rate, bucket).reset_time - time.time()))
            message = f"More than {self._rate.amount} requests a minute (http.rateLimitPerMinute). Wait {wait} s."
            return _error(429, "rate_limited", message, {"Retry-After": str(wait)})
        if caller is None:
            message = "Send a valid API key, as `Authorization: Bearer KEY` or `X-API-Key: KEY`."
            return _error(401, "unauthorized", message, {"WWW-Authenticate": 'Bearer realm="cloud-pilot"'})
        request.state.caller = caller
        return None


def _error(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": {"code": code, "message": message}}, status, headers)
