"""Reads the knowledge that specs lack from `data/`. Only a build does this: queries find it compiled into the catalog.

The files at its top serve every cloud, and a cloud may have a folder. docs/search.md describes them all.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cloud_pilot.catalog.search.words import key, name_words, words
from cloud_pilot.data_files import read_toml

_DATA = Path(__file__).parent / "data"
_NOTHING = "(?!)"
_NO_SERVICES: Mapping[str, Any] = {"filler": "", "resource_prefixes": [], "popularity": {}, "names": {}, "parts": {}}


class Resource(NamedTuple):
    """A kind of thing that engineers work with, by what they call it in speech, on a command line and in Terraform."""

    nouns: Sequence[str]
    commands: Sequence[str]
    types: Sequence[str]


class Vocabulary(NamedTuple):
    language: Mapping[str, Any]
    """The arguments of a `Language`."""
    placeholders: Sequence[str]
    synonyms: Sequence[tuple[str, str]]
    """What a person may say, and what it may mean."""
    borrowed: Sequence[tuple[str, str]]
    """Another cloud's name for something, and this cloud's."""
    popularity: Mapping[str, int]
    names: Mapping[str, Sequence[str]]
    parts: Mapping[str, Mapping[str, str]]
    """By service, the name of a product within it and a pattern for the names of that product's operations."""
    tasks: Mapping[tuple[str, str], Sequence[str]]
    """By service and operation, which may go by its short name."""
    lent: Mapping[tuple[str, str], Sequence[str]]
    """Likewise, the task phrases of its equivalents in other clouds."""
    commands: Mapping[str, Sequence[tuple[str, str]]]
    resources: Mapping[tuple[str, str], Resource]
    """By service and `Name.resource`."""
    command_verbs: Mapping[str, str]
    """The command line's verb for an API's."""
    noise: re.Pattern[str]
    """The parts of a name that nobody says."""
    usual: re.Pattern[str]
    """Among variants, the name of the one to prefer."""
    lesser: re.Pattern[str]
    """`service:operation` of what is seldom wanted, though its service is."""


def read_vocabulary(provider: str) -> Vocabulary:
    language, concepts = read_toml(_DATA / "language.toml"), read_toml(_DATA / "concepts.toml")
    services, commands = _NO_SERVICES, {}
    if (folder := _DATA / provider).is_dir():
        services, commands = read_toml(folder / "services.toml"), read_toml(folder / "commands.toml")
    same = [_entries(line) for line in concepts["same"] + services.get("same", [])]
    implied = [*concepts["implies"].items(), *services.get("implies", {}).items()]
    # A box is an instance, and so also a server.
    implied += [(alike, said) for meant, said in implied for line in same if meant in line for alike in line]
    ours = [(name, each) for name, each in concepts["concepts"].items() if provider in each]
    return Vocabulary(
        language={
            "filler": language["filler"].split() + services["filler"].split(),
            "links": language["links"].split(),
            "questions": _entries(language["questions"]),
            "plain_verbs": _entries(language["plain_verbs"]),
            "final_verbs": _entries(language["final_verbs"]),
            "showing": _entries(language["showing"]),
            "verbs": {group: _entries(verbs) for group, verbs in language["verbs"].items()},
            "near": language["near"],
            "scopes": [key(scope.split()) for scope in _entries(services.get("scopes", ""))],
            "resource_prefixes": services["resource_prefixes"],
            "chatter": language["chatter"].split(),
            "negations": language["negations"].split(),
            "also_nouns": language["also_nouns"].split(),
            "compounds": _entries(language["compounds"]),
            "phrasing": language["phrasing"],
        },
        placeholders=language["placeholders"].split(),
        synonyms=[(said, meant) for line in same for said in line for meant in line if said != meant]
        + [(said, meant) for meant, line in implied for said in _entries(line)]
        + [(said, meant) for name, each in ours for said in _entries(name) for meant in _own(each[provider])],
        borrowed=[
            (said, meant)
            for _, each in ours
            for cloud, names in each.items()
            for said in _entries(names.replace("|", ";"))
            for meant in _own(each[provider])
            if cloud != provider
        ],
        popularity={name: int(level) for level, names in services["popularity"].items() for name in names.split()},
        names={service: _entries(names) for service, names in services["names"].items()},
        parts={
            service: {name: pattern for names, pattern in parts.items() for name in _entries(names)}
            for service, parts in services["parts"].items()
        },
        tasks=_tasks(provider),
        lent=_lent(provider),
        commands={form: [_operation(each) for each in targets.split()] for form, targets in commands.items()},
        resources={
            (service, key(name_words(thing))): _resource(_entries(line), services)
            for file in (_DATA / provider).glob("resources.toml")
            for service, things in read_toml(file).items()
            for thing, line in things.items()
        },
        command_verbs=services.get("command_verbs", {}),
        noise=re.compile("|".join(services.get("noise", [_NOTHING]))),
        usual=re.compile("|".join(services.get("usual", [_NOTHING]))),
        lesser=re.compile("|".join(services.get("lesser", [_NOTHING]))),
    )


def _tasks(provider: str) -> dict[tuple[str, str], list[str]]:
    tasks: dict[tuple[str, str], list[str]] = {}
    for file in sorted((_DATA / provider / "tasks").glob("*.toml")):
        for service, operations in read_toml(file).items():
            for operation, phrases in operations.items():
                tasks.setdefault((service, operation), []).extend(_entries(phrases))
    return tasks


def _lent(provider: str) -> dict[tuple[str, str], list[str]]:
    """Without the lender's name for its service, which may be that of another service here."""
    rows = [row for row in read_toml(_DATA / "equivalents.toml")["equivalents"] if provider in row]
    lent: dict[tuple[str, str], list[str]] = {_operation(row[provider]): [] for row in rows}
    for cloud in sorted({cloud for row in rows for cloud in row} - {provider}):
        tasks = _tasks(cloud)
        for row in rows:
            theirs = _operation(row.get(cloud, ""))
            lent[_operation(row[provider])] += (
                " ".join(word for word in words(phrase) if word != theirs[0]) for phrase in tasks.get(theirs, ())
            )
    return lent


def _own(names: str) -> list[str]:
    """What a cloud's own catalog calls a concept. Nicknames follow the `|`."""
    return _entries(names.partition("|")[0])


def _resource(entries: Sequence[str], services: Mapping[str, Any]) -> Resource:
    """`$ vm` is a group of commands and `_subnet` a resource type, each short for what the cloud's all begin with."""
    return Resource(
        nouns=[entry for entry in entries if entry[0] not in "$_"],
        commands=[services["command"] + entry[1:] for entry in entries if entry[0] == "$"],
        types=[services["resource_prefixes"][0] + entry[1:] for entry in entries if entry[0] == "_"],
    )


def _entries(line: str) -> list[str]:
    return [entry.strip() for entry in line.split(";") if entry.strip()]


def _operation(text: str) -> tuple[str, str]:
    service, _, name = text.partition(":")
    return service, name
