"""Lists the files under a host's log roots."""

import asyncio
import stat
from collections import deque
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import PurePosixPath

import asyncssh

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError, RefusedError
from cloud_pilot.providers.ssh import paths
from cloud_pilot.providers.ssh.pool import SECONDS_TO_ANSWER, Session, perform
from cloud_pilot.providers.ssh.target import Target

MAX_ENTRIES = 5000
_MAX_DEPTH = 3
_MAX_WARNINGS = 10
_AT_ONCE = 16


@dataclass(frozen=True)
class LogFile:
    path: str
    size: int
    modified: int
    """Seconds since 1970."""


@dataclass(frozen=True)
class Listing:
    files: tuple[LogFile, ...]
    """Newest first."""
    warnings: tuple[str, ...]


def list_log_files(target: Target, deadline: Deadline, folder: str | None = None) -> Listing:
    """The regular files in one folder or in every log root, three folders deep. Links to folders are not entered."""
    if not target.host.log_roots:
        raise RefusedError(f"{target.alias} has no log roots. Ask the operator to add one.", code="path_not_allowed")
    starts = [paths.parse(each) for each in ([folder] if folder else target.host.log_roots)]
    return perform(target, deadline, lambda session: _Walk(session, starts).listing())


class _Walk:
    def __init__(self, session: Session, starts: list[PurePosixPath]) -> None:
        self._session = session
        self._only_one = len(starts) == 1
        self._waiting = deque((start, 0, False) for start in starts)
        self._files: dict[str, LogFile] = {}
        self._warnings: set[str] = set()
        self._room = MAX_ENTRIES

    async def listing(self) -> Listing:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(_AT_ONCE, len(self._waiting)))]
            await asyncio.gather(*(self._visit(*each) for each in batch))
            if self._room < 0 or self._session.deadline.remaining() < SECONDS_TO_ANSWER:
                break
        warnings = sorted(self._warnings)
        if (more := len(warnings) - _MAX_WARNINGS) > 0:
            warnings[_MAX_WARNINGS:] = [f"{more:,} more were left out. List one folder to see why."]
        if self._waiting or self._room < 0:
            limit = f"{MAX_ENTRIES:,} entries" if self._room < 0 else "the time limit"
            warnings.append(
                f"The listing stopped at {limit}, so newer files may be missing. "
                "List one folder, or fetch a file by its name."
            )
        return Listing(tuple(sorted(self._files.values(), key=lambda file: (-file.modified, file.path))), (*warnings,))

    async def _visit(self, path: PurePosixPath, depth: int, is_link: bool) -> None:
        try:
            found = await paths.find(self._session, path, paths.log_roots(self._session.target))
            if found.attrs and stat.S_ISREG(found.mode):
                self._note(path, found.attrs, depth)
            elif not is_link:
                await self._enter(path, found.path, depth)
        except PilotError as error:
            if self._only_one and not depth:
                raise
            self._warnings.add(error.message)

    async def _enter(self, path: PurePosixPath, resolved: str, depth: int) -> None:
        with paths.explained(self._session, str(path), "list"):
            async with aclosing(self._session.sftp.scandir(resolved)) as entries:  # type: ignore[type-var]
                async for entry in entries:
                    if (name := str(entry.filename)) in (".", ".."):
                        continue
                    self._room -= 1
                    if self._room < 0:
                        return
                    if "/" in name or len(name) > paths.MAX_NAME_BYTES or not paths.is_plain(name):
                        self._warnings.add(f"A name in {path} has control characters or is not UTF-8, and is left out.")
                    else:
                        self._note(path / name, entry.attrs, depth)

    def _note(self, path: PurePosixPath, attrs: asyncssh.SFTPAttrs, depth: int) -> None:
        kind = stat.S_IFMT(attrs.permissions or 0)
        if kind == stat.S_IFREG:
            self._files[str(path)] = LogFile(str(path), attrs.size or 0, attrs.mtime or 0)
        elif kind == stat.S_IFDIR and depth == _MAX_DEPTH:
            self._warnings.add(f"{path} is too deep, and is left out. List that folder to see it.")
        elif kind in (stat.S_IFDIR, stat.S_IFLNK):
            self._waiting.append((path, depth + 1, kind == stat.S_IFLNK))
