"""The MCP server, for every transport and protocol revision."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from cloud_pilot import __version__, jsontext
from cloud_pilot.caller import Caller
from cloud_pilot.config.load import Settings
from cloud_pilot.gate.roles import has_tool, role_of
from cloud_pilot.persona.instructions import instructions
from cloud_pilot.pilot import Pilot
from cloud_pilot.spelling import did_you_mean, quoted
from cloud_pilot.timing import ANSWER_SECONDS
from cloud_pilot.tools.arguments import ARGUMENTS
from cloud_pilot.tools.envelope import Result
from cloud_pilot.toolsets import TOOL_SETS
from mcp_edge.persona import PersonaHandlers

Context = ServerRequestContext[Any, Any]

_CALLS_AT_ONCE = 256


def list_tools(settings: Settings) -> list[types.Tool]:
    config = settings.config
    files = [Path(__file__).with_name("tools.json"), *(each.descriptions for each in TOOL_SETS if each.is_on(settings))]
    described = {name: tool for file in files for name, tool in json.loads(file.read_bytes()).items()}
    providers = list(dict.fromkeys(account.type for account in config.providers))
    tools = []
    if not config.tofu.enabled:
        del described["tofu"]
    for name, tool in described.items():
        inherited = described[tool["extends"]]["properties"] if "extends" in tool else {}
        properties = {key: {"type": value["type"]} for key, value in inherited.items()} | tool["properties"]
        if providers and "provider" in properties:
            properties["provider"] = {"type": "string", "enum": providers}
        annotations = types.ToolAnnotations(read_only_hint=tool["readOnly"], open_world_hint=name != "search")
        annotations.destructive_hint = not tool["readOnly"]
        annotations.idempotent_hint = tool.get("idempotent")
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        if "required" in tool:
            schema["required"] = tool["required"]
        tools.append(
            types.Tool(
                name=name,
                title=tool["title"],
                description=tool["description"],
                input_schema=schema,
                annotations=annotations,
            )
        )
    return tools


def build_server(pilot: Pilot, caller_of: Callable[[Context], Caller]) -> Server[Any]:
    tools = list_tools(pilot.settings)
    schemas = {tool.name: tool.input_schema for tool in tools}
    names = {*ARGUMENTS, *schemas}
    threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "tool")

    async def on_list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        role = role_of(pilot.config, caller_of(context))
        return types.ListToolsResult(tools=[tool for tool in tools if has_tool(role, tool.name)])

    async def on_call_tool(context: Context, params: types.CallToolRequestParams) -> Any:
        if params.name not in names:
            raise MCPError(
                types.INVALID_PARAMS, f"Unknown tool {quoted(params.name)}.{did_you_mean(params.name, schemas)}"
            )
        result = await answer(context, params.name, params.arguments or {})
        # The SDK checks this against the client's revision. A model would be one more copy of the result.
        return {
            "resultType": "complete",
            "content": [{"type": "text", "text": jsontext.dumps(result)}],
            "structuredContent": result,
            "isError": result["status"] == "error",
        }

    async def answer(context: Context, tool: str, arguments: dict[str, Any]) -> Result:
        loop = asyncio.get_running_loop()

        def progress(done: int, total: int, message: str) -> None:
            asyncio.run_coroutine_threadsafe(context.session.report_progress(done, total, message), loop)

        correlation = context.request.state.correlation if context.request else ""
        task = pilot.task(tool, arguments, caller_of(context), progress=progress, correlation=correlation)
        if pilot.is_quick(tool):
            return task.result()
        working = loop.run_in_executor(threads, task.result)
        try:
            done, _ = await asyncio.wait([working], timeout=ANSWER_SECONDS)
        except asyncio.CancelledError:
            # The client has gone. The work goes on, and status lists it.
            loop.run_in_executor(None, task.hand_over)
            raise
        interim = None if done else await asyncio.to_thread(task.hand_over)
        return interim or await working

    server = Server(
        "cloud-pilot",
        version=__version__,
        instructions=instructions(pilot.settings),
        get_tool_input_schema=schemas.get,
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
        **PersonaHandlers(pilot.settings, caller_of).enabled(),
    )
    # The SDK's only middleware opens a trace span for each message, which nothing here exports.
    server.middleware.clear()
    return server
