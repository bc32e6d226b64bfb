"""MCP over standard input and output."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast

from mcp.server.stdio import stdio_server

from cloud_pilot.caller import Caller
from cloud_pilot.pilot import Pilot
from mcp_edge.server import build_server
from mcp_edge.signals import endings, handling


async def _lines(lines: asyncio.Queue[str]) -> AsyncIterator[str]:
    """From a thread that does nothing else: the SDK's own reader borrows one for each line."""
    loop = asyncio.get_running_loop()
    wire = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    # Whatever else reads, such as a credential_process, finds nothing and cannot take a client's message.
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)

    def read() -> None:
        # After Ctrl-C, the loop closes before the input does.
        with suppress(RuntimeError):
            try:
                for line in wire:
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, "")

    threading.Thread(target=read, name="stdin", daemon=True).start()
    while line := await lines.get():
        yield line


class _Wire:
    """Writes replies from the event loop: the SDK's own writer takes two trips to a thread for each."""

    def __init__(self) -> None:
        self._file = os.fdopen(os.dup(1), "wb")
        # Whatever else prints, such as a credential_process, goes to standard error and cannot corrupt the protocol.
        os.dup2(2, 1)

    async def write(self, text: str) -> None:
        self._file.write(text.encode())

    async def flush(self) -> None:
        self._file.flush()

    def hang_up(self) -> None:
        """Frees the loop if it is stuck in a write, because the client has stopped reading."""
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), self._file.fileno(), inheritable=False)


async def serve_stdio(pilot: Pilot, caller: str) -> None:
    server = build_server(pilot, lambda _: Caller(caller))
    loop, lines, wire = asyncio.get_running_loop(), asyncio.Queue[str](), _Wire()

    def end() -> None:
        wire.hang_up()
        loop.call_soon_threadsafe(lines.put_nowait, "")

    # A client that quits sends one of these. As when the input ends, work that has begun is finished first.
    with handling(endings(), end):
        try:
            async with stdio_server(cast(Any, _lines(lines)), cast(Any, wire)) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
        except* ConnectionError:
            # The client has gone, as when the input ends.
            pass
        finally:
            # Work that is still running reports its progress to this loop.
            await asyncio.to_thread(pilot.close)
