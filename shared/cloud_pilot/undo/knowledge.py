"""The recipes under `data/`: one file for each service, read when that service is first written to.

Calls are in the form that `calls` describes, and other expressions are JMESPath. They see the write's parameters by
name and its answer as `response`. A table of `condition = "sentence"` gives the sentences whose condition holds.
A file's `uses` lists settings from the provider's templates, each with a value for every `$name`.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from cloud_pilot.data_files import read_toml

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Write:
    """What one operation does to a setting."""

    sets: str = ""
    """The value, or the entries, that it writes; null removes. Left out if only its outcome can tell."""
    left: str = ""
    """What it really left, given `response` and `old`. Where neither this nor `sets` says, the setting is read."""
    when: str = ""
    """The operation touches the setting only if this holds."""
    each: str = ""
    """For a write to several targets, the parameters that single out each."""
    lookup: str = ""
    """A read whose fields are needed to tell what it writes."""
    removes: bool = False
    reverse: str = ""
    """The operation that normally undoes it, where that is not the setting's first step."""
    unless: Mapping[str, str] = field(default_factory=dict)
    """Parameters with which it cannot be undone."""
    partly: Mapping[str, str] = field(default_factory=dict)
    """What the steps do not bring back."""


@dataclass(frozen=True)
class Setting:
    """Something that can be read and put back: one value, or with `entries` a map whose keys change separately.

    Steps see `old` (what was overwritten), `added` (what had no value), `new` (all that was changed) and `had`
    (all that was read, changed or not).
    """

    what: str
    """Names the target to a person. Two writes have the same target if this comes out the same."""
    read: str
    entries: bool = False
    like: str = ""
    """Of what is read or written, keep only what this operation takes."""
    rewritten: bool = False
    """The cloud adds defaults to what is written, so the setting is read once more after a write."""
    remove: Sequence[str] = ()
    restore: Sequence[str] = ()
    revert: Sequence[str] = ()
    """Steps that both remove and restore."""
    fresh: Mapping[str, str] = field(default_factory=dict)
    """Parameters of the steps, by their dotted path, that come from the answer of `read` just before each step."""
    lost: Mapping[str, str] = field(default_factory=dict)
    """When what was there cannot be brought back."""
    writes: Mapping[str, Write] = field(default_factory=dict)


@dataclass(frozen=True)
class Create:
    ids: str
    """What it made. These are in scope for everything that follows the write."""
    undo: Sequence[str]
    existing: str = ""
    """For a create that can return an older resource: reads its id, or a list of the ids that it could return."""
    reused: str = ""
    """The same, needed only if the caller passed an idempotency token."""
    refuses_reuse: bool = False
    """A token that was used before is an error, and so needs no read."""
    exists: str = ""
    """Reads something that is null once the resource is gone."""
    mark: str = ""
    """What `exists` gives for this resource and not for a later namesake."""
    read_mark: bool = False
    """The answer has no such mark, so it is read."""
    leaves: Mapping[str, str] = field(default_factory=dict)
    """The settings that have to stay as they were made."""
    includes: Mapping[str, str] = field(default_factory=dict)
    """The same, where a read may show more fields than the answer did."""
    holds: str = ""
    """The contents that deleting it would destroy."""
    source: str = ""
    """For a backup: reads something that is null once the original is gone."""
    unless: Mapping[str, str] = field(default_factory=dict)
    partly: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contents:
    what: str
    count: str
    fills: Mapping[str, str] = field(default_factory=dict)
    """Operations that add to it, each with a list of `{count, ...}` whose other fields name the target."""


@dataclass(frozen=True)
class Knowledge:
    creates: Mapping[str, Create]
    settings: Mapping[str, Setting]
    contents: Mapping[str, Contents]
    cannot: Mapping[str, str]


