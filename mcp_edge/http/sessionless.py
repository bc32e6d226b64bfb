"""The SDK's HTTP transport, less the session that it would start and end for each request of a handshake revision.

That session is three tasks and four streams, and costs as much as a read. What checks a request and what answers it
are still the SDK's own. This joins them through private names, so look here after an upgrade.
"""

from typing import Any, cast

from mcp.server._streamable_http_modern import _SingleExchangeDispatchContext, _to_jsonrpc_response
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import serve_one
from mcp.server.streamable_http import EventMessage, StreamableHTTPServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.message import SessionMessage
from mcp.shared.transport_context import TransportContext
from mcp_types import DEFAULT_NEGOTIATED_VERSION, JSONRPCRequest
from starlette.types import Receive, Scope, Send


class Sessionless(StreamableHTTPSessionManager):
    def __init__(self, server: Server[Any]) -> None:
        super().__init__(server, json_response=True, stateless=True, json_cancel_on_disconnect=True)

    async def _handle_stateless_request(
        self, protocol_version_hint: str | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if scope["method"] != "POST":
            return await super()._handle_stateless_request(protocol_version_hint, scope, receive, send)
        exchange = _Exchange(self.app, protocol_version_hint or DEFAULT_NEGOTIATED_VERSION, self._lifespan_state)
        return await exchange.handle_request(scope, receive, send)


class _Exchange(StreamableHTTPServerTransport):
    """Is its own inbound stream: it answers a message as it is sent one."""

    def __init__(self, server: Server[Any], revision: str, lifespan_state: Any) -> None:
        super().__init__(None, is_json_response_enabled=True)
        self._server, self._revision, self._lifespan_state = server, revision, lifespan_state

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._read_stream_writer = cast(Any, self)
        try:
            await super().handle_request(scope, receive, send)
        finally:
            # The cycle would keep the request until the collector came.
            self._read_stream_writer = None

    async def send(self, inbound: SessionMessage | Exception) -> None:
        # With no session, a notification or a reply has nothing to refer to.
        if isinstance(inbound, Exception) or not isinstance(request := inbound.message, JSONRPCRequest):
            return
        transport = TransportContext(kind="streamable-http", can_send_request=False)
        context = _SingleExchangeDispatchContext(transport, request.id, inbound.metadata)
        connection = Connection.from_envelope(self._revision, None, None)
        answer = serve_one(
            self._server,
            context,
            request.method,
            request.params,
            connection=connection,
            lifespan_state=self._lifespan_state,
        )
        reply = await _to_jsonrpc_response(request.id, answer)
        self._request_streams[str(request.id)][0].send_nowait(EventMessage(reply))
