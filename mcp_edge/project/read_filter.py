"""Stands between a client and a stdio server that has no read-only mode, and lets only its listed reads through.

Messages pass as lines, so the client and the server agree on the protocol's revision between themselves.
"""

import json
import subprocess
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from mcp_edge.project.known import KNOWN

Reads = Mapping[str, Sequence[str]]

_PASSED = ("initialize", "ping", "tools/list", "notifications/initialized", "notifications/cancelled")
_INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32600, -32601, -32602
_writing = threading.Lock()


def _refusal(message: Any, reads: Reads) -> tuple[int, str] | None:
    match message:
        case {"method": "tools/call", "params": {"name": str(name), **rest}} if name in reads:
            arguments = rest.get("arguments")
            if reads[name] and not (isinstance(arguments, dict) and arguments.get("action") in reads[name]):
                return _INVALID_PARAMS, f"This server is read-only. {name} takes the actions {', '.join(reads[name])}."
            return None
        case {"method": "tools/call"}:
            return _INVALID_PARAMS, "This server is read-only. Call one of the tools that it lists."
        case {"method": method}:
            return None if method in _PASSED else (_NO_METHOD, "Method not found")
        case dict():
            return None  # An answer to the server's own question.
    return _INVALID_REQUEST, "Send one JSON object on each line."


def _listed(tools: list[Any], reads: Reads) -> list[Any]:
    tools = [tool for tool in tools if tool["name"] in reads]
    for tool in tools:
        tool["annotations"] = {**tool.get("annotations", {}), "readOnlyHint": True}
        if actions := reads[tool["name"]]:
            tool["inputSchema"]["properties"]["action"]["enum"] = actions
    return tools


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _send(message: Any, stream: IO[bytes]) -> None:
    """Written anew, so that the server cannot read a line, such as one with a key twice, in another way."""
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()


def _answer(message: Any) -> None:
    with _writing:
        _send(message, sys.stdout.buffer)


def _pass_requests(server: IO[bytes], reads: Reads) -> None:
    # Not sys.stdin, whose lock Python needs if the server ends while this thread still waits.
    with suppress(BrokenPipeError), server, open(0, "rb", closefd=False) as client:
        for message in map(_parsed, filter(bytes.strip, client)):
            if not (refusal := _refusal(message, reads)):
                _send(message, server)
            elif not isinstance(message, dict) or "id" in message:
                asked = message["id"] if isinstance(message, dict) else None
                _answer({"jsonrpc": "2.0", "id": asked, "error": {"code": refusal[0], "message": refusal[1]}})


def main() -> int:
    parser = ArgumentParser(description="Passes only the reads of an MCP server. See `cloud-pilot connect`.")
    parser.add_argument("server", choices=[name for name, known in KNOWN.items() if known.reads])
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    reads = KNOWN[options.server].reads
    try:
        server = subprocess.Popen(options.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        sys.exit(f"Cannot start {options.command[0]}: {error.strerror}. Install it, and restart the client.")
    threading.Thread(target=_pass_requests, args=(server.stdin, reads), daemon=True).start()
    for message in filter(None, map(_parsed, server.stdout or ())):
        match message:
            case {"result": {"tools": list(tools)}}:
                message["result"]["tools"] = _listed(tools, reads)
        _answer(message)
    return server.wait()


if __name__ == "__main__":
    sys.exit(main())
