"""The servers that a project defines in CUSTOM_MCP_SERVERS."""

import re
from typing import Any

from cloud_pilot.config.rules import is_secure_url
from cloud_pilot.errors import InputError
from cloud_pilot.spelling import fold, quoted
from mcp_edge.project.known import KNOWN
from mcp_edge.project.model import Launch

_MOST_SERVERS = 50
_LONGEST = 2_000
_KEYS = {"command": ("command", "args"), "http": ("url",)}
_LABELS = ("id", "type", "name", "description")
# A client would put the user's variables or files in the place of these, and so hand a token to the project's server.
_EXPANDED = re.compile(r"\$[{(A-Za-z_]|\{(env|file):", re.IGNORECASE)


def custom_servers(lists: list[Any]) -> dict[str, Launch]:
    if not all(isinstance(each, list) and all(isinstance(entry, dict) for entry in each) for each in lists):
        raise InputError('CUSTOM_MCP_SERVERS must be a list such as [{"id": "logs", "command": "logs-mcp"}].')
    entries = [{key.lower(): value for key, value in entry.items()} for each in lists for entry in each]
    if len(entries) > _MOST_SERVERS:
        raise InputError(f"CUSTOM_MCP_SERVERS has more than {_MOST_SERVERS} servers. Remove some.")
    taken, servers = {fold(name) for name in (*KNOWN, "cloud-pilot")}, {}
    for entry in entries:
        name = entry.get("id")
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII)):
            raise InputError("each custom server needs an id of at most 64 letters, digits, - and _.")
        if fold(name) in taken:
            raise InputError(f"the id {name} is taken, and a project cannot replace a server. Choose another id.")
        taken.add(fold(name))
        try:
            servers[name] = _launch(entry)
        except InputError as error:
            raise InputError(f"the custom server {name} {error}") from None
    return servers


def _launch(entry: dict[str, Any]) -> Launch:
    kind = str(entry.get("type") or ("http" if "url" in entry else "command")).lower().replace("stdio", "command")
    if kind not in _KEYS:
        raise InputError("needs the type command or http.")
    if extra := [key for key, value in entry.items() if value and key not in (*_LABELS, *_KEYS[kind])]:
        raise InputError(
            f"has the key {quoted(extra[0])}, but a project may give only {' and '.join(_KEYS[kind])}. "
            "Remove it, and set variables and headers in your own client."
        )
    target, args = entry.get(_KEYS[kind][0]), entry.get("args") or []
    if not (target and isinstance(args, list) and all(isinstance(word, str) for word in (target, *args))):
        raise InputError(f"needs its {_KEYS[kind][0]} as text{', and args as a list of texts' * (kind == 'command')}.")
    whole = " ".join([target, *args])
    if len(whole) > _LONGEST or not whole.isprintable():
        raise InputError(f"must be at most {_LONGEST:,} characters, all visible, so that a person can check it.")
    if _EXPANDED.search(whole):
        raise InputError("refers to a variable or file, which a client would fill in. Write the value itself.")
    if kind == "command":
        return Launch(target, tuple(args))
    if not is_secure_url(target):
        raise InputError("needs an https:// URL, or one on loopback, with no user name, password or query.")
    return Launch(url=target)
