"""Which members of an AWS service's shapes hold secret values.

botocore's `sensitive` flag alone decides nothing: it is missing from session tokens, and set on names and addresses.
"""

import re
from functools import cache
from typing import Any

from cloud_pilot.catalog.model import Member, Shape
from cloud_pilot.catalog.readers.aws.listings import listed, signing_name
from cloud_pilot.catalog.secret_names import is_secret_name

_FILE = "secrets.toml"
_VARIABLES = re.compile(r"env|environment|envvars|.*environmentvariables?(overrides?)?", re.IGNORECASE)
_BEARER_URL = re.compile(r".*(signed|upload|embed|streaming|authorized)urls?", re.IGNORECASE)
_ARN_PATTERN = re.compile(r"[(^]*arn:")


def mark_secrets(service: str, model: dict[str, Any], shapes: dict[str, Shape]) -> dict[str, Shape]:
    """The same shapes with their secret members marked, plus private copies of any that are secret in one use only."""
    secret, plain = (listed(_FILE, table, service, signing_name(model)) for table in ("secret", "plain"))
    marked = dict(shapes)
    named = {entry.rpartition(".")[2] for entry in secret}

    def mark(owner: str, name: str, member: Member) -> Member:
        for entry in (f"{owner}.{name}", name):
            if entry in secret or entry in plain:
                return member._replace(secret=entry in secret)
        if _VARIABLES.fullmatch(name):
            return _mark_variables(member, marked)
        return member._replace(secret=_is_suspect(name) and _is_free_text(member.shape, shapes, model))

    for owner, shape in shapes.items():
        if found := {n: mark(owner, n, m) for n, m in shape.members.items() if n in named or _is_suspect(n)}:
            marked[owner] = shape._replace(members={**shape.members, **found})
    return marked


@cache
def _is_suspect(name: str) -> bool:
    return is_secret_name(name) or bool(_BEARER_URL.fullmatch(name) or _VARIABLES.fullmatch(name))


def _is_free_text(name: str, shapes: dict[str, Shape], model: dict[str, Any]) -> bool:
    """An object is not: its own members are judged, so that ids and dates beside a secret stay visible."""
    passed = set()
    while shapes[name].item and name not in passed:
        passed.add(name)
        name = shapes[name].item
    is_arn = _ARN_PATTERN.match(model["shapes"].get(name, {}).get("pattern", ""))
    return shapes[name].kind in ("string", "binary", "any") and not shapes[name].enum and not is_arn


def _mark_variables(member: Member, shapes: dict[str, Shape]) -> Member:
    """Marks the values of environment variables, and leaves their names."""
    holder = shapes[member.shape]
    if holder.kind == "map":
        return member._replace(secret=True)
    pair = shapes[holder.item] if holder.kind == "list" else holder
    values = {n: m._replace(secret=True) for n, m in pair.members.items() if n.lower() in ("value", "variables")}
    if not values:
        return member
    # ECS uses one pair shape for variables and for network details, which must stay readable.
    copy = f"{member.shape}$secret"
    shapes[copy] = pair._replace(members={**pair.members, **values})
    if holder.kind == "list":
        shapes[f"{copy}s"] = holder._replace(item=copy)
        return member._replace(shape=f"{copy}s")
    return member._replace(shape=copy)
