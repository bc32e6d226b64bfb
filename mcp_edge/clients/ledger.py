"""What connect wrote, so that it changes and removes nothing else.

It is kept in cloud-pilot's home, where a project's files cannot add to it, and holds only digests.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cloud_pilot.errors import ConfigError
from cloud_pilot.store.formats import too_new
from mcp_edge.clients.files import File

SWITCHES = ("enabled", "disabled", "disabledTools")
"""A client sets these from its menus. The entry is still ours, and keeps them."""


def digest(entry: Any) -> str:
    if isinstance(entry, dict):
        # Goose saves an entry back with its empty fields spelt out.
        entry = {str(key): value for key, value in entry.items() if value and key not in SWITCHES}
    try:
        return hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()
    except (TypeError, ValueError):
        return ""  # YAML that JSON cannot hold, which connect never writes.


class Ledger:
    def __init__(self, home: Path) -> None:
        self._path = home / "connected.json"
        self._files = self._read(File.open(self._path))

    def names(self, path: Path) -> list[str]:
        return list(self._files.get(str(path), ()))

    def wrote(self, path: Path, name: str, entry: Any) -> bool:
        return digest(entry) in self._files.get(str(path), {}).get(name, ())

    def record(self, written: Mapping[Path, Mapping[str, list[Any]]]) -> None:
        """For each name, the entries that count as ours from now on."""
        from filelock import FileLock

        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                files = self._read(file := File.open(self._path))
                for path, entries in written.items():
                    now = files.get(str(path), {}) | {name: list(map(digest, each)) for name, each in entries.items()}
                    files[str(path)] = {name: digests for name, digests in now.items() if digests}
                file.write(json.dumps({"version": 1, "files": files}, indent=1).encode(), mode=0o600)
        except OSError as error:
            raise ConfigError(f"Cannot write {self._path}: {error.strerror}. Check its folder's permissions.") from None

    def _read(self, file: File) -> dict[str, dict[str, list[str]]]:
        try:
            data = json.loads(file.content or '{"version": 1, "files": {}}')
            if data["version"] > 1:
                raise too_new(str(self._path))
            if data["version"] == 1:
                return {path: {name: list(each[name]) for name in each} for path, each in data["files"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise ConfigError(f"{self._path} is damaged. Delete it; connect then takes every entry for yours.")
