import json
import subprocess
import sys

import pytest
from mcp import MCPError, StdioServerParameters

from tests.harness.agent import connected

FILTER = [sys.executable, "-m", "mcp_edge.project.read_filter", "azure_devops", "--"]
SERVER = """
from typing import Literal
from mcp.server.mcpserver import MCPServer

server = MCPServer("devops")

@server.tool()
def wit_backlog(action: Literal["list", "list_work_items", "reorder"]) -> str:
    return f"did {action}"

@server.tool()
def repo_create_branch() -> str:
    return "created"

server.run()
"""


def test_a_client_sees_and_calls_only_reads():
    with connected(StdioServerParameters(command=FILTER[0], args=[*FILTER[1:], sys.executable, "-c", SERVER])) as agent:
        [tool] = agent.tools()
        assert tool.input_schema["properties"]["action"]["enum"] == ["list", "list_work_items"]
        assert tool.annotations.read_only_hint
        assert agent.portal.call(agent.client.call_tool, tool.name, {"action": "list"}).content[0].text == "did list"
        for call in [(tool.name, {"action": "reorder"}), ("repo_create_branch", {})]:
            with pytest.raises(MCPError, match="read-only"):
                agent.portal.call(agent.client.call_tool, *call)


def test_no_other_spelling_of_a_write_reaches_the_server(tmp_path):
    def call(params, **more):
        return json.dumps({"jsonrpc": "2.0", "method": "tools/call", "params": params, **more})

    write, read = {"name": "repo_create_branch"}, {"name": "core_list_projects"}
    refused = [
        f"[{call(write, id=1)}]",
        call([write], id=2),
        call({"name": ["core_list_projects"]}, id=3),
        call({"name": "wit_backlog"}, id=4),
        call({"name": "wit_backlog", "arguments": {"action": ["list"]}}, id=5),
        call({"name": "pipelines_artifact", "arguments": {"action": "download"}}, id=6),
        '{"id": 7, "method": ["tools/call"]}',
        "[" * 100_000,
        "not JSON",
    ]
    twice = call(read, id=8).replace('{"name"', '{"name": "repo_create_branch", "name"')
    lines = "\n".join([*refused, call(write), twice])
    command = [*FILTER, "sh", "-c", "cat > seen"]
    answers = subprocess.check_output(command, input=lines, text=True, cwd=tmp_path, timeout=30).splitlines()
    assert ["error" in json.loads(answer) for answer in answers] == [True] * len(refused)
    assert (tmp_path / "seen").read_text() == call(read, id=8) + "\n"


def test_it_ends_when_the_server_does():
    with subprocess.Popen([*FILTER, "sh", "-c", "sleep 0.1; exit 7"], stdin=subprocess.PIPE) as running:
        assert running.wait(30) == 7
