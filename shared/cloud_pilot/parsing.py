"""Parses config, tool arguments and a script's requests into frozen dataclasses, with pydantic.

The types are plain dataclasses so that a command with nothing to parse does not pay for importing pydantic.
"""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from cloud_pilot.errors import InputError
from cloud_pilot.spelling import as_key, did_you_mean, fold, quoted

T = TypeVar("T")

MAX_DEPTH = 128
_SHOWN = 400
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(cls: type[T], data: Any) -> T:
    """Keys and choices match in any letter case, null means "not given", and JSON in a string is read as JSON.

    An error names the key, and never repeats a value that could be a secret.
    """
    from pydantic import ValidationError

    tidied = _tidy(cls, data, "")
    for name, value in tidied.items():
        _check_plain(value, camel(name), MAX_DEPTH)
    try:
        parsed: T = _validator(cls)(tidied)  # type: ignore[arg-type]
    except ValidationError as error:
        problem = error.errors(include_input=False, include_url=False)[0]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{camel(part)}" for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ").replace("tuple", "list").replace("dictionary", "object")
        text = f"{_brief(where.lstrip('.'))}: {_brief(message)}{'.' * (message[-1] != '?')}"
        raise InputError(text.removeprefix(": ")) from None
    return parsed


def from_json(text: str) -> Any:
    """Raises a `ValueError` that says, in a caller's terms, what is wrong."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError:
        raise ValueError("a number has too many digits") from None


def without_repeats(pairs: Iterable[tuple[str, T]], twice: Callable[[str], Exception]) -> dict[str, T]:
    """Readers differ on which value of a repeated key counts, so it raises what `twice` makes of that key."""
    found: dict[str, T] = {}
    for key, value in pairs:
        if key in found:
            raise twice(key)
        found[key] = value
    return found


def _brief(text: str) -> str:
    """Without the middle of a value that makes it long, so that the remedy at its end is kept."""
    return text if len(text) <= 2 * _SHOWN else f"{text[:_SHOWN]}...{text[-_SHOWN:]}"


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.upper() if word == "mb" else word.title() for word in rest)


@cache
def _validator(cls: type) -> Callable[[Any], Any]:
    from pydantic import ConfigDict, TypeAdapter

    # An adapter takes a config only for a type that could not carry its own; the dataclasses inherit it.
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=False)
    optional: Any = cls | None
    return TypeAdapter(optional, config=config).validate_python


@cache
def _fields(cls: type) -> dict[str, tuple[str, Any, bool]]:
    """Each accepted spelling of a key: its field's name, its type less `None`, and whether spaces divide its items."""
    hints = get_type_hints(cls)
    found = {}
    for field in dataclasses.fields(cls):
        hint = hints[field.name]
        if type(None) in get_args(hint):
            hint = get_args(hint)[0]
        for spelling in (field.name, *field.metadata.get("also", ())):
            found[fold(spelling)] = (field.name, hint, "words" in field.metadata)
    return found


def _tidy(hint: Any, value: Any, where: str) -> Any:
    if hint is str:
        return value
    origin = get_origin(hint)
    if origin is Literal and isinstance(value, str):
        return next((choice for choice in get_args(hint) if fold(str(choice)) == fold(value)), value)
    if isinstance(value, str) and origin in (dict, tuple):
        value = _from_text(value, origin, where)
    if origin is tuple and isinstance(value, list):
        return [_tidy(get_args(hint)[0], item, f"{where}[{index}]") for index, item in enumerate(value)]
    if origin is dict and isinstance(value, dict) and dataclasses.is_dataclass(kind := get_args(hint)[1]):
        return {
            key: _tidy(kind, {} if item is None else item, f"{where}.{as_key(str(key))}") for key, item in value.items()
        }
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return _tidy_object(hint, value, where)
    return value


def _from_text(text: str, origin: Any, where: str) -> Any:
    if origin is tuple and not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return from_json(text.strip() or "{}")
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}.") from None


def _check_plain(value: Any, where: str, levels: int) -> None:
    """Refuses what Python can hold, but a store, a log or a reply cannot."""
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise InputError(f"{where} holds half of a character (a lone surrogate). Give whole Unicode characters.")
    elif isinstance(value, dict | list):
        if not levels:
            raise InputError(f"{where} is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_plain(item, where, levels - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{where} holds NaN or an infinite number. Give a finite number.")


def _tidy_object(cls: type, value: Any, where: str) -> dict[str, Any]:
    fields, prefix = _fields(cls), f"{where}." if where else ""
    if not isinstance(value, dict):
        raise InputError(f"{where or 'The input'} must be an object with keys such as {', '.join(_keys(cls)[:4])}.")
    tidied: dict[str, Any] = {}
    for key, item in value.items():
        if (known := fields.get(fold(str(key)))) is None:
            hint = did_you_mean(str(key), _keys(cls)) or f" The keys are {', '.join(_keys(cls))}."
            raise InputError(f"Unknown key {quoted(prefix + as_key(str(key)))}.{hint}")
        name, kind, is_words = known
        if is_words and isinstance(item, str):
            item = item.replace(",", " ").split()
        if name in tidied:
            raise InputError(f"{prefix}{camel(name)} is given twice. Keep one.")
        # Some clients fill in every argument, with an empty string for those that they do not mean.
        if item is not None and (item != "" or kind is str):
            tidied[name] = _tidy(kind, item, prefix + camel(name))
    return tidied


def _keys(cls: type) -> list[str]:
    return [camel(field.name) for field in dataclasses.fields(cls)]
