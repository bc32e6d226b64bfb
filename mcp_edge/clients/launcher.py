"""Starts a server with variables that its client cannot pass on.

It is no subcommand: an agent that is allowed to run `cloud-pilot` must not get to run any program with these secrets.
"""

import io
import os
import shlex
import sys
from argparse import ArgumentParser
from pathlib import Path

from dotenv import dotenv_values

from cloud_pilot.errors import ConfigError, InputError, PilotError
from mcp_edge.cli.terminal import say
from mcp_edge.project.reading import small_text


def stored_secrets(path: Path) -> dict[str, str]:
    if not os.path.lexists(path):
        return {}
    text, status = small_text(path, follow=True)
    if status.st_mode & 0o177:
        raise ConfigError(f"The mode of {path} is looser than 0600. Run: chmod 600 {shlex.quote(str(path))}")
    return {name: value for name, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items() if value}


def main() -> int:
    """The server gets only the secrets that are named for it. Standard output is the server's alone."""
    parser = ArgumentParser(description="Starts an MCP server with its variables. See `cloud-pilot connect`.")
    parser.add_argument("--secrets", metavar="FILE", help="NAME=value lines, with mode 0600")
    parser.add_argument("--set", metavar="NAME=VARIABLE", action="append", default=[])
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    try:
        stored = stored_secrets(Path(options.secrets)) if options.secrets else {}
        env = dict(os.environ)
        for pair in options.set:
            name, _, source = pair.partition("=")
            if not (name and source):
                raise InputError("Give --set as NAME=VARIABLE, such as --set API_TOKEN=WORK_TOKEN.")
            if not (value := stored.get(source) or os.environ.get(source)):
                where = f"Put {source}=VALUE in {options.secrets}, with mode 0600" if options.secrets else "Set it"
                raise ConfigError(f"{source} is not set. {where}, and restart the client.")
            env[name] = value
        os.execvpe(options.command[0], options.command, env)
    except (OSError, ValueError) as error:
        say(f"Cannot start {options.command[0]}: {error}. Install it, and run `cloud-pilot connect` again.", aside=True)
    except PilotError as error:
        say(error.message, aside=True)
    return 1


if __name__ == "__main__":
    sys.exit(main())
