"""What the catalog alone says about an operation that has no recipe."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Access, Member, Operation, Shapes
from cloud_pilot.undo.knowledge import Create, conventions
from cloud_pilot.undo.probe import WHOLE, Probe
from cloud_pilot.undo.reversal import Read, Reversal
from cloud_pilot.undo.values import essence


def derived_create(catalog: Catalog, operation: Operation) -> Create | None:
    """The matching delete, if it is certain to remove only what the create made.

    The create takes an idempotency token, which shows that a token and not a name decides whether it returns an
    older resource. It answers with an id named for the resource, which it does not take. The delete requires that
    id, and besides only ids that the create required too.
    """
    rules, shapes = conventions(catalog.provider), catalog.shapes(operation.service)
    noun = operation.name.removeprefix(rules.create)
    if noun == operation.name or re.search(rules.never_derived, f"{operation.service}:{operation.name}"):
        return None
    takes = _members(shapes, operation.input)
    if not any(re.search(rules.token, name) and not member.required for name, member in takes.items()):
        return None
    delete = _named(catalog, operation.service, rules.delete + noun)
    if not delete or delete.deprecated or re.search(rules.may_return_existing, operation.description):
        return None
    needs = _required(shapes, delete)
    own_names = {"id", f"{noun}id".lower()}
    own = [name for name in needs if name.lower() in own_names]
    parents = [name for name in needs if name not in own]
    if len(own) != 1 or any(name.lower() in own_names for name in takes):
        return None
    if not all(name in takes and takes[name].required and re.search("(Id|Arn|Name)$", name) for name in parents):
        return None
    places = [
        f"{path}{own[0]}"
        for path, members in _records(shapes, operation.output, noun)
        if own[0] in members and shapes(members[own[0]].shape).kind == "string"
    ]
    given = _members(shapes, delete.input)
    if len(places) != 1 or any(shapes(given[name].shape).kind != "string" for name in needs):
        return None
    twin, arguments = _reader(catalog, operation.service, noun), ", ".join(needs)
    checkable = twin and _required(shapes, twin) == needs
    return Create(
        ids=f"{{{own[0]}: response.{places[0]}}}",
        undo=[f"{delete.name}({arguments})"],
        exists=f"{twin.name}({arguments}) -> `true`" if twin and checkable else "",
    )


@dataclass(frozen=True)
class Watching:
    """Reads what an update could overwrite, so that a stale preview is noticed. It undoes nothing."""

    catalog: Catalog
    update: Operation
    reader: Operation
    keys: tuple[str, ...]
    """The parameters that the read shares with the update."""
    view: str
    reverse_action = None

    def before(self, params: Mapping[str, Any], read: Read) -> dict[str, Any]:
        asked = {name: params[name] for name in self.keys if name in params}
        probe = Probe(self.reader.service, self.reader.name, asked, self.view)
        found = probe.look(self.catalog, read).get(WHOLE)
        return {"state": essence(self._settable(found, self.update.input))}

    def after(self, params: Mapping[str, Any], before: Any, response: Mapping[str, Any], read: Read) -> list[Reversal]:
        return []

    def _settable(self, value: Any, shape_name: str) -> Any:
        shape = self.catalog.shapes(self.update.service)(shape_name)
        if shape.kind == "object" and isinstance(value, dict):
            steady = _steady(self.catalog, self.update.service, shape.members)
            return {name: self._settable(value.get(name), member.shape) for name, member in steady.items()}
        if shape.kind == "list" and isinstance(value, list):
            return [self._settable(item, shape.item) for item in value]
        return value


def derived_watch(catalog: Catalog, operation: Operation) -> Watching | None:
    """The read of the same name, if the update's own parameters name its target and it shows a field to be set."""
    shapes = catalog.shapes(operation.service)
    verb = next((verb for verb in conventions(catalog.provider).updates if operation.name.startswith(verb)), None)
    if not verb or not (reader := _reader(catalog, operation.service, operation.name.removeprefix(verb))):
        return None
    takes, asks = _members(shapes, operation.input), _members(shapes, reader.input)
    keys = tuple(
        n for n in asks if n in takes and shapes(asks[n].shape).kind == shapes(takes[n].shape).kind == "string"
    )
    if not all(name in keys and takes[name].required for name in _required(shapes, reader)):
        return None
    settable = _steady(catalog, operation.service, takes).keys() - set(keys)
    shown = {
        name: f"{path}{name}"
        for path, members in reversed(_records(shapes, reader.output))
        for name in sorted(settable & members.keys())
        if not members[name].secret
    }
    view = "{" + ", ".join(f"{name}: {place}" for name, place in shown.items()) + "}"
    return Watching(catalog, operation, reader, keys, view) if shown else None


def _steady(catalog: Catalog, service: str, members: Mapping[str, Member]) -> dict[str, Member]:
    volatile, shapes = conventions(catalog.provider).volatile, catalog.shapes(service)
    return {
        name: member
        for name, member in members.items()
        if not (member.secret or re.search(volatile, name) or shapes(member.shape).kind in ("timestamp", "binary"))
    }


def _records(shapes: Shapes, output: str, noun: str = "") -> list[tuple[str, Mapping[str, Member]]]:
    """An answer's own fields, and those of the one object in it, which has to be named for `noun` if that is given."""
    members = _members(shapes, output)
    inner = [name for name, member in members.items() if shapes(member.shape).kind == "object"]
    inner = [name for name in inner if not noun or name.lower() == noun.lower()]
    return [("", members), *((f"{name}.", shapes(members[name].shape).members) for name in inner if len(inner) == 1)]


def _reader(catalog: Catalog, service: str, noun: str) -> Operation | None:
    found = (_named(catalog, service, verb + noun) for verb in conventions(catalog.provider).reads)
    return next((each for each in found if each and each.access is Access.READ and not each.paging), None)


def _named(catalog: Catalog, service: str, name: str) -> Operation | None:
    known = any(entry.service == service and entry.name == name for entry in catalog.entries_named(name))
    return catalog.operation(service, name) if known else None


def _members(shapes: Shapes, name: str) -> Mapping[str, Member]:
    return shapes(name).members if name else {}


def _required(shapes: Shapes, operation: Operation) -> list[str]:
    return sorted(name for name, member in _members(shapes, operation.input).items() if member.required)
