"""Reads the data files, and evaluates the JMESPath expressions in them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import jmespath
from jmespath.exceptions import JMESPathError

from cloud_pilot.data_files import read_toml

_DATA = Path(__file__).with_name("data")


class _Rule(Protocol):
    @property
    def calls(self) -> str: ...


Rule = TypeVar("Rule", bound=_Rule)


@cache
def read(*path: str) -> dict[str, Any]:
    """A provider without its files is an error, so that "no warnings" never means that nothing was looked for."""
    return read_toml(_DATA.joinpath(*path).with_suffix(".toml"))


@cache
def covers(provider: str) -> bool:
    return (_DATA / provider).is_dir()


def by_call(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    index: dict[str, list[Rule]] = {}
    for rule in rules:
        for call in rule.calls.split():
            index.setdefault(call, []).append(rule)
    return index


def evaluate(expression: str, value: Any) -> Any:
    """None where the expression meets a value of the wrong type, as a placeholder for a number is."""
    compiled = _compiled(expression)
    try:
        return compiled.search(value)
    except (JMESPathError, TypeError, ValueError, OverflowError):
        return None


def holds(condition: str, value: Any) -> bool:
    """An empty condition always holds, and zero counts as a value."""
    found = evaluate(condition, value) if condition else True
    return found is not False and found not in (None, "", [], {})


@cache
def names_in(*expressions: str) -> frozenset[str]:
    """The parameter names, at any depth, that these expressions look at."""

    def fields(node: Any) -> Iterator[str]:
        if isinstance(node, Mapping):
            if node["type"] == "field":
                yield node["value"]
            for child in node["children"]:
                yield from fields(child)

    return frozenset(name for text in expressions if text for name in fields(_compiled(text).parsed))


@cache
def _compiled(expression: str) -> Any:
    return jmespath.compile(expression)
