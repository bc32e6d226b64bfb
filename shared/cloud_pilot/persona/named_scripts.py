"""Runs a workflow's script by its name, so that an agent does not have to copy it out."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from cloud_pilot.errors import InputError, NotFoundError
from cloud_pilot.persona.texts import CLOUDS, inputs, script, script_name
from cloud_pilot.spelling import did_you_mean, quoted

_KINDS = {str: "text", int: "a number", float: "a number", bool: "true or false", list: "a list", type(None): "null"}


def source(name: str) -> str:
    return script(_path(name))


def filled_in(name: str, given: Mapping[str, Any]) -> tuple[str, str]:
    """Its cloud, and its code. A misspelt input is refused, since its default may choose far more than was meant."""
    path = _path(name)
    defaults, name = inputs(path), script_name(path)
    for key, value in given.items():
        if key not in defaults:
            hint = did_you_mean(key, defaults) or f" It takes {', '.join(defaults)}."
            raise InputError(f"{name} has no input {quoted(key)}.{hint}")
        if _kind(value) not in (kinds := _kinds(key, defaults[key])):
            raise InputError(f"{key} of {name} must be {' or '.join(kinds)}, not {_kind(value)}.")
    values = {**defaults, **given}
    if blank := [
        key for key, value in defaults.items() if str(value).startswith("<") and values[key].strip() in (value, "")
    ]:
        raise InputError(f"{name} needs {' and '.join(blank)} in params.")
    body = script(path).partition("\n")[2]
    return path.parent.name, f"const input = {json.dumps(values)};\n{body}"


def _kinds(key: str, default: Any) -> tuple[str, ...]:
    """JavaScript would take null for 0 days and "false" for true, and so choose more than was meant."""
    if default is None:
        return ("a list", "null") if key.endswith("Ids") else ("text", "an object", "null")
    return ("text", "a list") if default == "*" else (_kind(default),)


def _kind(value: Any) -> str:
    return _KINDS.get(type(value), "an object")


def _path(name: str) -> Path:
    if path := _paths().get(name := name.strip().lower()):
        return path
    raise NotFoundError(f"There is no {quoted(name)}.{did_you_mean(name, _paths())} Each guide names its scripts.")


@cache
def _paths() -> dict[str, Path]:
    return {script_name(path): path for path in CLOUDS.glob("*/*.js")}
