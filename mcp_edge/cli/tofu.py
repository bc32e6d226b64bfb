"""cloud-pilot tofu"""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from cloud_pilot.caller import Caller
from cloud_pilot.errors import InputError
from cloud_pilot.parsing import parse
from cloud_pilot.pilot import Pilot
from cloud_pilot.tools.arguments import Status, Tofu
from cloud_pilot.tools.envelope import Result
from mcp_edge.cli import display
from mcp_edge.cli.readiness import clouds_meant, get_ready
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import ProgressLine, local_caller, say
from mcp_edge.cli.tofu_text import BODIES
from mcp_edge.cli.tools import read_text, text_of

_NAMED = ("subcommand", "hcl", "filename", "resource", "id", "plan", "revision", "account", "region", "ticket")
_LEFT_OUT = re.compile(r"\.(tfstate|tfvars|tfplan)(\.|$)")
_MOST_FILES = 1_000


def tofu(options: Namespace) -> int:
    arguments = parse(Tofu, _arguments(options))
    with closing(Pilot(settings_of(options))) as pilot:
        calls_a_cloud = arguments.subcommand in ("plan", "apply", "destroy", "import", "drift", "rollback")
        get_ready(pilot, clouds_meant(pilot.config, None, arguments.account) if calls_a_cloud else ())

        def ask(tool: str, given: object) -> Result:
            return pilot.task(tool, given, Caller(local_caller()), whole=True).result()

        if options.dir:
            stored = ask("tofu", Tofu("read", arguments.workspace)).get("result", {}).get("files", {})
            if others := sorted(stored.keys() - arguments.files.keys()):
                say(f"warning: The workspace also has {', '.join(others)}. --delete removes a file.", aside=True)
        result = _followed(ask("tofu", arguments), ask)
    return display.show(result, as_json=options.json, body=BODIES.get(arguments.subcommand))


def _followed(result: Result, ask: Callable[[str, object], Result]) -> Result:
    """The first Ctrl-C cancels the job, which then saves its state. The second only stops watching."""
    shown: list[str] = []
    is_cancelled = False
    with ProgressLine() as line:
        while result["status"] == "running":
            try:
                for text in (text for text in result.get("logs", ()) if text not in shown):
                    line.clear()
                    say(text, aside=True)
                shown = result.get("logs", shown)
                line.show(_progress(result.get("progress", {})))
                result = ask("status", Status(result["id"], wait=0.5))
            except KeyboardInterrupt:
                if is_cancelled:
                    raise
                is_cancelled = True
                say("\nCancelling: it finishes what it has begun, and saves the state.", aside=True)
                ask("tofu", Tofu("cancel", id=result["id"], wait=0))
    return {**result, "logs": [text for text in result["logs"] if text not in shown]} if "logs" in result else result


def _progress(progress: dict[str, Any]) -> str:
    counted = f" {progress['done']} of {progress['total']}" if "total" in progress else ""
    return f"{progress.get('phase', 'running')}{counted} {' '.join(progress.get('active', ()))}".strip()


def _arguments(options: Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in _NAMED}
    # What registry looks up stands where the others have a workspace.
    given["resource" if options.subcommand == "registry" and options.name else "workspace"] = (
        options.name or options.workspace
    )
    files = _folder(Path(options.dir).expanduser()) if options.dir else {}
    files |= {
        options.filename or Path(name).name if name != "-" else options.filename or "main.tf": read_text(name)
        for name in options.file
    }
    if options.filename and len(options.file) > 1:
        raise InputError("--filename names one file. Give one --file with it, or none.")
    variables = parse(Tofu, {"subcommand": "write", "variables": text_of(options.variables)}).variables
    return {
        **given,
        "askApproval": options.ask_approval,
        "files": {**files, **dict.fromkeys(options.delete)},
        "variables": {**variables, **_pairs(options.var, "--var")},
        "accounts": _pairs(options.alias, "--alias"),
        "providers": options.providers,
        "wait": 0,
    }


def _folder(root: Path) -> dict[str, str]:
    """Hidden files, state and variable files stay behind: they hold secrets, and a workspace takes none of them."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Check the path.")
    files: dict[str, str] = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if _LEFT_OUT.search(path.name) or path.is_symlink():
                print(f"Left out: {path}", file=sys.stderr)
            elif len(files) == _MOST_FILES:
                raise InputError(f"{root} has over {_MOST_FILES} files. Name the folder of one stack.")
            else:
                files[path.relative_to(root).as_posix()] = read_text(str(path))
    return files


def _pairs(given: list[str], option: str) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise InputError(f"{option} takes NAME=VALUE.")
    return dict(each.split("=", 1) for each in given)
