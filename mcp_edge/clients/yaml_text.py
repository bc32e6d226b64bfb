"""Edits YAML in place. The library gives each member's position; a full dump would restyle the user's lines."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode


def read(text: str) -> Any:
    """Raises ValueError, whose message quotes no value."""
    try:
        data = _yaml().load(text)
    except MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1}: invalid YAML, or a repeated key") from None
    except (YAMLError, ValueError, TypeError):
        raise ValueError("invalid YAML") from None
    return {} if data is None else data


def render(name: str, value: Any, unit: int = 2) -> str:
    yaml, text = _yaml(), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 10_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.indent(mapping=unit)
    yaml.dump({name: value}, text)
    return text.getvalue().rstrip("\n")


def put(text: str, keys: Sequence[str], value: Any, newline: str) -> str:
    section, name = keys
    root = _yaml().compose(text)
    pairs = root.value if isinstance(root, MappingNode) else []
    steps = (node.start_mark.column for _, node in pairs if isinstance(node, MappingNode) and not node.flow_style)
    unit = min(max(next(steps, 2), 2), 8)

    def block(name: str, value: Any, column: int) -> str:
        return render(name, value, unit).replace("\n", newline + " " * column)

    def add(to: Any, name: str, value: Any) -> str:
        if to.flow_style:
            at = _end(to.value[-1][1], text) if to.value else to.start_mark.index + 1
            return f"{text[:at]}{', ' if to.value else ''}{_flow(name, value)}{text[at:]}"
        at, column = _line_end(text, _end(to, text)), to.value[0][0].start_mark.column
        return f"{text[:at]}{newline}{' ' * column}{block(name, value, column)}{text[at:]}"

    if not isinstance(root, MappingNode):
        return f"{text}{newline if text and text[-1] != chr(10) else ''}{block(section, {name: value}, 0)}{newline}"
    if not (found := _member(root, section)):
        return add(root, section, {name: value})
    key, servers = found
    if not root.flow_style and not (isinstance(servers, MappingNode) and servers.value):
        colon = text.index(":", key.end_mark.index) + 1
        end = max(colon, servers.end_mark.index) if servers.value != "" else colon
        at, column = _line_end(text, end), key.start_mark.column + unit
        return f"{text[:colon]}{text[end:at]}{newline}{' ' * column}{block(name, value, column)}{text[at:]}"
    if not (found := _member(servers, name)):
        return add(servers, name, value)
    key, old = found
    new = _flow(name, value) if servers.flow_style else block(name, value, key.start_mark.column)
    return text[: key.start_mark.index] + new + text[_end(old, text) :]


def remove(text: str, keys: Sequence[str]) -> str:
    section, name = keys
    servers = _member(_yaml().compose(text), section)[1]
    key, old = _member(servers, name)
    before, rest = text[: key.start_mark.index], text[_end(old, text) :]
    if servers.flow_style:
        comma = re.match(r"\s*,\s*", rest)
        return before + rest[comma.end() :] if comma else before.rstrip().removesuffix(",") + rest
    return before.rstrip(" ") + rest.partition("\n")[2]


def _flow(name: str, value: Any) -> str:
    return json.dumps({name: value}, ensure_ascii=False)[1:-1]


def _yaml() -> YAML:
    return YAML(typ="safe", pure=True)


def _member(mapping: Any, name: str) -> Any:
    return next((pair for pair in mapping.value if pair[0].value == name), None)


def _end(node: Any, text: str) -> int:
    """Past its last character. A block's own mark lies after the comments that follow it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:
        last = node.value[-1]
        if isinstance(node, MappingNode):
            key, last = last
            if (last.value == "" and not last.style) or last.start_mark.index < key.start_mark.index:
                # An empty value has no place, and an alias has its anchor's.
                return _line_end(text, key.end_mark.index)
        node = last
    return len(text[: node.end_mark.index].rstrip())


def _line_end(text: str, at: int) -> int:
    return found.start() if (found := re.compile(r"\r?\n").search(text, at)) else len(text)
