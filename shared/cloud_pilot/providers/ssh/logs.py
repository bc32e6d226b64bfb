"""Lists the files under a host's log roots, and reads their last lines."""

import asyncio
import stat
import zlib
from collections import deque
from contextlib import aclosing
from dataclasses import dataclass

import asyncssh

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, InputError, LimitError, PilotError, RefusedError
from cloud_pilot.providers.ssh import lines, paths
from cloud_pilot.providers.ssh.lines import MAX_SEARCH_BYTES, LastLines, Tail, Wanted
from cloud_pilot.providers.ssh.pool import Session, perform
from cloud_pilot.providers.ssh.target import Target

MAX_ENTRIES = 5000
MAX_UNPACKED_BYTES = 512 << 20
_MAX_DEPTH = 3
_MAX_NAME = 255
_FIRST_BLOCK_BYTES = 1 << 16
_SECONDS_TO_ANSWER = 2
_OTHER_PACKINGS = (".xz", ".zst", ".bz2", ".lz4", ".zip", ".journal")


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

    async def walk(session: Session) -> Listing:
        files: dict[str, LogFile] = {}
        warnings: list[str] = []
        waiting = deque((start, 0, False) for start in starts)
        room = MAX_ENTRIES
        while waiting and room >= 0 and (room == MAX_ENTRIES or deadline.remaining() > _SECONDS_TO_ANSWER):
            path, depth, is_link = waiting.popleft()
            try:
                found = await paths.find(session, path, paths.log_roots(target))
                if stat.S_ISREG(found.mode):
                    entries = [(path, found.attrs)]
                elif depth and (is_link or not stat.S_ISDIR(found.mode)):
                    continue
                else:
                    entries = [(path / name, attrs) for name, attrs in await _entries(session, found.path, room + 1)]
                    room -= len(entries)
            except PilotError as error:
                if folder and not depth:
                    raise
                warnings.append(error.message)
                continue
            for entry, attrs in entries:
                assert attrs
                kind = stat.S_IFMT(attrs.permissions or 0)
                if not paths.is_plain(entry.name):
                    warnings.append(f"A name in {path} has control characters or is not UTF-8, and was left out.")
                elif kind == stat.S_IFREG:
                    files[str(entry)] = LogFile(str(entry), attrs.size or 0, attrs.mtime or 0)
                elif kind in (stat.S_IFDIR, stat.S_IFLNK) and depth < _MAX_DEPTH:
                    waiting.append((entry, depth + 1, kind == stat.S_IFLNK))
                elif kind in (stat.S_IFDIR, stat.S_IFLNK):
                    warnings.append(f"What lies deeper than {path} was left out. List that folder to see it.")
        if waiting or room < 0:
            warnings.append(
                f"The listing stopped at {MAX_ENTRIES:,} entries or at the time limit, so newer files may be missing. "
                "List one folder, or fetch a file by its name."
            )
        newest_first = sorted(files.values(), key=lambda file: (-file.modified, file.path))
        return Listing(tuple(newest_first), tuple(dict.fromkeys(warnings)))

    return perform(target, deadline, walk)


def tail_log(target: Target, path: str, wanted: Wanted, deadline: Deadline, *, before: int | None = None) -> Tail:
    """Reads backwards from the end, or from byte `before`, so the file's size costs nothing. A .gz is read whole."""
    parsed = paths.parse(path)
    if before is not None and (before < 0 or parsed.suffix.lower() == ".gz"):
        raise InputError("`before` is the byte offset that an earlier tail of a plain file returned.")
    if parsed.suffix.lower() in _OTHER_PACKINGS:
        raise InputError(f"A {parsed.suffix} file cannot be read. Name a plain or .gz log, or a service.")

    async def tail(session: Session) -> Tail:
        found = await paths.find(session, parsed, paths.log_roots(target))
        async with paths.opened(session, found) as (file, size):
            if parsed.suffix.lower() == ".gz":
                return await _unpacked(file, size, wanted, path)
            if before is not None and before > size:
                raise _rotated(path)
            return await _backwards(file, size if before is None else before, size, wanted, deadline, path)

    return perform(target, deadline, tail)


