"""Turns HCP Terraform's documents into resources that hold only what hcp_fields.toml lists, with their text masked."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from cloud_pilot.config.hcp import SEGMENT
from cloud_pilot.data_files import toml_beside
from cloud_pilot.gate.masking import MASK, mask_text

# The path of a link to a log, plan or state is all that it takes to download it. People paste such links in comments.
_SIGNED_PATH = re.compile(r"(?<=/v1/object/)[\w.~%=+/-]++")
# An API token says what it is, whoever's it is.
_ANY_TOKEN = re.compile(r"(?<![A-Za-z\d])[A-Za-z\d]++\.atlasv1\.[\w=-]++")
_STATE_TIME = re.compile(r"([a-z]+(?:-[a-z]+){0,8})-at")

Key = tuple[str, str]
"""A resource's type and id."""


@dataclass(frozen=True)
class Resource:
    type: str
    id: str
    fields: Mapping[str, Any]
    times: Mapping[str, datetime]
    """When it entered each state."""
    relations: Mapping[str, Sequence[Key] | None]
    """None for a relationship of which the document gives only a link."""
    beside: Mapping[Key, "Resource"]
    """Those that came in the same document."""

    def key_of(self, relation: str) -> Key | None:
        return next(iter(self.relations.get(relation) or ()), None)

    def included(self, relation: str) -> "Resource | None":
        return self.beside.get(key) if (key := self.key_of(relation)) else None

    def shown(self) -> dict[str, Any]:
        return {"id": self.id, **self.fields}


@cache
def allowlist() -> dict[str, dict[str, Any]]:
    return toml_beside(__file__)


def at(value: Any, path: str) -> Any:
    """The value at a path, or None."""
    return next(_walk(value, path.split(".")), None)


def time_of(text: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(text) if isinstance(text, str) else None
    except ValueError:
        return None
    return time if time and time.tzinfo else None


class Sieve:
    """For one document."""

    def __init__(self, token: str) -> None:
        self._token = token
        self.masked = False

    def resources(self, document: Mapping[str, Any]) -> list[Resource | None]:
        """Those of `data`, with None for one that is malformed or of a type that is not listed."""
        beside: dict[Key, Resource] = {}
        for item in _walk(document, ("included", "*")):
            if resource := self._resource(item, beside):
                beside[resource.type, resource.id] = resource
        data = document["data"]
        return [self._resource(item, beside) for item in (data if isinstance(data, list) else [data])]

    def _resource(self, item: Any, beside: Mapping[Key, Resource]) -> Resource | None:
        if not (key := self._key(item)) or key[0] not in allowlist():
            return None
        fields = self._picked(item, allowlist()[key[0]])
        relations: dict[str, Sequence[Key] | None] = {}
        for name, relation in _as_object(item.get("relationships")).items():
            linked = _as_object(relation).get("data")
            keys = [found for each in (linked if isinstance(linked, list) else [linked]) if (found := self._key(each))]
            relations[name] = keys if "data" in _as_object(relation) else None
        times = fields.pop("times", {})
        return Resource(*key, fields, times, relations, beside)

    def _key(self, item: Any) -> Key | None:
        kind, name = at(item, "type"), at(item, "id")
        is_plain = isinstance(kind, str) and isinstance(name, str) and SEGMENT.fullmatch(name)
        return (kind, name) if is_plain and self._token not in name else None

    def _picked(self, item: Any, rules: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._value(item, rule) for name, rule in rules.items() if name != "each"}

    def _value(self, item: Any, rule: Any) -> Any:
        if isinstance(rule, str):
            values = [self._scalar(each) for each in _walk(item, rule.split("."))]
            return [each for each in values if each is not None] if "*" in rule else next(iter(values), None)
        if "has" in rule:
            return bool(at(item, rule["has"]))
        if "times" in rule:
            entries = _as_object(at(item, rule["times"])).items()
            states = ((_STATE_TIME.fullmatch(name), time_of(text)) for name, text in entries)
            return {state[1].replace("-", "_"): time for state, time in states if state and time}
        if "each" in rule:
            return [self._picked(each, rule) for path in rule["each"] for each in _walk(item, path.split("."))]
        return self._picked(item, rule)

    def _scalar(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else None
        clean = mask_text(_SIGNED_PATH.sub(MASK, _ANY_TOKEN.sub(MASK, value.replace(self._token, MASK))))
        self.masked |= clean != value
        return clean


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _walk(value: Any, path: Sequence[str]) -> Iterator[Any]:
    if not path:
        yield value
    elif path[0] == "*":
        for item in value if isinstance(value, list) else _as_object(value).values():
            yield from _walk(item, path[1:])
    elif path[0] in _as_object(value):
        yield from _walk(value[path[0]], path[1:])
