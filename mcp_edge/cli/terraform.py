"""terraform: the tools that read HCP Terraform, from a terminal."""

from argparse import Namespace

from cloud_pilot.caller import Caller
from cloud_pilot.errors import InputError
from cloud_pilot.hcp.tool import ARGUMENTS
from cloud_pilot.pilot import Pilot
from cloud_pilot.spelling import did_you_mean, fold, quoted
from mcp_edge.cli import display
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import local_caller

_TOOLS = {tool.removeprefix("terraform_").replace("_", "-"): tool for tool in ARGUMENTS}


def terraform(options: Namespace) -> int:
    """It needs no catalog, so it waits for none."""
    tool = next((tool for name, tool in _TOOLS.items() if fold(options.tool) in (fold(name), fold(tool))), None)
    if tool is None:
        hint = did_you_mean(options.tool, _TOOLS) or f" The tools are {', '.join(_TOOLS)}."
        raise InputError(f"There is no tool {quoted(options.tool)}.{hint}")
    arguments = dict(word.split("=", 1) for word in options.arguments if "=" in word)
    if len(arguments) < len(options.arguments):
        raise InputError("Give each argument once, as NAME=VALUE, such as workspaceName=network or runId=run-abc.")
    pilot = Pilot(settings_of(options))
    result = pilot.task(tool, arguments, Caller(local_caller()), whole=True).result()
    pilot.close()
    return display.show(result, as_json=options.json)
