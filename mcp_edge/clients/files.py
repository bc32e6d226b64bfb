"""The user's files: read within bounds, and replaced whole or not at all."""

import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cloud_pilot.config.load import read_file
from cloud_pilot.errors import ConfigError, RefusedError


@dataclass(frozen=True)
class File:
    path: Path
    """With every link resolved, so that a link in the user's own dotfiles stays a link."""
    content: bytes | None

    @classmethod
    def open(cls, path: Path, within: Path | None = None) -> "File":
        real = Path(os.path.realpath(path))
        if within and (not real.is_relative_to(within) or ".git" in map(str.lower, real.relative_to(within).parts)):
            raise RefusedError(f"A link leads {path} to {real}, outside the project's files. Remove the link.")
        return cls(real, _content(real))

    def check(self) -> None:
        if _content(self.path) != self.content or Path(os.path.realpath(self.path)) != self.path:
            raise ConfigError(f"{self.path} changed meanwhile. Run the command again.", code="conflict")
        if self.content is not None and not os.access(self.path, os.W_OK):
            raise ConfigError(f"{self.path} is read-only. Make it writable, or use --dry-run and copy the change.")

    def write(self, content: bytes, *, mode: int) -> None:
        """`mode` is for a new file."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".cloud-pilot-") as folder:
                draft = Path(folder, "draft")
                with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
                    if self.content is not None:
                        old = self.path.stat()
                        os.fchown(file.fileno(), old.st_uid, old.st_gid)
                        os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path)
        except OSError as error:
            raise ConfigError(f"Cannot write {self.path}: {error.strerror}. Check its folder's permissions.") from None


def _content(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        raise ConfigError(f"{path} is not a regular file. Move it away.")
    return read_file(path)
