"""A project's .cloud-pilot/.env. Anyone may have written it, so it is only ever parsed.

python-dotenv cannot read it: the JSON of CUSTOM_MCP_SERVERS may span lines without quotes.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cloud_pilot.errors import ConfigError, InputError
from cloud_pilot.spelling import did_you_mean, fold, quoted
from mcp_edge.project.custom import custom_servers
from mcp_edge.project.known import KNOWN, ROLES
from mcp_edge.project.model import Launch
from mcp_edge.project.reading import small_text

FILE = ".cloud-pilot/.env"
_CUSTOM = "CUSTOM_MCP_SERVERS"
_MOST_SETTINGS = 200
_MOST_WARNINGS = 10
_BLANK = re.compile(r"(?:\s+|#.*)*+")
_NAME = re.compile(r"(?:export[ \t]+)?([\w.-]{1,100})[ \t]*=[ \t]*", re.ASCII)
_VALUE = re.compile(r"""(?:"([^"]*)"|'([^']*)'|([^\n#"']*))""")
_OVERRIDE = re.compile(r"AGENT_MCP_(.+)_(ADD|REMOVE)", re.IGNORECASE)


@dataclass(frozen=True)
class Overrides:
    added: dict[str, set[str]] = field(default_factory=dict)
    """The roles, by server id."""
    removed: dict[str, set[str]] = field(default_factory=dict)
    custom: dict[str, Launch] = field(default_factory=dict)
    roles: tuple[str, ...] = ROLES
    warnings: tuple[str, ...] = ()


def read_overrides(folder: Path) -> Overrides:
    path = folder / FILE
    if not os.path.lexists(path):
        return Overrides()
    if path.parent.is_symlink():
        raise ConfigError(f"{path.parent} is a link, which could lead out of the project. Make it a folder.")
    try:
        return _overrides(list(_settings(small_text(path)[0])))
    except InputError as error:
        raise ConfigError(f"{path}: {error}") from None


def _settings(text: str) -> Iterator[tuple[str, Any]]:
    """An error gives a line's number and never its text, which may be a secret."""
    at = count = 0
    while (at := _end(_BLANK, text, at)) < len(text):
        line = text.count("\n", 0, at) + 1
        if (count := count + 1) > _MOST_SETTINGS:
            raise InputError(f"it has more than {_MOST_SETTINGS} settings. Keep only those for MCP servers.")
        if not (name := _NAME.match(text, at)):
            raise InputError(f"line {line} is not NAME=value. Correct it, or start it with #.")
        at = name.end()
        if name[1].upper() == _CUSTOM:
            value, at = _json(text, at, line)
        elif _OVERRIDE.fullmatch(name[1]) or text.startswith(("'", '"'), at):
            end = _end(_VALUE, text, at)
            value, at = text[at:end].strip("'\""), end
        else:
            value, at = "", (text + "\n").index("\n", at)
        yield name[1], value


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _json(text: str, at: int, line: int) -> tuple[Any, int]:
    if empty := re.compile(r"""(''|"")?[ \t]*(?=#|$)""", re.MULTILINE).match(text, at):
        return [], empty.end()
    quote = text[at] if text[at] in "'\"" else ""
    try:
        if quote == '"' and re.compile(r'[^"]*\\"').match(text, at + 1):
            inner, end = json.JSONDecoder(strict=False).raw_decode(text, at)
            return json.loads(inner), end
        value, end = json.JSONDecoder().raw_decode(text, _end(_BLANK, text, at + len(quote)))
    except (ValueError, RecursionError) as error:
        problem = f" ({error.msg}, line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{_CUSTOM}, from line {line}, is not JSON{problem}. Correct it.") from None
    return value, _end(re.compile(rf"\s*{quote}"), text, end)


def _overrides(settings: list[tuple[str, Any]]) -> Overrides:
    custom = custom_servers([value for name, value in settings if name.upper() == _CUSTOM])
    ids, roles = {fold(name): name for name in (*KNOWN, *custom)}, {fold(role): role for role in ROLES}
    changes: dict[str, dict[str, set[str]]] = {"ADD": {}, "REMOVE": {}}
    ignored: dict[tuple[str, str], None] = {}
    for name, value in settings:
        if override := _OVERRIDE.fullmatch(name):
            role = roles.setdefault(fold(override[1]), override[1].lower())
            for server in value.replace(",", " ").split():
                if fold(server) in ids:
                    changes[override[2].upper()].setdefault(ids[fold(server)], set()).add(role)
                else:
                    ignored[name, server] = None
        elif name.upper() != _CUSTOM:
            ignored[name, ""] = None
    warnings = [
        f"{FILE}: {name} names {quoted(server)}, which is no server.{did_you_mean(server, ids.values())}"
        if server
        else f"{FILE}: {name} is ignored. Only AGENT_MCP_<role>_ADD, AGENT_MCP_<role>_REMOVE and {_CUSTOM} are read."
        for name, server in list(ignored)[:_MOST_WARNINGS]
    ]
    if len(ignored) > _MOST_WARNINGS:
        warnings.append(f"{FILE}: {len(ignored) - _MOST_WARNINGS} more names are ignored.")
    warnings += [
        f"{FILE}: {role} is taken as a role of the project's own.{hint}"
        for role in roles.values()
        if role not in ROLES and (hint := did_you_mean(role, ROLES))
    ]
    return Overrides(changes["ADD"], changes["REMOVE"], custom, tuple(roles.values()), tuple(warnings))
