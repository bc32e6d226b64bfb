"""Which members hold secret values. `x-ms-secret` is missing from most of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from cloud_pilot.catalog.model import Access, Member, Operation, Shape
from cloud_pilot.catalog.readers.secret_members import innermost, is_free_text, with_secrets
from cloud_pilot.data_files import toml_beside

_UNTYPED = "untyped"
_DEPTH = 3


@cache
def _known() -> dict[str, Any]:
    return toml_beside(__file__)


@cache
def _pattern(key: str) -> re.Pattern[str]:
    return re.compile("|".join(_known()[key].split()), re.IGNORECASE)


@cache
def _is(key: str, name: str) -> bool:
    return _pattern(key).fullmatch(name) is not None


def mark_secrets(service: str, operations: Sequence[Operation], shapes: Mapping[str, Shape]) -> dict[str, Shape]:
    own = set(_known()["by_service"].get(service, "").split())
    giving = (each for each in operations if each.access is Access.SECRET or _is("minting", each.name))
    given = {name for each in giving if each.output for name in _within(each.output, shapes, _DEPTH)}

    def verdict(owner: str, name: str, member: Member) -> bool | None:
        if member.location == "path" or _is("plain", name):
            return False
        if member.secret or name in own:
            return True
        if _is("secret", name) or (owner in given and _is("given", name)):
            return is_free_text(member.shape, shapes) or None
        siblings = shapes[owner].members if name == "value" else {}
        if any(_is("beside_value", each) for each in siblings) and is_free_text(member.shape, shapes):
            return True
        return None

    return with_secrets(shapes, verdict)


def untyped_with_secrets(shapes: dict[str, Shape]) -> str:
    """Adds a shape for an answer of unknown type, in which the names of all the secrets are masked at any depth."""
    names = {name for shape in shapes.values() for name, member in shape.members.items() if member.secret}
    members = {name: Member(_UNTYPED, secret=True) for name in sorted(names) if not _is("common", name)}
    shapes[_UNTYPED] = Shape("any", members, item=_UNTYPED)
    # The keys are what a dry run can promise of it.
    shapes["outcome"] = Shape("map", members, item=_UNTYPED, enum=("id", "name"))
    return "outcome"


def _within(name: str, shapes: Mapping[str, Shape], depth: int) -> Iterator[str]:
    yield (name := innermost(name, shapes))
    for field, member in shapes[name].members.items() if depth else ():
        if not _is("aside", field):
            yield from _within(member.shape, shapes, depth - 1)
