"""Blobs as files in a folder that only its owner can read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.disk import flush, flush_folder
from cloud_pilot.store.limits import check_blob_key


class FolderBlobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, key: str, data: bytes) -> None:
        with self._at(key) as path:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
            try:
                with os.fdopen(handle, "wb") as file:
                    file.write(data)
                    file.flush()
                    flush(handle)
                Path(draft).replace(path)
                for folder in path.parents[: key.count("/") + 1]:
                    flush_folder(folder)
            finally:
                Path(draft).unlink(missing_ok=True)

    def get(self, key: str, start: int = 0, end: int | None = None) -> bytes | None:
        with self._at(key) as path:
            try:
                with path.open("rb") as file:
                    file.seek(start)
                    return file.read(-1 if end is None else max(0, end - start))
            except FileNotFoundError:
                return None

    def delete(self, key: str) -> None:
        with self._at(key) as path:
            path.unlink(missing_ok=True)

    def keys(self, prefix: str) -> list[str]:
        with self._at(prefix) as folder:
            files = (path for path in folder.rglob("[!.]*") if path.is_file())
            return sorted(path.relative_to(self._folder).as_posix() for path in files)

    @contextmanager
    def _at(self, key: str) -> Iterator[Path]:
        check_blob_key(key)
        try:
            yield self._folder / key
        except OSError as error:
            raise UnavailableError(
                f"The folder {self._folder} cannot be used: {error.strerror}. Check its disk space and permissions.",
                code="store_unavailable",
            ) from None
