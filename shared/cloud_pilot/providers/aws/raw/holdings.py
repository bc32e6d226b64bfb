"""Tells whether a read is of a resource that a workspace manages or has just made.

A name alone proves nothing, since a log group can be called like another's function. So a field counts only in the
resource's own service and region, and where it is named for the resource's kind: FunctionName for a function.
"""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any, NamedTuple

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Shapes
from cloud_pilot.data_files import toml_beside
from cloud_pilot.providers.contract import Call
from cloud_pilot.providers.raw import Resource
from cloud_pilot.spelling import fold

_KEY = re.compile(r"(.*?)(id|identifier|name|arn|)s?")
_READS = re.compile(r"(?:Batch)?(?:Get|Describe|List|Export)(\w+?)s?")
_MAKES = re.compile(r"(?:Create|Run|Register(?=\w+Definition)|Put(?=(?:Parameter|Object)$))(\w+?)s?")
_PUBLIC_PARAMETER = re.compile(r"(arn:[\w-]+:ssm:[\w-]*::parameter)?/aws/service/(?!.*\.\.).*")
_STORES_VERSION = ("CreateSecret", "PutSecretValue", "UpdateSecret")
_GET_SECRET = ("secretsmanager", "GetSecretValue")


class _Owned(NamedTuple):
    kind: str
    """Its type or the noun of the operation that made it, folded."""
    service: str
    """As its ARN has it. Without one, `kind` has to name the service."""
    region: str
    fields: Mapping[str, str]

    def is_named(self, key: str, value: Any, noun: str) -> bool:
        """`noun` is what a bare `id`, `name` or `arn` refers to."""
        stem, suffix = _split(key)
        if not ((stem or noun) and self.kind.endswith(stem or noun)):
            return False
        # A name is the author's choice, so it never stands for an id.
        suffixes = ("id", "arn") if suffix in ("id", "arn") else ("id", "arn", "name", "identifier")
        return any(self.fields.get(start + end) == value for start in ("", stem or noun) for end in suffixes)

    def has(self, key: str, value: str, noun: str) -> bool:
        return value in (self.fields.get(fold(key)), self.fields.get(_split(key)[0])) or self.is_named(key, value, noun)


@lru_cache(4096)
def _split(key: str) -> tuple[str, str]:
    found = _KEY.fullmatch(fold(key))
    assert found
    return found[1], found[2]


@cache
def _lists() -> dict[str, str]:
    return toml_beside(__file__, "holdings")


def _is(call: Call, *lists: str) -> bool:
    action = f"{call.operation.service}:{call.operation.name}"
    return any(fnmatchcase(action, pattern) for name in lists for pattern in _lists()[name].split())


def _texts(fields: Mapping[str, Any]) -> dict[str, str]:
    return {fold(key): value for key, value in fields.items() if value and isinstance(value, str)}