async def _entries(session: Session, folder: str, most: int) -> list[tuple[str, asyncssh.SFTPAttrs | None]]:
    entries: list[tuple[str, asyncssh.SFTPAttrs | None]] = []
    with paths.explained(session, folder, "list"):
        async with aclosing(session.sftp.scandir(folder)) as names:  # type: ignore[type-var]
            async for each in names:
                name, attrs = str(each.filename), each.attrs
                if name not in (".", "..") and "/" not in name and len(name) <= _MAX_NAME:
                    kept = asyncssh.SFTPAttrs(permissions=attrs.permissions, size=attrs.size, mtime=attrs.mtime)
                    entries.append((name, kept))
                if len(entries) == most:
                    break
    return entries


async def _backwards(
    file: asyncssh.SFTPClientFile, end: int, size: int, wanted: Wanted, deadline: Deadline, path: str
) -> Tail:
    newest: list[str] = []
    warnings: list[str] = []
    characters, step = 0, _FIRST_BLOCK_BYTES
    # Bytes from `read_from` on have been fetched, and the lines from `done_from` on have been looked at.
    read_from = done_from = end
    unfinished = b""
    while read_from and len(newest) < wanted.lines and not warnings:
        late = read_from < end and deadline.remaining() < _SECONDS_TO_ANSWER
        if late or end - read_from >= MAX_SEARCH_BYTES:
            warnings.append(f"The first {done_from:,} bytes were not searched. Pass before={done_from} to go on.")
            break
        step = min(step, read_from, MAX_SEARCH_BYTES - (end - read_from))
        read_from -= step
        if len(data := await paths.read_at(file, read_from, step)) < step:
            raise _rotated(path)
        step = min(step * 4, 2 * paths.BLOCK_BYTES)
        block, unfinished = data + unfinished, b""
        if read_from:
            cut = block.find(b"\n") + 1 or len(block)
            if cut <= lines.LONGEST_LINE_BYTES:
                unfinished, block = block[:cut], block[cut:]
        if block and wanted.may_be_in(block):
            line_end = done_from - block.endswith(b"\n")
            for raw in reversed(block.removesuffix(b"\n").split(b"\n")):
                if (line := wanted.shown(raw)) is not None:
                    if (characters := characters + len(line)) > lines.MAX_CHARACTERS:
                        warnings.append(f"{lines.too_much_text(len(newest))} Pass before={done_from} to go on.")
                        break
                    newest.append(line)
                done_from = line_end - len(raw)
                line_end = done_from - 1
                if len(newest) == wanted.lines:
                    break
        else:
            done_from -= len(block)
    whole = not done_from and end == size
    searched = f"the whole file, {size:,} bytes" if whole else f"bytes {done_from:,} to {end:,} of {size:,}"
    return Tail(tuple(reversed(newest)), searched, tuple(warnings), done_from or None)


async def _unpacked(file: asyncssh.SFTPClientFile, size: int, wanted: Wanted, path: str) -> Tail:
    too_large = LimitError(
        f"A .gz log must be read from its start, and {path} is over {MAX_SEARCH_BYTES >> 20} MiB packed or "
        f"{MAX_UNPACKED_BYTES >> 20} MiB unpacked. A person can unpack it on the host."
    )
    if size > MAX_SEARCH_BYTES:
        raise too_large
    last, unpacked, member = LastLines(wanted), 0, zlib.decompressobj(wbits=31)
    for offset in range(0, size, paths.BLOCK_BYTES):
        packed = await paths.read_at(file, offset, min(paths.BLOCK_BYTES, size - offset))
        while packed:
            if member.eof:
                member = zlib.decompressobj(wbits=31)
            try:
                data = member.decompress(packed, paths.BLOCK_BYTES)
            except zlib.error:
                raise InputError(f"{path} is damaged, or is not gzip. Fetch another file.") from None
            packed = member.unused_data if member.eof else member.unconsumed_tail
            if (unpacked := unpacked + len(data)) > MAX_UNPACKED_BYTES:
                raise too_large
            last.add(data)
            # Other calls, and this one's deadline, share the event loop.
            await asyncio.sleep(0)
    warnings = [] if member.eof or not size else [f"{path} ends early, so its last lines are missing."]
    return last.tail(lambda seen: f"the whole file, {seen:,} lines", *warnings)


def _rotated(path: str) -> CloudError:
    return CloudError(f"{path} has become shorter, as when a log is rotated. Fetch it anew.", code="file_changed")
