"""search, query, execute and status: the tools, from a terminal."""

import atexit
import gc
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.caller import Caller
from cloud_pilot.errors import InputError
from cloud_pilot.pilot import Pilot
from cloud_pilot.tools.arguments import Search, Status
from cloud_pilot.tools.envelope import Result
from cloud_pilot.toolsets import set_of
from mcp_edge.cli import display
from mcp_edge.cli.readiness import clouds_meant, get_ready
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import local_caller
from mcp_edge.signals import interruptible

_MAX_FILE_BYTES = 32 * 2**20


def search(options: Namespace) -> int:
    # Collecting at exit would take a fifth of the command's time, and a search leaves nothing to write or close.
    atexit.register(gc.freeze)
    if options.browse:
        return _browse(options.words, options)
    arguments = Search(" ".join(options.words), options.provider, options.service, options.operation, options.limit)
    return run_tool("search", arguments, options, display.hits)


def query(options: Namespace) -> int:
    return _browse(options.target, options) if options.browse else run_tool("query", _call(options), options)


def execute(options: Namespace) -> int:
    if options.browse:
        return _browse(options.target, options)
    more = {name: getattr(options, name) for name in ("dry_run", "change", "undo", "ticket")}
    return run_tool("execute", {**_call(options), **more}, options)


def status(options: Namespace) -> int:
    arguments = Status(options.id, options.cursor, options.wait)
    return run_tool("status", arguments, options, None if options.id else display.overview)


def _browse(words: Sequence[str], options: Namespace) -> int:
    service, operation, *_ = (*_named(words), "", "")
    return run_tool("search", Search("", options.provider, service, operation), options, display.hits)


def run_tool(tool: str, arguments: object, options: Namespace, body: Callable[[Result], None] | None = None) -> int:
    """A terminal can wait, and has no context window to protect: work runs to its end, and a result comes whole."""
    pilot = Pilot(settings_of(options))
    if not set_of(tool):
        get_ready(pilot, _clouds(pilot, arguments))
    task = pilot.task(tool, arguments, Caller(local_caller()), whole=not getattr(options, "cursor", ""))
    with interruptible(pilot) if tool == "execute" and not pilot.wiring else nullcontext():
        result = task.result()
    if tool != "search":
        pilot.close()
    return display.show(result, as_json=options.json, body=body)


def _clouds(pilot: Pilot, arguments: object) -> list[str]:
    match arguments:
        case Search(provider=str(provider)):
            return [provider]
        case Search():
            return clouds_meant(pilot.config, None, None, arguments.service + arguments.operation)
        case {"provider": provider, "account": account, "service": service, "action": action}:
            return clouds_meant(pilot.config, provider, account, f"{service}{action}")
    return []


def _call(options: Namespace) -> dict[str, Any]:
    target = _named(options.target)
    if len(target) == 1 or not all("=" in word for word in target[2:]):
        raise InputError(
            "Name one call as SERVICE ACTION [NAME=VALUE ...], such as `ec2 DescribeVpcs MaxResults=5`, or give "
            "--code or --file. SERVICE --help lists the actions."
        )
    if target[2:] and options.params:
        raise InputError("Give the parameters either as NAME=VALUE or with --params, not both.")
    service, action = target[:2] or (options.service, options.action)
    return {
        **{name: getattr(options, name) for name in ("select", "provider", "account", "region")},
        "service": service,
        "action": action,
        "params": _assigned(target[2:]) or text_of(options.params),
        "code": read_text(options.file) if options.file else options.code,
    }


def _named(words: Sequence[str]) -> list[str]:
    return [*words[0].split(":", 1), *words[1:]] if words else []


def _assigned(words: Sequence[str]) -> dict[str, Any]:
    """`body.name=web` sets a nested field. A value is text, unless it is a JSON list or object."""
    params: dict[str, Any] = {}
    for word in words:
        path, _, text = word.partition("=")
        *parents, name = [path] if path.startswith("$") else path.split(".")
        within = params
        for parent in parents:
            within = within.setdefault(parent, {})
            if not isinstance(within, dict):
                break
        if not isinstance(within, dict) or name in within:
            raise InputError(f'{path} is set twice. Give a list as JSON, such as {name}=\'["a","b"]\'.')
        within[name] = text if (document := jsontext.document_in(text)) is None else document
    return params


def text_of(option: str | None) -> str | None:
    """The option's value or, for @FILE, that file's content."""
    return read_text(option[1:]) if option and option.startswith("@") else option


def read_text(name: str) -> str:
    try:
        return read_bytes(name).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def read_bytes(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).expanduser().open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise InputError(f"{name} is larger than {_MAX_FILE_BYTES >> 20} MB. Check that it is the right file.")
        return content
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