class AwsHoldings:
    def __init__(self, resources: Sequence[Resource], catalog: Catalog) -> None:
        self._catalog, self._lock = catalog, threading.Lock()
        self._owned: list[_Owned] = []
        self._versions: set[tuple[str, str]] = set()
        """A secret's ARN and a version of it. Neither the secret nor one version opens another."""
        for resource in (each for each in resources if each.type not in _lists()["imported_unread"].split()):
            fields = _texts(resource.attributes)
            arn = fields.get("arn", "").split(":")
            service, region = arn[2:4] if len(arn) > 5 else ("", fields.get("region", ""))
            self._owned.append(_Owned(fold(resource.type), service, region, fields))
            if resource.type == "aws_secretsmanager_secret_version":
                self._versions.add((fields.get("secretarn") or fields.get("arn", ""), fields.get("versionid", "")))

    def may_ask(self, call: Call) -> bool:
        if (call.operation.service, call.operation.name) == _GET_SECRET:
            with self._lock:
                versions = [version for arn, version in self._versions if call.params["SecretId"] in _names_of(arn)]
            return bool(versions) and call.params.get("VersionId", versions[0]) in versions
        shapes = self._catalog.shapes(call.operation.service)
        return _is(call, "by_answer", "fresh") or (_is(call, "of_own") and self.owns(call, shapes, ()))

    def would_disclose(self, call: Call) -> bool:
        for service, name, key, kind in (entry.split(":") for entry in _lists()["attaching"].split()):
            if (service, name) == (call.operation.service, call.operation.name):
                with self._lock:
                    return not any(
                        o.kind.endswith(kind) and o.fields.get("id") == call.params[key] for o in self._owned
                    )
        return False

    def is_open(self, call: Call, path: Sequence[str] = ()) -> bool:
        if path:
            return f"{call.operation.service}:{call.operation.name}:{'.'.join(path)}" in _lists()["unkept"].split()
        if _is(call, "by_answer"):
            names = call.params.get("Names") or [call.params.get("Name") or call.params.get("Path", "")]
            return all(map(_PUBLIC_PARAMETER.fullmatch, names))
        return _is(call, "open", "names_only", "fresh")

    def owns(self, call: Call, shapes: Shapes, around: Sequence[Mapping[str, Any]]) -> bool:
        operation = call.operation
        if (operation.service, operation.name) == _GET_SECRET:
            return (around[0].get("ARN"), around[0].get("VersionId")) in self._versions
        noun = fold(found[1]) if (found := _READS.fullmatch(operation.name)) else ""
        required = list(_required(call, shapes))
        fields = [pair for each in (call.params, *around) for pair in _texts(each).items() if _split(pair[0])[1]]
        names = (operation.service, *self._catalog.service(operation.service).aliases)
        with self._lock:
            near = [each for each in self._owned if each.region in ("", call.region) and _is_in(each, names)]
        # In a list of names, each has to be some own resource's: `name:1` answers under the name `name`.
        listed = [(key, item) for key, value in required if isinstance(value, list) for item in value]
        if not all(any(each.has(key, item, noun) for each in near) for key, item in listed):
            return False
        single = [(key, value) for key, value in required if isinstance(value, str)]
        return any(
            all(each.has(key, value, noun) for key, value in single)
            and (
                (bool(single and noun) and each.kind.endswith(noun))
                or any(each.is_named(key, value, noun) for key, value in (*single, *fields))
            )
            for each in near
        )

    def learn(self, call: Call, answer: Mapping[str, Any]) -> bool:
        operation = call.operation
        with self._lock:
            if operation.service == "secretsmanager" and operation.name in _STORES_VERSION and "VersionId" in answer:
                self._versions.add((answer.get("ARN", ""), answer["VersionId"]))
            if not (made := _MAKES.fullmatch(operation.name)):
                return False
            inner = [item for value in answer.values() for item in (value if isinstance(value, list) else [value])]
            for item in (answer, *(each for each in inner if isinstance(each, dict))):
                fields = {**_texts(call.params), **_texts(answer), **_texts(item)}
                self._owned.append(_Owned(fold(made[1]), operation.service, call.region, fields))
        return True


def _names_of(arn: str) -> tuple[str, ...]:
    """A secret goes by its ARN, by that without its six random characters, and by its name."""
    return arn, arn[:-7], arn[:-7].partition(":secret:")[2]


def _is_in(owned: _Owned, names: Sequence[str]) -> bool:
    if owned.service:
        return owned.service in names
    return any(owned.kind.startswith("aws" + fold(name.partition("-")[0])) for name in names)


def _required(call: Call, shapes: Shapes) -> Iterator[tuple[str, str | list[str]]]:
    """The parameters that say which resource, and which version of it, is meant."""
    for name, value in call.params.items():
        member = shapes(call.operation.input).members[name]
        text = isinstance(value, str) or (isinstance(value, list) and all(isinstance(each, str) for each in value))
        if text and (member.required or name == "VersionId") and not shapes(member.shape).enum:
            yield name, value
