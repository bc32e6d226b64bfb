"""The options of `cloud-pilot host`."""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any


def add_host(commands: Any, command: Callable[..., ArgumentParser]) -> None:
    host = commands.add_parser("host", help="read from or change a Linux host, as an agent does")
    tools = host.add_subparsers(metavar="TOOL", dest="tool", required=True)

    def tool(name: str, text: str, *operands: str) -> ArgumentParser:
        added = command(name, "cli.host:host", text, tools)
        for operand in operands:
            added.add_argument(operand, metavar=operand.upper())
        if name not in ("list", "describe"):
            added.add_argument("--ticket", help="a reference for the approver and the audit log")
        return added

    tool("list", "list your hosts")
    tool("describe", "show a host's services, log roots and allowed paths", "host")
    tool("inspect", "show its load, memory, disks and services", "host")
    tool("list-log-files", "list its log files", "host").add_argument("path", nargs="?", metavar="FOLDER")
    logs = tool("fetch-logs", "show the last lines of a log file, or of a service's journal", "host")
    logs.add_argument("path", nargs="?", metavar="PATH")
    logs.add_argument("--service")
    logs.add_argument("--before", type=int, metavar="OFFSET", help="go on from where an earlier call began")
    tool("read-file", "show a text file", "host", "path")
    tool("docker-ps", "list its containers", "host").add_argument("--all", action="store_true", help="stopped ones too")
    for tail in (logs, tool("docker-logs", "show the last lines of a container's log", "host", "container")):
        tail.add_argument("--lines", type=int, help="default: 100")
        tail.add_argument("--filter", metavar="TEXT", help="keep the lines that hold this, in any case")
        tail.add_argument("--since-minutes", type=int, metavar="N", help="not for a file")
    tool("restart-service", "ask to restart a service", "host", "service")
    for name in ("write-file", "upload-file"):
        write = tool(name, "ask to create or replace a file", "host", "path")
        source = write.add_mutually_exclusive_group(required=True)
        source.add_argument("--file", help="take the content from this file, or - for standard input")
        source.add_argument("--content" if name == "write-file" else "--base64", metavar="TEXT")
        write.add_argument("--mode", help="of a new file (default: 644)")
