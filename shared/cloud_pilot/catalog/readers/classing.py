"""The access class of an operation of a REST API: a read only if every signal allows it.

Each such reader has an `access.toml`, for what names and methods do not tell. Its tables `read`, `secret`, `write` and
`destructive` give operations by service, separated by spaces; `*` is a wildcard, and as a key means every service. A
name without a wildcard wins over all else. Then the strictest pattern wins, but none lowers a destructive name.
"""

import re
from fnmatch import translate
from functools import cache
from pathlib import Path

from cloud_pilot.catalog.model import Access
from cloud_pilot.catalog.verbs import Name
from cloud_pilot.data_files import read_toml

_STRICTEST_FIRST = (Access.SECRET, Access.DESTRUCTIVE, Access.WRITE, Access.READ)


def classify(provider: str, service: str, operation: str, method: str, *, vendor_reads: bool | None = None) -> Access:
    """`vendor_reads` is what the spec itself says, if it says anything."""
    names, patterns = _listed(provider, service)
    if operation in names:
        return names[operation]
    name = Name.parse(operation)
    matched = next((access for access in _STRICTEST_FIRST if patterns[access].match(operation)), None)
    if matched in (Access.SECRET, Access.DESTRUCTIVE):
        return matched
    safe = method in ("GET", "HEAD")
    reads = name.reads(confirmed=safe or bool(vendor_reads)) and vendor_reads is not False and not name.also_changes
    if (safe or method == "POST") and (matched is Access.READ or (reads and not matched)):
        return Access.SECRET if name.yields_secret else Access.READ
    return Access.DESTRUCTIVE if method == "DELETE" else name.as_change


@cache
def listings(provider: str) -> dict[str, dict[str, str]]:
    return read_toml(Path(__file__).with_name(provider) / "access.toml")


@cache
def _listed(provider: str, service: str) -> tuple[dict[str, Access], dict[Access, re.Pattern[str]]]:
    names: dict[str, Access] = {}
    patterns = {}
    for access in reversed(_STRICTEST_FIRST):
        table = listings(provider).get(access, {})
        entries = [*table.get("*", "").split(), *table.get(service, "").split()]
        names |= {entry: access for entry in entries if "*" not in entry}
        patterns[access] = re.compile("|".join(translate(entry) for entry in entries if "*" in entry) or "(?!)")
    return names, patterns
