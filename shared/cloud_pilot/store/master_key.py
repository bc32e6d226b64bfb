"""The one secret from which the keys for every purpose are derived."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cloud_pilot.errors import ConfigError, UnavailableError
from cloud_pilot.store.disk import flush, flush_folder

VARIABLE = "CLOUD_PILOT_STORE_KEY"
MIN_LENGTH = 32


def from_environment() -> bytes:
    key = os.environ.get(VARIABLE, "").strip()
    if len(key) < MIN_LENGTH:
        raise ConfigError(
            f"store.type is aws, so {VARIABLE} must hold a secret of at least {MIN_LENGTH} characters. "
            "Make one with `openssl rand -hex 32`, and give every instance the same."
        )
    return os.fsencode(key)


def from_file(path: Path) -> bytes:
    """The random text in a file that only its owner can read. Of processes that race to make it, all get the same."""
    try:
        if not path.exists():
            _create(path)
        key = path.read_bytes().strip()
    except OSError as error:
        raise UnavailableError(
            f"{path} cannot be used: {error.strerror}. Check its disk space and permissions.", code="store_unavailable"
        ) from None
    if len(key) < MIN_LENGTH:
        raise UnavailableError(
            f"{path} is damaged. Restore it from a backup, or remove it and lose what it protects.",
            code="store_unavailable",
        )
    return key


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(handle, "w") as file:
            print(os.urandom(32).hex(), file=file, flush=True)
            flush(handle)
        # A link appears whole and, unlike a rename, never replaces a key that another process already uses.
        with suppress(FileExistsError):
            os.link(draft, path)
        flush_folder(path.parent)
    finally:
        Path(draft).unlink()
