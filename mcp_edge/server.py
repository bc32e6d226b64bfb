"""The MCP server, for every transport and protocol revision."""

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from cloud_pilot import __version__, jsontext
from cloud_pilot.config.model import Config
from cloud_pilot.errors import InputError, LimitError, PilotError
from cloud_pilot.parsing import parse
from cloud_pilot.persona.instructions import instructions
from cloud_pilot.pilot import ANSWER_SECONDS, Pilot
from cloud_pilot.spelling import did_you_mean, quoted
from cloud_pilot.tools.arguments import ARGUMENTS
from cloud_pilot.tools.envelope import Result, failure

log = logging.getLogger("cloud_pilot")

Context = ServerRequestContext[Any, Any]

_CALLS_AT_ONCE = 256
_OVERDUE = LimitError(
    f"No answer came within {ANSWER_SECONDS:g} s, and nothing more will be sent. A write that was on its way may have "
    "taken effect, so read the resource's state before you send it again.",
    code="timeout",
)
_FAULT = PilotError("cloud-pilot met a fault of its own. The server's log has the details.", code="internal_error")


def list_tools(config: Config) -> list[types.Tool]:
    described = json.loads(Path(__file__).with_name("tools.json").read_bytes())
    providers = list(dict.fromkeys(account.type for account in config.providers))
    tools = []
    for name, tool in described.items():
        inherited = described[tool["extends"]]["properties"] if "extends" in tool else {}
        properties = {key: {"type": value["type"]} for key, value in inherited.items()} | tool["properties"]
        if "provider" in properties:
            properties["provider"] = {"type": "string", "enum": providers}
        annotations = types.ToolAnnotations(read_only_hint=tool["readOnly"], open_world_hint=name != "search")
        annotations.destructive_hint = not tool["readOnly"]
        schema = {"type": "object", "properties": properties}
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


def build_server(pilot: Pilot, caller_of: Callable[[Context], str]) -> Server[Any]:
    tools = types.ListToolsResult(tools=list_tools(pilot.config))
    schemas = {tool.name: tool.input_schema for tool in tools.tools}
    threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "tool")

    async def on_list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return tools

    async def on_call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in ARGUMENTS:
            raise MCPError(
                types.INVALID_PARAMS, f"Unknown tool {quoted(params.name)}.{did_you_mean(params.name, ARGUMENTS)}"
            )
        try:
            result = await answer(context, parse(ARGUMENTS[params.name], params.arguments or {}))
        except InputError as error:
            result = failure(error)
        except Exception:
            log.exception("The tool %s failed", params.name)
            result = failure(_FAULT)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=jsontext.dumps(result))],
            structured_content=result,
            is_error=result["status"] == "error",
        )

    async def answer(context: Context, arguments: object) -> Result:
        loop, deadline = asyncio.get_running_loop(), pilot.deadline_for(arguments)

        def progress(done: int, total: int, message: str) -> None:
            asyncio.run_coroutine_threadsafe(context.session.report_progress(done, total, message), loop)

        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await loop.run_in_executor(
                    threads, pilot.call, arguments, caller_of(context), deadline, progress
                )
        except TimeoutError:
            return failure(_OVERDUE)
        finally:
            deadline.stop(LimitError("The call was cancelled.", code="stopped"))

    return Server(
        "cloud-pilot",
        version=__version__,
        instructions=instructions(pilot.config),
        get_tool_input_schema=schemas.get,
        on_list_tools=on_list_tools,
        on_call_tool=on_call_tool,
    )
