"""Reads, replaces and removes files inside a host's allowed paths."""

import asyncio
import hashlib
import secrets
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from weakref import WeakValueDictionary

import asyncssh

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, LimitError, RefusedError
from cloud_pilot.providers.ssh import paths
from cloud_pilot.providers.ssh.link import LOST
from cloud_pilot.providers.ssh.pool import Change, Session, perform
from cloud_pilot.providers.ssh.target import Target

MAX_FILE_BYTES = 4 << 20

_turns: WeakValueDictionary[tuple[str, int, PurePosixPath], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class File:
    path: str
    """With every link resolved. A write or a removal takes this path, and refuses one that leads elsewhere."""
    content: bytes | None = field(default=None, repr=False)
    """None if there is no such file."""
    mode: int | None = None
    uid: int | None = None
    gid: int | None = None

    @property
    def sha256(self) -> str | None:
        return None if self.content is None else hashlib.sha256(self.content).hexdigest()


def read_file(target: Target, path: str, deadline: Deadline, *, max_bytes: int = MAX_FILE_BYTES) -> File:
    """The whole of a regular file, or an error."""
    parsed = paths.parse(path)

    async def read(session: Session) -> File:
        return await _read(session, await paths.find(session, parsed, paths.allowed_paths(target)), max_bytes)

    return perform(target, deadline, read)


def look_at(target: Target, path: str, deadline: Deadline, *, max_bytes: int = MAX_FILE_BYTES) -> File:
    """What a write would replace: as `read_file`, but a file that could be created has `content=None`."""
    parsed = paths.parse(path)
    return perform(target, deadline, lambda session: _look(session, parsed, max_bytes))


def write_file(
    target: Target, path: str, content: bytes, deadline: Deadline, *, expected: str | None, mode: int = 0o644
) -> File:
    """All of it or none, and only while the file's SHA-256 is `expected` (None: while there is no such file).

    A file keeps its mode and owner. A new one gets `mode`, less the host's umask.
    """
    parsed = paths.parse(path)
    if len(content) > MAX_FILE_BYTES:
        raise LimitError(f"The content has {len(content):,} bytes, and a file may have {MAX_FILE_BYTES:,} at most.")
    change = Change(
        "Read the file: it has its old content or all of the new. A .cloud-pilot-*.tmp file may be left beside it."
    )

    async def write(session: Session) -> File:
        async with _turn(target, parsed):
            old = await _expect(session, parsed, expected)
            beside = str(PurePosixPath(old.path).with_name(f".cloud-pilot-{secrets.token_hex(8)}.tmp"))
            change.begin(deadline)
            try:
                with paths.explained(session, old.path, "write in the folder of"):
                    attrs = await _stage(session, beside, content, old, mode)
                if await _expect(session, parsed, expected) != old:
                    raise _changed(session, old.path)
                with paths.explained(session, old.path, "replace"):
                    # The plain rename refuses to replace a file, which is what a new file needs.
                    await (session.sftp.rename if expected is None else session.sftp.posix_rename)(beside, old.path)
            except BaseException:
                with suppress(*LOST):
                    await session.sftp.remove(beside)
                raise
        await _sync_folder(session, old.path)
        return _file(old.path, content, attrs)

    return perform(target, deadline, write, change)


def remove_file(target: Target, path: str, deadline: Deadline, *, expected: str) -> None:
    """Only while the file's SHA-256 is `expected`."""
    parsed = paths.parse(path)
    change = Change("Read the file to see whether it is still there.")

    async def remove(session: Session) -> None:
        async with _turn(target, parsed):
            old = await _expect(session, parsed, expected)
            change.begin(deadline)
            with paths.explained(session, old.path, "remove"):
                await session.sftp.remove(old.path)
        await _sync_folder(session, old.path)

    perform(target, deadline, remove, change)


def _turn(target: Target, path: PurePosixPath) -> asyncio.Lock:
    """SFTP has no compare-and-swap, so this process makes one change to a file at a time."""
    return _turns.setdefault((target.host.address, target.host.port, path), asyncio.Lock())


async def _stage(session: Session, beside: str, content: bytes, old: File, mode: int) -> asyncssh.SFTPAttrs:
    private = asyncssh.SFTPAttrs(permissions=mode & 0o777 if old.mode is None else 0o600)
    async with session.sftp.open(beside, "xb", private, max_requests=16) as file:
        await paths.confirm(session, beside)
        await file.write(content)
        if old.mode is not None:
            made = await file.stat()
            if (made.uid, made.gid) != (old.uid, old.gid):
                try:
                    await file.setstat(asyncssh.SFTPAttrs(uid=old.uid, gid=old.gid))
                except asyncssh.SFTPPermissionDenied:
                    raise CloudError(
                        f"{old.path} belongs to {old.uid}:{old.gid}, and {session.target.user} cannot give a new "
                        "version that owner, so it is unchanged. Ask the operator to make this user its owner.",
                        code="permission_denied",
                    ) from None
            # After the owner, since a change of owner clears the set-id bits.
            await file.chmod(old.mode)
        await file.fsync()
        return await file.stat()


async def _sync_folder(session: Session, path: str) -> None:
    """Makes the rename durable where the folder can be opened. The change is made either way."""
    with suppress(*LOST):
        async with session.sftp.open(str(PurePosixPath(path).parent), "rb") as folder:
            await folder.fsync()


async def _expect(session: Session, path: PurePosixPath, expected: str | None) -> File:
    file = await _look(session, path, MAX_FILE_BYTES)
    if (file.path, file.sha256) != (str(path), expected):
        raise _changed(session, file.path)
    return file


def _changed(session: Session, path: str) -> RefusedError:
    return RefusedError(
        f"{path} on {session.target.alias} has changed since this was prepared, and was left as it is. "
        "Read it again, and prepare a new change.",
        code="file_changed",
    )


async def _look(session: Session, path: PurePosixPath, max_bytes: int) -> File:
    found = await paths.find(session, path, paths.allowed_paths(session.target))
    return File(found.path) if found.attrs is None else await _read(session, found, max_bytes)


async def _read(session: Session, found: paths.Found, max_bytes: int) -> File:
    async with paths.opened(session, found) as (file, size):
        if size > max_bytes or len(content := await paths.read_all(file, size, max_bytes)) > max_bytes:
            raise LimitError(
                f"{found.path} has more than {max_bytes:,} bytes, the most that is read or replaced whole. "
                "If it is a log, fetch its last lines."
            )
    assert found.attrs
    return _file(found.path, content, found.attrs)


def _file(path: str, content: bytes, attrs: asyncssh.SFTPAttrs) -> File:
    return File(path, content, stat.S_IMODE(attrs.permissions or 0), attrs.uid, attrs.gid)
