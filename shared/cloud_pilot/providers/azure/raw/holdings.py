"""Tells whether a read is of a resource that a workspace manages or has just made, by the id in its path."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Any
from urllib.parse import unquote

from cloud_pilot.catalog.model import Shapes
from cloud_pilot.data_files import toml_beside
from cloud_pilot.providers.azure.filling import path_of
from cloud_pilot.providers.contract import Call
from cloud_pilot.providers.raw import Resource
from cloud_pilot.providers.rest.relay_holdings import is_listed


@cache
def _lists() -> dict[str, str]:
    return toml_beside(__file__)


def id_in(call: Call) -> str:
    return unquote(path_of(call.operation, call.params)).lower()


class AzureHoldings:
    def __init__(self, resources: Sequence[Resource], absent: Collection[str]) -> None:
        """`absent` gains each path that Azure has answered with 404."""
        self._absent = absent
        named = ((str(each.attributes.get("id")).lower(), each.attributes.get("name")) for each in resources)
        # A type that only sets something on another resource has that one's id, but no name.
        self._ids = {path for path, name in named if name and path.endswith(f"/{name}".lower())}

    def may_ask(self, call: Call) -> bool:
        path = id_in(call)
        return path in self._ids or any(self._is_below_own(path, each) for each in _lists()["of_own"].split())

    def would_disclose(self, call: Call) -> bool:
        owner, _, action = id_in(call).rpartition("/")
        discloses = call.operation.method == "POST" and any(
            fnmatchcase(action, each) for each in _lists()["disclosing"].split()
        )
        return discloses and owner not in self._ids

    def is_open(self, call: Call, path: Sequence[str] = ()) -> bool:
        if path:
            return False
        return bool(call.operation.binding.get("ofWrite")) or is_listed(call, _lists()["open"]) or self.may_ask(call)

    def owns(self, call: Call, shapes: Shapes, around: Sequence[Mapping[str, Any]]) -> bool:
        """For an item of a list."""
        return any(str(each.get("id")).lower() in self._ids for each in around[:2])

    def learn(self, call: Call, answer: Mapping[str, Any]) -> bool:
        # A PUT also overwrites, so it makes a resource only where there was none.
        if made := call.operation.method == "PUT" and id_in(call) in self._absent:
            self._ids.add(id_in(call))
        return made

    def _is_below_own(self, path: str, pattern: str) -> bool:
        wanted = pattern.split("/")[1:]
        owner, *rest = path.rsplit("/", len(wanted))
        return "/providers/" in owner and owner in self._ids and all(map(fnmatchcase, rest, wanted))
