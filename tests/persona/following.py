"""Takes the scripts and calls out of a workflow, as an agent that follows it would."""

import json
import re
from functools import partial

from tests.harness.agent import ok


def scripts(agent, name):
    """For each script, a function that gives a tool's arguments, with its keywords as the script's input."""

    def arguments(text, **given):
        return {"code": json.loads(text)["code"], "params": given}

    found = re.findall(r"```json\n(.*?)\n```", ok(agent.search(query=f"guide:{name}")), re.S)
    return [partial(arguments, code) for code in found]


def calls(agent, name):
    """For each call, a function that makes it, given what goes in its angle brackets."""

    def make(tool, text, blanks=None):
        blanks = {"ticket": "OPS-7", "region": "us-east-1", **(blanks or {})}
        filled = re.sub(r'"<([^>]+)>"', lambda blank: json.dumps(blanks[blank[1]]), text)
        return agent.settled(agent.call(tool, **json.loads(filled)))

    found = re.findall(r"```json (\w+)\n(.*?)\n```", ok(agent.search(query=f"guide:{name}")), re.S)
    return [partial(make, *each) for each in found]
