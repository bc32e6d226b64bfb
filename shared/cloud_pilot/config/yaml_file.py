"""Reads YAML at a bounded cost, with errors that quote no value, since any may be a secret."""

import re
from typing import Any

from cloud_pilot.errors import ConfigError
from cloud_pilot.spelling import as_key

MAX_VALUES = 500_000
# The library's own words in quotes are one character, or a token such as '<block end>'.
_QUOTED = re.compile(r"""(?<!\w)(?:('.'|'\\.'|'<[a-z ]+>')|['"].*)""", re.DOTALL)


def read_yaml(content: bytes, source: str) -> Any:
    # ruamel refuses a repeated key, where PyYAML would let a second `blockedActions` erase the first.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    yaml = YAML(typ="safe", pure=True)
    try:
        if (root := yaml.compose(content)) is None:
            return {}
        if _expanded_size(root, {}) > MAX_VALUES:
            raise ConfigError(f"{source} has aliases that repeat without end, or past {MAX_VALUES} values. Use fewer.")
        data = yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise ConfigError(f"{source}, line {line}: {_cause(str(error.problem))}. Correct the YAML there.") from None
    except (YAMLError, RecursionError, ValueError, TypeError, LookupError, ArithmeticError, AssertionError):
        raise ConfigError(f"{source} cannot be read as YAML. Save it as UTF-8, and quote unusual values.") from None
    return {} if data is None else data


def _cause(problem: str) -> str:
    if repeated := re.match(r'found duplicate key "(.*?)"( with value |$)', problem, re.DOTALL):
        return f'found duplicate key "{as_key(repeated[1])}"'
    return _QUOTED.sub(lambda found: found[1] or "(not shown; a value that starts with a sign needs quotes)", problem)


def _expanded_size(node: Any, sizes: dict[int, int]) -> int:
    """How many values it has once each alias is written out. One that holds itself has too many."""
    if isinstance(node.value, str):
        return 1
    if id(node) not in sizes:
        sizes[id(node)] = MAX_VALUES
        children = (child for item in node.value for child in (item if isinstance(item, tuple) else (item,)))
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]
