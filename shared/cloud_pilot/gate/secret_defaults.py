"""Finds the defaults of a template's secret parameters in its text, where the name is not next to the value.

A parameter is secret by its name or by `NoEcho`. Both searches are linear.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cloud_pilot.catalog.secret_names import is_secret_name

_QUOTED = r""" "(?:[^"\\]++|\\.)*+" | '[^']*+' """
# An object with no object inside it. Outside quotes it ends at any brace, so few attempts cover the same text.
_BRACED = rf"""(?<![\w.-])(?P<name>[\w.-]++)["']?\s*+:\s*+\{{(?P<body>(?:[^{{}}"'\\]++|{_QUOTED})*+)\}}"""
_BRACED_DEFAULT = rf"""(?<![\w.-])Default["']?\s*+:\s*+(?P<value>{_QUOTED}|[^,\r\n]++)"""
_LINE = r"""(?m)^(?P<indent>[ ]*+)["']?
    (?: Default["']?:[ ]*+(?P<value>[^\r\n]*+(?:\r?\n(?P=indent)[ ][^\r\n]*+)*+) | (?P<name>[\w.-]++)["']?:.*+ )"""
_NO_ECHO = r"""NoEcho["']?\s*+:\s*+["']?(?i:true|yes)"""


@dataclass
class _Block:
    indent: int
    secret: bool
    default: tuple[int, int] | None = None


def secret_defaults(text: str) -> Iterator[tuple[int, int]]:
    """Where each default starts and ends, with its quotes if it has any."""
    default, no_echo = re.compile(_BRACED_DEFAULT, re.VERBOSE), re.compile(_NO_ECHO)
    for found in re.finditer(_BRACED, text, re.VERBOSE):
        secret = is_secret_name(found["name"]) or no_echo.search(found["body"])
        if secret and (value := default.search(text, *found.span("body"))):
            yield value.span("value")
    blocks = [_Block(-1, secret=False)]
    for line in re.finditer(_LINE, text, re.VERBOSE):
        indent = len(line["indent"])
        while blocks[-1].indent >= indent:
            blocks.pop()
        parent = blocks[-1]
        if line["name"]:
            parent.secret |= line["name"] == "NoEcho" and no_echo.search(line[0]) is not None
            blocks.append(_Block(indent, is_secret_name(line["name"])))
        else:
            parent.default = line.span("value")
        if parent.secret and parent.default:
            yield parent.default
            parent.default = None
