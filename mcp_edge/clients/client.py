"""The clients that cloud-pilot knows, from clients.toml."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cloud_pilot.data_files import toml_beside
from cloud_pilot.errors import InputError
from cloud_pilot.spelling import fold


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    files: Mapping[str, Sequence[str]]
    sections: Sequence[Sequence[str]]
    local: Mapping[str, Any]
    then: str
    remote: Mapping[str, Any] | None = None
    skills: Mapping[str, str] = field(default_factory=dict)
    reference: str = ""
    optional: str = ""
    expands: str = ""
    bare: bool = False
    """Whether its servers start without the user's PATH and variables."""

    def scope(self, asked: str | None) -> str:
        if asked and asked not in self.files:
            raise InputError(f"For {self.title}, connect writes no {asked} file. Leave out --scope.")
        return asked or next(iter(self.files))

    def file(self, scope: str, project: Path) -> Path:
        places = [_place(each, project) for each in self.files[scope]]
        return next(filter(os.path.lexists, places), places[-1])

    def skills_folder(self, scope: str, project: Path) -> Path | None:
        return _place(self.skills[scope], project) if scope in self.skills else None


def client_named(name: str) -> Client:
    known = toml_beside(__file__, "clients")
    for key, facts in known.items():
        if fold(key) == fold(name.replace(" ", "")):
            return Client(key, **facts)
    raise InputError(f"No client is called {name}. Give one of: {', '.join(known)}.")


def _place(pattern: str, project: Path) -> Path:
    first, _, rest = pattern.partition("/")
    return _folders()[first] / rest if first.startswith("<") else project / pattern


def _folders() -> dict[str, Path]:
    home = Path.home()
    xdg = named if (named := Path(os.environ.get("XDG_CONFIG_HOME", ""))).is_absolute() else home / ".config"
    apps = {"darwin": home / "Library/Application Support"}.get(sys.platform, xdg)
    return {"<home>": home, "<xdg>": xdg, "<apps>": apps}