@dataclass(frozen=True)
class Conventions:
    """How a provider names things. Text is a regular expression, and the defaults match nothing."""

    absent: str = "(?!)"
    """Error codes that mean that the target does not exist."""
    absent_statuses: Sequence[int] = ()
    not_absent: str = "(?!)"
    """Error codes that look like those, but are about the call or the caller."""
    denials: Sequence[int] = ()
    """Statuses that never mean absence, whatever their code."""
    token: str = "(?!)"
    volatile: str = "(?!)"
    may_return_existing: str = "(?!)"
    never_derived: str = "(?!)"
    create: str = ""
    delete: str = ""
    updates: Sequence[str] = ()
    reads: Sequence[str] = ()
    cannot: Mapping[str, str] = field(default_factory=dict)
    """Why an operation without a recipe cannot be undone, by a pattern of its name."""
    services_overlap: bool = False
    """A write to one service can change what another one shows."""
    names_are_paths: bool = False
    """One resource refers to another by a path, whose segments are the names that other calls take one by one."""
    unless: Mapping[str, str] = field(default_factory=dict)
    """Parameters with which no write is undone from its target in the catalog."""
    identity: str = "`null`"
    """JMESPath for what names a resource, in a list as in its own read."""
    mark: str = "`null`"
    """JMESPath for what tells a resource from a later namesake."""
    locks: str = "(?!)"
    """Fields that an update has to repeat as they are at that moment."""
    masks: Sequence[str] = ()
    """Parameters that list the fields which an update sets."""
    replaced_whole: Sequence[str] = ()
    """Maps that a partial update replaces, where it would merge others."""
    resource_path: str = ""
    """The part of a call's path that is the id of a resource."""
    versions: Sequence[str] = ()
    """Parameters that choose an API version. A write's read and its reverse get them too."""
    overwrites: str = "(?!)"
    """Writes, as `METHOD name`, that replace a resource which exists, even if nothing can restore it."""
    holds_data: str = "(?!)"
    """Deletes, as `service:operation`, that are made only if the catalog can list what their target holds."""
    holds_nothing: str = "(?!)"
    """Deletes that are made whatever their name suggests."""
    contents: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For such a delete, the lists of what its target holds, besides the catalog's."""
    takes_along: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a delete that also removes other resources: `all` lists them, as JMESPath on its target, and `own` counts
    those that the create made, on that call's parameters."""
    kept: Mapping[str, str] = field(default_factory=dict)
    """Deletes that are never made, each with the reason."""
    list_all: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Parameters without which a list leaves some contents out."""


@cache
def conventions(provider: str) -> Conventions:
    return Conventions(**_load(DATA / f"{provider}.toml"))


@cache
def knowledge(provider: str, service: str) -> Knowledge:
    data = _load(DATA / provider / f"{service}.toml")
    data["settings"] = data.get("settings", {}) | dict(_from_templates(provider, data.get("uses", {})))
    return Knowledge(
        creates={name: Create(**fields) for name, fields in data.get("creates", {}).items()},
        settings={name: _setting(**fields) for name, fields in data["settings"].items()},
        contents={name: Contents(**fields) for name, fields in data.get("contents", {}).items()},
        cannot={name: why for names, why in data.get("cannot", {}).items() for name in names.split()},
    )


@cache
def plain_nouns() -> frozenset[str]:
    return frozenset(_load(DATA / "plain.toml")["nouns"].split())


def services(provider: str) -> list[str]:
    return sorted(path.stem for path in (DATA / provider).glob("*.toml"))


def _from_templates(provider: str, uses: Mapping[str, Sequence[Mapping[str, str]]]) -> Iterator[tuple[str, Any]]:
    for name, blanks in uses.items():
        templates = _load(DATA / f"{provider}-templates.toml")
        template = Template(json.dumps(templates[name])).safe_substitute(_escaped(templates.get("text", {})))
        for number, values in enumerate(blanks):
            yield f"{name} {number}", json.loads(Template(template).substitute(_escaped(values)))


def _escaped(values: Mapping[str, str]) -> dict[str, str]:
    return {key: json.dumps(value)[1:-1] for key, value in values.items()}


def _setting(writes: Mapping[str, Any] = {}, deletes: Sequence[str] = (), **fields: Any) -> Setting:
    parsed = {name: Write(each) if isinstance(each, str) else Write(**each) for name, each in writes.items()}
    return Setting(**fields, writes=parsed | dict.fromkeys(deletes, Write("`null`", removes=True)))


def _load(path: Path) -> dict[str, Any]:
    return read_toml(path) if path.is_file() else {}
