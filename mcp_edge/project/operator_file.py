"""The operator's mcp-credentials.json, which says where credentials are and holds none."""

import json
import os
import re
import shlex
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cloud_pilot.errors import ConfigError, InputError
from cloud_pilot.probes import at_home
from cloud_pilot.spelling import did_you_mean, fold
from mcp_edge.project.known import KNOWN, Known
from mcp_edge.project.reading import small_text

NAME = "mcp-credentials.json"


@dataclass(frozen=True)
class Pointers:
    """Each maps from a variable that the server reads."""

    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)


def read_pointers(environ: Mapping[str, str]) -> dict[str, Pointers]:
    path = at_home(environ.get("CLOUD_PILOT_HOME") or "~/.cloud-pilot", environ).absolute() / NAME
    if not os.path.lexists(path):
        return {}
    text, status = small_text(path, follow=True)
    if (mode := stat.S_IMODE(status.st_mode)) & ~0o600:
        raise ConfigError(f"{path} has mode {mode:04o}, looser than 0600. Run: chmod 600 {shlex.quote(str(path))}")
    if status.st_uid not in (os.geteuid(), 0):
        raise ConfigError(f"{path} belongs to another user. Make it your own.")
    try:
        entries = _by_name(json.loads(text.strip() or "{}"), ["version", *KNOWN], "the file")
        if entries.pop("version", 1) != 1:
            raise InputError("only version 1 can be read. Upgrade cloud-pilot.")
        return {name: _pointers(KNOWN[name], entry, path.parent, environ) for name, entry in entries.items()}
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}, line {getattr(error, 'lineno', 1)}: this is not JSON. Correct it.") from None
    except InputError as error:
        raise ConfigError(f"{path}: {error}") from None


def _by_name(data: Any, names: list[str], where: str) -> dict[str, Any]:
    spelt = {fold(name): name for name in names}
    if not isinstance(data, dict):
        raise InputError(f"{where} must be an object with some of the keys {', '.join(names)}.")
    for key in data:
        if fold(key) not in spelt:
            raise InputError(f"{where} takes only the keys {', '.join(names)}.{did_you_mean(key, names)}")
    return {spelt[fold(key)]: value for key, value in data.items()}


def _pointers(known: Known, entry: Any, folder: Path, environ: Mapping[str, str]) -> Pointers:
    pointers = Pointers()
    for key, value in _by_name(entry, list(known.operator), known.id).items():
        if not (isinstance(value, str) and value and value.isprintable()):
            raise InputError(f"{known.id}.{key} must be one line of text.")
        if key.endswith("Env"):
            # A token that was pasted here would be printed as a name.
            if not re.fullmatch(r"(?!A[KS]IA[A-Z0-9]{16}$)[A-Z_][A-Z0-9_]{0,63}|[a-z_]{1,32}", value):
                raise InputError(f"{known.id}.{key} must be the name of a variable, such as WORK_TOKEN, not its value.")
            pointers.variables[known.operator[key]] = value
        elif key.endswith("File"):
            pointers.files[known.operator[key]] = str(folder / at_home(value, environ))
        else:
            pointers.settings[known.operator[key]] = value
    return pointers
