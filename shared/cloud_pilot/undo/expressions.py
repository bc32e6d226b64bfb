"""JMESPath as the recipes use it: the standard, and a few functions on maps. These take null as empty."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions

from cloud_pilot import jsontext
from cloud_pilot.errors import PilotError


def _index(items: Any, key: Any, value: Any) -> dict[str, Any]:
    """A map from a list, as in `index(Tags, &Key, &Value)`. Of two items with one key, the later wins."""
    return {str(key.visit(key.expression, each)): value.visit(value.expression, each) for each in items or ()}


def _policy(document: Any) -> Any:
    """A policy as text. Clouds list its principals in any order, so those are sorted; all else stays as it is."""

    def ordered(node: dict[str, Any]) -> dict[str, Any]:
        for name in node.keys() & {"Principal", "NotPrincipal"}:
            if isinstance(who := node[name], dict):
                node[name] = {kind: sorted(ids) if isinstance(ids, list) else ids for kind, ids in who.items()}
        return node

    if not document:
        return document
    text = document if isinstance(document, str) else jsontext.dumps(document)
    with suppress(ValueError, TypeError):
        if (parsed := json.loads(text, object_hook=ordered)) != json.loads(text):
            return jsontext.dumps(parsed)
    return text


def _dns_name(name: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), name).lower().rstrip(".") + "."


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "index": _index,
    "policy": _policy,
    "dns_name": _dns_name,
    "merge": lambda *maps: {key: value for each in maps for key, value in (each or {}).items()},
    "entry": lambda key, value: {key: value},
    "each_to": lambda keys, value: dict.fromkeys(keys or (), value),
    "get": lambda entries, key: (entries or {}).get(key),
    "pick": lambda entries, keys: {key: value for key, value in (entries or {}).items() if key in (keys or ())},
    "omit": lambda entries, keys: {key: value for key, value in (entries or {}).items() if key not in (keys or ())},
    "items": lambda entries: [{"key": key, "value": value} for key, value in (entries or {}).items()],
    "agreed": lambda one, other: [key for key, value in one.items() if other.get(key) == value],
    "invert": lambda lists: {value: key for key, values in (lists or {}).items() for value in values},
    "with": lambda items, more: [{**more, **each} for each in items or ()],
    "ordered": lambda items: items and sorted(items, key=lambda each: json.dumps(each, sort_keys=True)),
    "lower": str.lower,
    "negative": lambda number: -number,
    "from_json": json.loads,
    "tail": lambda text: re.split("[/:]", text)[-1],
    "slug": lambda *parts: " ".join(str(part) for part in parts if part is not None),
}


class _WithMaps(Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        if function := _FUNCTIONS.get(function_name):
            return function(*resolved_args)
        return super().call_function(function_name, resolved_args)


_OPTIONS = jmespath.Options(custom_functions=_WithMaps())
compiled = lru_cache(4096)(jmespath.compile)


def evaluate(expression: str, scope: Any) -> Any:
    try:
        return compiled(expression).search(scope, _OPTIONS)
    except (JMESPathError, TypeError, ValueError, AttributeError):
        # The cause is dropped because it quotes the value, which may be a secret.
        raise PilotError("The cloud's answer does not have the expected form.", code="unexpected_answer") from None


def holds(condition: str, scope: Any) -> bool:
    """Truth as JMESPath has it, in which 0 is true."""
    return not evaluate(f"!({condition})", scope)


def reasons(conditions: Mapping[str, str], scope: Any) -> str:
    """The sentences whose condition holds."""
    return " ".join(sentence for condition, sentence in conditions.items() if holds(condition, scope))


def phrase(template: str, scope: Any) -> str:
    """The text with each `{expression}` filled in."""
    return re.sub(r"\{([^}]+)\}", lambda field: str(evaluate(field[1], scope) or ""), template).strip()
