"""rules.toml, parsed."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from cloud_pilot.clouds import Provider
from cloud_pilot.data_files import toml_beside


@dataclass(frozen=True)
class Known:
    cloud: Provider | None = None
    settings: Iterable[str] = ()


@dataclass(frozen=True)
class Reason:
    names: Iterable[str]
    reason: str
    everywhere: bool = False


@dataclass(frozen=True)
class Rules:
    meta_arguments: list[str]
    tokens: list[str]
    providers: dict[str, Known]
    data: dict[str, str]
    unrelayed: dict[str, list[str]]
    never: dict[str, str]
    reasons: list[Reason]


@cache
def rules() -> Rules:
    data = toml_beside(__file__)
    listed = data.pop("providers")
    providers = {source: Known(**listed[entry.get("like", source)]) for source, entry in listed.items()}
    reasons = [Reason(**entry) for entry in data.pop("reasons")]
    return Rules(providers=providers, reasons=reasons, **data)


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
