"""`select`: a JMESPath expression that keeps only a part of an answer."""

from collections.abc import Callable
from functools import lru_cache
from math import isfinite, prod
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions

from cloud_pilot.errors import InputError

MAX_LENGTH = 2_000
MAX_COPIES = 1_000
MAX_CHARACTERS = 64 * 2**20
_CHAINS = ("pipe", "subexpression", "projection", "value_projection", "filter_projection", "index_expression")


@lru_cache(256)
def selector(expression: str) -> Callable[[Any], Any]:
    """Raises now for a malformed expression, so that it is known before anything is sent."""
    if len(expression) > MAX_LENGTH:
        raise InputError(f"select is longer than {MAX_LENGTH} characters. Shape the data in a script instead.")
    try:
        compiled = jmespath.compile(expression)
        copies = _copies(compiled.parsed)
    except RecursionError:
        raise InputError("select is nested too deeply. Shape the data in a script instead.") from None
    except JMESPathError as error:
        raise InputError(f"select is not valid JMESPath: {' '.join(str(error).split())[:300]}") from None
    if copies > MAX_COPIES:
        raise InputError("select could repeat the data too many times. Shape the data in a script instead.")

    def select(data: Any) -> Any:
        try:
            result = compiled.search(data, jmespath.Options(custom_functions=_Metered()))
            _check_size(_size(result, {}))
        except (JMESPathError, ArithmeticError, AttributeError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"select does not fit the data: {str(error)[:300]}") from None
        return result

    return select


class _Metered(Functions):
    """Counts the text that one search builds, before it is built."""

    def __init__(self) -> None:
        self._built = 0

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        match function_name, resolved_args:
            case "to_string", [value]:
                self._built += _size(value, {})
            case "join", [str(separator), list(parts)]:
                self._built += len(separator) * len(parts) + _size(parts, {})
        _check_size(self._built)
        return super().call_function(function_name, resolved_args)


def _check_size(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise InputError(f"select would build more than {MAX_CHARACTERS >> 20} MB. Keep less of the data.")


def _size(value: Any, known: dict[int, int]) -> int:
    """About its length as JSON, measuring a repeated part once. Raises unless it is plain, finite JSON."""
    if isinstance(value, str):
        return len(value) + 2
    if isinstance(value, list) or (isinstance(value, dict) and all(isinstance(key, str) for key in value)):
        if id(value) not in known:
            parts = (*value, *value.values()) if isinstance(value, dict) else value
            known[id(value)] = 2 + sum(_size(part, known) for part in parts)
        return known[id(value)]
    if value is None or isinstance(value, int) or (isinstance(value, float) and isfinite(value)):
        return 4
    raise ValueError("it gives something that JSON cannot hold, such as an &expression or an infinite number")


def _copies(node: Any) -> int:
    """The most times that the result can hold the input: each `[@, @]` in a chain doubles it, as can escaping."""
    if not isinstance(node, dict):
        return 1
    counts = [_copies(child) for child in node["children"]]
    if node["type"] == "function_expression" and node["value"] == "to_string":
        return 2 * max(1, sum(counts))
    return prod(counts) if node["type"] in _CHAINS or node.get("value") == "map" else max(1, sum(counts))
