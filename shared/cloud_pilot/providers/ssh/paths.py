"""Holds a path inside its roots, as the host resolves it. A refusal says nothing of what lies outside them."""

import asyncio
import stat
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

import asyncssh

from cloud_pilot.errors import CloudError, InputError, NotFoundError, RefusedError
from cloud_pilot.providers.ssh.pool import Session
from cloud_pilot.providers.ssh.target import Target

_MAX_PATH_BYTES = 4096
_MAX_DEPTH = 64
MAX_NAME_BYTES = 255
BLOCK_BYTES = 1 << 20
_ANSWERED_NO = (asyncssh.SFTPNoSuchFile, asyncssh.SFTPPermissionDenied, asyncssh.SFTPFailure)


@dataclass(frozen=True)
class Roots:
    paths: tuple[str, ...]
    name: str


@dataclass(frozen=True)
class Found:
    path: str
    """With every link resolved."""
    attrs: asyncssh.SFTPAttrs | None
    """None if its folder exists and it does not."""

    @property
    def mode(self) -> int:
        return (self.attrs and self.attrs.permissions) or 0


def log_roots(target: Target) -> Roots:
    return Roots(target.host.log_roots, "log roots")


def allowed_paths(target: Target) -> Roots:
    return Roots(target.host.allowed_paths, "allowed paths")


def parse(path: str) -> PurePosixPath:
    raw = path.encode(errors="replace")
    if len(raw) >= _MAX_PATH_BYTES or raw.count(b"/") > _MAX_DEPTH or max(map(len, raw.split(b"/"))) > MAX_NAME_BYTES:
        raise InputError(
            f"A path must be under {_MAX_PATH_BYTES} bytes, in at most {_MAX_DEPTH} parts of {MAX_NAME_BYTES} bytes."
        )
    if not path.startswith("/") or ".." in path.split("/") or not is_plain(path):
        raise InputError(f"{path!r} must be a path that starts with /, with no `..` and no control characters.")
    return PurePosixPath("/", path.lstrip("/"))


def is_plain(path: str) -> bool:
    """Whether a person who approves it sees all of it."""
    return all(character.isprintable() or character in "\u00a0\u202f\u3000" for character in path)


async def find(session: Session, path: PurePosixPath, roots: Roots) -> Found:
    """The path must be inside a root both as it is written and as it resolves. A root may itself be a link."""
    named = [parse(root) for root in roots.paths]
    # The other roots are asked about only if these do not settle it: one of them may be on a mount that hangs.
    near = [root for root in named if path.is_relative_to(root)]
    resolved, *found_roots = await asyncio.gather(*(_resolve(session, each) for each in [path, *near]))
    real = [root for root in found_roots if root]
    if not (resolved and _inside(resolved, real)):
        others = await asyncio.gather(*(_resolve(session, root) for root in named if root not in near))
        real += [root for root in others if root]
    outside = RefusedError(
        f"{path} is not inside the {roots.name} of {session.target.alias} ({', '.join(roots.paths) or 'none'}), "
        "or a link leads out of them. Use a path inside them, or ask the operator to add this one.",
        code="path_not_allowed",
    )
    if not _inside(path, named + real):
        raise outside
    if resolved is None:
        # Why it does not resolve may be told only if no link inside the roots has a part in it.
        step, folder = await _first_failing(session, path)
        with explained(session, str(path)):
            if _inside(step, named + real) and step not in named:
                if not folder or not _inside(folder, real):
                    raise outside
                if stat.S_ISLNK((await session.sftp.lstat(str(folder / step.name))).permissions or 0):
                    raise outside
            await session.sftp.lstat(str(path))
        raise outside
    if not _inside(resolved, real) or not is_plain(str(resolved)):
        raise outside
    with explained(session, str(path)):
        try:
            return Found(str(resolved), await session.sftp.lstat(str(resolved)))
        except asyncssh.SFTPNoSuchFile:
            return Found(str(resolved), None)


@asynccontextmanager
async def opened(session: Session, found: Found) -> AsyncIterator[tuple[asyncssh.SFTPClientFile, int]]:
    """A regular file and its size. Opening a FIFO would hang the connection, and a device may never end."""
    with explained(session, found.path):
        if found.attrs is None:
            raise asyncssh.SFTPNoSuchFile("")
        _require_regular(found)
        async with session.sftp.open(found.path, "rb", max_requests=16) as file:
            attrs, _ = await asyncio.gather(file.stat(), confirm(session, found.path))
            _require_regular(Found(found.path, attrs))
            yield file, attrs.size or 0


async def confirm(session: Session, path: str) -> None:
    """SFTP cannot open without following links, so a path is resolved again once it is open."""
    if await _resolve(session, PurePosixPath(path)) != PurePosixPath(path):
        raise RefusedError(f"{path} was replaced by a link while it was in use. Try again.", code="path_not_allowed")


async def read_at(file: asyncssh.SFTPClientFile, offset: int, size: int) -> bytes:
    data: bytes = await file.read(size, offset)
    return data[:size]


async def read_all(file: asyncssh.SFTPClientFile, size: int, limit: int) -> bytes:
    """Up to `limit` bytes and one more. The size is only a hint: files grow, and those in /proc claim to be empty."""
    data = bytearray()
    while len(data) <= limit:
        wanted = min(max(size + 1 - len(data), 1 << 15), limit + 1 - len(data))
        data += (block := await read_at(file, len(data), wanted))
        if not block or len(data) == size:
            break
    return bytes(data)


@contextmanager
def explained(session: Session, path: str, verb: str = "read") -> Iterator[None]:
    alias, user = session.target.alias, session.target.user
    try:
        yield
    except asyncssh.SFTPNoSuchFile:
        raise NotFoundError(f"{path}, or a folder above it, does not exist on {alias}. Check the path.") from None
    except asyncssh.SFTPPermissionDenied:
        raise CloudError(
            f"{user} may not {verb} {path} on {alias}. Ask the operator to grant that on the host.",
            code="permission_denied",
        ) from None
    except asyncssh.SFTPOpUnsupported:
        raise CloudError(f"The SFTP server of {alias} cannot {verb} {path} safely. It takes OpenSSH's.") from None
    except asyncssh.SFTPFailure:
        raise CloudError(
            f"{alias} could not {verb} {path}, and SFTP gives no reason. Check the name, and whether the disk is "
            "full or read-only."
        ) from None


async def _first_failing(session: Session, path: PurePosixPath) -> tuple[PurePosixPath, PurePosixPath | None]:
    """The shortest part of a path that does not resolve, and where its folder is."""
    while not (folder := await _resolve(session, path.parent)) and path != path.parent:
        path = path.parent
    return path, folder


def _require_regular(found: Found) -> None:
    if not stat.S_ISREG(found.mode):
        kind = "a folder" if stat.S_ISDIR(found.mode) else "a pipe, socket, device or broken link"
        raise InputError(f"{found.path} is {kind}. Name a regular file.", code="not_a_file")


def _inside(path: PurePosixPath, roots: list[PurePosixPath]) -> bool:
    return any(path.is_relative_to(root) for root in roots)


async def _resolve(session: Session, path: PurePosixPath) -> PurePosixPath | None:
    try:
        resolved = PurePosixPath(await session.sftp.realpath(str(path)))
    except (*_ANSWERED_NO, asyncssh.SFTPBadMessage):
        # The last is how OpenSSH says that a link leads to a name that is too long.
        return None
    return resolved if resolved.is_absolute() and ".." not in resolved.parts else None
