"""`select`: a JMESPath expression that keeps only a part of an answer."""

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from cloud_pilot.errors import InputError

MAX_LENGTH = 2_000
MAX_COPIES = 1_000
_CHAINS = ("pipe", "subexpression", "projection", "value_projection", "filter_projection", "index_expression")


@lru_cache(256)
def selector(expression: str) -> Callable[[Any], Any]:
    """Raises now for a malformed expression, so that it is known before anything is sent."""
    if len(expression) > MAX_LENGTH:
        raise InputError(f"select is longer than {MAX_LENGTH} characters. Shape the data in a script instead.")
    try:
        compiled = jmespath.compile(expression)
        copies = _copies(compiled.parsed)
    except (JMESPathError, RecursionError) as error:
        raise InputError(f"select is not valid JMESPath: {' '.join(str(error).split())[:300]}") from None
    if copies > MAX_COPIES:
        raise InputError("select could repeat the data too many times. Shape the data in a script instead.")

    def select(data: Any) -> Any:
        try:
            return compiled.search(data)
        except (JMESPathError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"select does not fit the data: {str(error)[:300]}") from None

    return select


def _copies(node: Any) -> int:
    """The most times that the result can hold the input: each `[@, @]` in a chain doubles it."""
    if not isinstance(node, dict):
        return 1
    counts = [_copies(child) for child in node["children"]]
    return prod(counts) if node["type"] in _CHAINS or node.get("value") == "map" else max(1, sum(counts))
