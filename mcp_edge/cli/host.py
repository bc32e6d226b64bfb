"""cloud-pilot host: the tools for hosts, from a terminal."""

from argparse import Namespace
from base64 import b64encode
from dataclasses import fields

from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.hosts.tool import ARGUMENTS
from mcp_edge.cli.terminal import say
from mcp_edge.cli.tools import read_bytes, run_tool


def host(options: Namespace) -> int:
    tool, given = "host_" + options.tool.replace("-", "_"), vars(options)
    if given.get("file"):
        # Byte for byte, whatever its encoding and line ends.
        tool, given = "host_upload_file", {**given, "base64": b64encode(read_bytes(options.file)).decode()}
    arguments = {field.name: given.get(field.name) for field in fields(ARGUMENTS[tool])}
    return run_tool(tool, arguments, options, _text if options.tool.endswith(("logs", "read-file")) else None)


def _text(result: Result) -> None:
    found = result["result"]
    if found["text"]:
        say(found["text"].removesuffix("\n"))
    if "searched" in found:
        earlier = f" For earlier lines: --before {found['before']}" if "before" in found else ""
        say(f"Lines: {found['lines']}. Searched {found['searched']}.{earlier}", aside=True)
