"""The thinnest possible MCP clients, so that a figure is the server's and not a client library's."""

import http.client
import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REVISION = "2025-11-25"


class Connection:
    def request(self, method: str, params: dict[str, Any]) -> Any:
        raise NotImplementedError

    def call(self, tool: str, **arguments: Any) -> Any:
        """Raises for an error, so that a failure is never timed as an answer."""
        reply = self.request("tools/call", {"name": tool, "arguments": arguments})
        if reply.get("isError"):
            raise RuntimeError(reply["content"][0]["text"])
        return reply.get("structuredContent")

    def settled(self, tool: str, **arguments: Any) -> Any:
        """The answer of a call that may go on as a job."""
        result = self.call(tool, **arguments)
        while result["status"] == "running":
            result = self.call("status", id=result["id"], wait=20)
        return result


def _message(method: str, params: dict[str, Any], number: int) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode()


class Stdio(Connection):
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        assert process.stdout
        self.pid, self._to, self._from = process.pid, process.stdin, process.stdout
        self._sent = 0
        hello = {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.instructions = self.request("initialize", hello).get("instructions", "")
        self._to.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self._sent += 1
        self._to.write(_message(method, params, self._sent) + b"\n")
        self._to.flush()
        while (reply := json.loads(self._from.readline())).get("id") != self._sent:
            pass
        return reply["result"]

    def resident_mb(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024

    def peak_mb(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


class Http(Connection):
    def __init__(self, port: int, token: str = "") -> None:
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._credentials = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, method: str, params: dict[str, Any]) -> Any:
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
            **self._credentials,
        }
        self._connection.request("POST", "/mcp", _message(method, params, 1), headers)
        return json.load(self._connection.getresponse())["result"]


@contextmanager
def over_stdio(command: Sequence[str | Path], env: Mapping[str, str]) -> Iterator[Stdio]:
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield Stdio(process)
        finally:
            process.kill()
