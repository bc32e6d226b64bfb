"""Looks through parameters, in which any value may be a placeholder or of an unexpected type."""

import ipaddress
from collections.abc import Iterator
from typing import Any, TypeGuard

_LARGEST = 1e12
# A shorter prefix than this is more than any one organisation holds.
_WIDEST_OWNED = {4: 8, 6: 16}


def entries(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key with its value, at any depth. The items of a list come under its key with `[]` added."""
    pending = [("", value)]
    while pending:
        name, value = pending.pop()
        yield name, value
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += ((f"{name.removesuffix('[]')}[]", item) for item in reversed(value))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def is_amount(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _LARGEST


def public_range(value: Any) -> str:
    """The range in its standard form if it is all or much of the internet, else nothing."""
    if not isinstance(value, str) or "%" in value:
        return ""
    try:
        network = ipaddress.ip_network(value.strip(), strict=False)
    except ValueError:
        return ""
    local = network.version == 6 and network.network_address.packed[0] >= 0xFC
    return str(network) if network.prefixlen < _WIDEST_OWNED[network.version] and not local else ""
