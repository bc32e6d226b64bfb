"""Which secrets a workspace may read without allowSecrets, from a TOML file of the cloud's.

Calls are lists of `service:Operation` patterns, in one string. A file has:

    open = "..."       answers that are passed on, whoever's resources they describe
    unkept = "..."     fields that are passed on, each as `service:Operation:path.to.field`
    [[own]]            one kind of resource
    reads = "..."      the calls that may give its secrets. Whatever mints credentials is left out.
    names = "..."      JMESPath on such a call's parameters: the name of the resource, or a list of names
    types = "..."      its types in the state
    held = "id"        JMESPath on the attributes in the state: the same name
    made_by = "..."    the writes that make one, and fail if it exists
    made = "..."       JMESPath on such a write's parameters and its `response`: the same name, or a list of them
"""

import threading
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError

from cloud_pilot.catalog.model import Shapes
from cloud_pilot.data_files import read_toml
from cloud_pilot.providers.contract import Call
from cloud_pilot.providers.raw import Resource


class Own(NamedTuple):
    reads: str
    names: str
    types: str
    held: str = "id"
    made_by: str = ""
    made: str = ""


class Table(NamedTuple):
    own: Sequence[Own] = ()
    open: str = ""
    unkept: str = ""


@cache
def table_in(file: Path) -> Table:
    data = read_toml(file)
    return Table([Own(**entry) for entry in data.pop("own", ())], **data)


def is_listed(call: Call, patterns: str, suffix: str = "") -> bool:
    action = f"{call.operation.service}:{call.operation.name}{suffix}"
    return any(fnmatchcase(action, pattern) for pattern in patterns.split())


class RestHoldings:
    """A `Holdings`. A cloud whose resources have one form of name can override `is_own` and `learn`."""

    def __init__(self, file: Path, resources: Sequence[Resource]) -> None:
        self.table, self._lock = table_in(file), threading.Lock()
        self._names = {
            (kind, self.plain(name), self.held_in(each))
            for kind in self.table.own
            for each in resources
            if each.type in kind.types.split()
            for name in _found(kind.held, each.attributes)
        }

    def plain(self, name: str) -> str:
        """The one spelling of a name that has several."""
        return name

    def is_own(self, call: Call) -> bool:
        for kind in self.table.own:
            names = (
                [self.plain(each) for each in _found(kind.names, call.params)] if is_listed(call, kind.reads) else []
            )
            with self._lock:
                if names and all({(kind, name, ""), (kind, name, call.region)} & self._names for name in names):
                    return True
        return False

    def may_ask(self, call: Call) -> bool:
        return self.is_own(call)

    def would_disclose(self, call: Call) -> bool:
        return False

    def is_open(self, call: Call, path: Sequence[str] = ()) -> bool:
        if path:
            return is_listed(call, self.table.unkept, f":{'.'.join(path)}")
        return is_listed(call, self.table.open) or self.is_own(call)

    def owns(self, call: Call, shapes: Shapes, around: Sequence[Mapping[str, Any]]) -> bool:
        return False

    def learn(self, call: Call, answer: Mapping[str, Any]) -> bool:
        made = {
            (kind, self.plain(name), self.made_in(call))
            for kind in self.table.own
            if is_listed(call, kind.made_by)
            for name in _found(kind.made, {**call.params, "response": answer})
        }
        with self._lock:
            self._names |= made
        return bool(made)

    def made_in(self, call: Call) -> str:
        """The region in which a new name holds. Nothing, if it is the same resource's in every region."""
        return call.region

    def held_in(self, resource: Resource) -> str:
        """Likewise for a name in the state."""
        return str(resource.attributes.get("region") or resource.attributes.get("region_id") or "")


def _found(expression: str, data: Mapping[str, Any]) -> list[str]:
    try:
        value = jmespath.search(expression, data)
    except JMESPathError:
        # A function, such as join, met a value that is absent.
        return []
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]
