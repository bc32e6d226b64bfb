"""Stand-ins for what a previewed step will return, such as `{{pending:1.Vpc.VpcId}}` for a field of step 1."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.catalog.model import Operation, Shapes

PLACEHOLDER = re.compile(r"\{\{pending:(\d{1,9})((?:\.\w+|\[\d{1,4}\])+)\}\}", re.ASCII)

_WORD = re.compile(r"\w+", re.ASCII)
_PART = re.compile(r"\.(\w+)|\[(\d+)\]")
# A script that checks these must find that all went well, and that there is no further page.
_TROUBLE = re.compile(r"error|fail|unsuccessful|unprocessed|rejected|truncated|^next|marker$|lastevaluated", re.I)
_STATUS = re.compile(r"(state|status)$", re.I)
_SETTLED = (
    "available",
    "running",
    "active",
    "completed",
    "enabled",
    "insync",
    "issued",
    "succeeded",
    "create_complete",
)
_DEPTH = 6
_MOST_ITEMS = 100


def holds_placeholder(value: Any) -> bool:
    return PLACEHOLDER.search(jsontext.dumps(value)) is not None


def steps_named(value: Any) -> set[int]:
    return {int(number) for number, _ in PLACEHOLDER.findall(jsontext.dumps(value))}


def pretend_output(step: int, operation: Operation, shapes: Shapes, params: Mapping[str, Any], mask: str | None) -> Any:
    """The operation's output with a placeholder for each value, and `mask` for each secret, as the real one will have.

    A list has one item, or at the top as many as the call asks for. A status is one at which a polling loop ends.
    """
    asked = params.get("MaxCount") or params.get("count")
    items = min(asked, _MOST_ITEMS) if isinstance(asked, int) else 1

    def fill(name: str, path: str, inside: tuple[str, ...]) -> Any:
        shape = shapes(name)
        if shape.kind in ("object", "map", "list") and (name in inside or len(inside) > _DEPTH):
            return [] if shape.kind == "list" else {}
        if shape.kind == "map":
            return {
                key: fill(shape.item, f"{path}.{key}", (*inside, name)) for key in shape.enum if _WORD.fullmatch(key)
            }
        if shape.kind == "list":
            count = items if len(inside) == 1 else 1
            return [fill(shape.item, f"{path}[{index}]", (*inside, name)) for index in range(count)]
        if shape.kind != "object":
            settled = (value for wanted in _SETTLED for value in shape.enum if value.lower() == wanted)
            is_status = _STATUS.search(path.removesuffix(".Name"))
            return (is_status and next(settled, None)) or f"{{{{pending:{step}{path}}}}}"
        filled: dict[str, Any] = {}
        for field, member in shape.members.items():
            kind = shapes(member.shape).kind
            if _TROUBLE.search(field) and not field.endswith(("Id", "Arn", "Name")) and "failover" not in field.lower():
                if kind in ("list", "map", "integer"):
                    filled[field] = {"list": [], "map": {}, "integer": 0}[kind]
            elif member.secret and mask and kind in ("string", "binary"):
                filled[field] = mask
            else:
                filled[field] = fill(member.shape, f"{path}.{field}", (*inside, name))
        return filled

    return fill(operation.output, "", ()) if operation.output else {}


def bind(value: Any, output_of: Callable[[int], Any]) -> Any:
    """JSON with each placeholder replaced by its own step's real output, inside strings and keys too."""

    def real(found: re.Match[str]) -> Any:
        at = output_of(int(found[1]))
        for field, index in _PART.findall(found[2]):
            if field:
                at = at.get(field) if isinstance(at, dict) else None
            else:
                at = at[int(index)] if isinstance(at, list) and int(index) < len(at) else None
        return at

    def as_text(found: re.Match[str]) -> str:
        return each if isinstance(each := real(found), str) else jsontext.dumps(each)

    if isinstance(value, dict):
        return {PLACEHOLDER.sub(as_text, key): bind(item, output_of) for key, item in value.items()}
    if isinstance(value, list):
        return [bind(item, output_of) for item in value]
    if isinstance(value, str):
        whole = PLACEHOLDER.fullmatch(value)
        return real(whole) if whole else PLACEHOLDER.sub(as_text, value)
    return value
