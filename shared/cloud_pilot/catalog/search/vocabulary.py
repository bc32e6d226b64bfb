"""Reads the knowledge that specs lack from `data/`. Only a build does this: queries find it compiled into the catalog.

`language.toml` and `concepts.toml` serve every cloud. A cloud's own folder has `services.toml`, `commands.toml` and
`tasks/`.
"""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_DATA = Path(__file__).parent / "data"


class Vocabulary(NamedTuple):
    language: Mapping[str, Any]
    """The arguments of a `Language`."""
    placeholders: Sequence[str]
    synonyms: Sequence[tuple[str, str]]
    """What a person may say, and what it may mean."""
    popularity: Mapping[str, int]
    names: Mapping[str, Sequence[str]]
    parts: Mapping[str, Mapping[str, str]]
    """By service, the name of a product within it and a pattern for the names of that product's operations."""
    tasks: Mapping[tuple[str, str], Sequence[str]]
    commands: Mapping[str, Sequence[tuple[str, str]]]


def read_vocabulary(provider: str) -> Vocabulary:
    language, concepts = _read(_DATA / "language.toml"), _read(_DATA / "concepts.toml")
    services, commands = _read(_DATA / provider / "services.toml"), _read(_DATA / provider / "commands.toml")
    tasks: dict[tuple[str, str], list[str]] = {}
    for file in sorted((_DATA / provider / "tasks").glob("*.toml")):
        for service, operations in _read(file).items():
            for operation, phrases in operations.items():
                tasks.setdefault((service, operation), []).extend(_entries(phrases))
    same = [_entries(line) for line in concepts["same"]]
    return Vocabulary(
        language={
            "filler": language["filler"].split() + services["filler"].split(),
            "links": language["links"].split(),
            "questions": _entries(language["questions"]),
            "plain_verbs": _entries(language["plain_verbs"]),
            "final_verbs": _entries(language["final_verbs"]),
            "verbs": {group: _entries(verbs) for group, verbs in language["verbs"].items()},
            "near": language["near"],
            "resource_prefixes": services["resource_prefixes"],
        },
        placeholders=language["placeholders"].split(),
        synonyms=[(said, meant) for line in same for said in line for meant in line if said != meant]
        + [(said, meant) for meant, line in concepts["implies"].items() for said in _entries(line)],
        popularity={name: int(level) for level, names in services["popularity"].items() for name in names.split()},
        names={service: _entries(names) for service, names in services["names"].items()},
        parts={
            service: {name: pattern for names, pattern in parts.items() for name in _entries(names)}
            for service, parts in services["parts"].items()
        },
        tasks=tasks,
        commands={form: [_operation(each) for each in targets.split()] for form, targets in commands.items()},
    )


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _entries(line: str) -> list[str]:
    return [entry.strip() for entry in line.split(";") if entry.strip()]


def _operation(text: str) -> tuple[str, str]:
    service, _, name = text.partition(":")
    return service, name
