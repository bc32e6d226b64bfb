"""Reads the last lines of a file under a host's log roots."""

import asyncio
import zlib

import asyncssh

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, InputError, LimitError
from cloud_pilot.providers.ssh import lines, paths
from cloud_pilot.providers.ssh.lines import MAX_SEARCH_BYTES, LastLines, Tail, Wanted
from cloud_pilot.providers.ssh.pool import SECONDS_TO_ANSWER, Session, perform
from cloud_pilot.providers.ssh.target import Target

MAX_UNPACKED_BYTES = 512 << 20
_FIRST_BLOCK_BYTES = 1 << 16
_OTHER_PACKINGS = (".xz", ".zst", ".bz2", ".lz4", ".zip", ".journal")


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


async def _backwards(
    file: asyncssh.SFTPClientFile, end: int, size: int, wanted: Wanted, deadline: Deadline, path: str
) -> Tail:
    newest: list[str] = []
    warnings: set[str] = set()
    characters, step, stopped = 0, _FIRST_BLOCK_BYTES, ""
    # Bytes from `read_from` on have been fetched, and the lines from `done_from` on have been looked at.
    read_from = done_from = end
    unfinished = b""
    while read_from and len(newest) < wanted.lines and not stopped:
        if end - read_from >= MAX_SEARCH_BYTES or (read_from < end and deadline.remaining() < SECONDS_TO_ANSWER):
            # Even a line with no start in sight must not keep the next call from getting further.
            done_from = read_from if done_from == end else done_from
            stopped = f"The first {done_from:,} bytes were not searched."
            break
        step = min(step, read_from, MAX_SEARCH_BYTES - (end - read_from))
        read_from -= step
        # A little more, so that a block's first whole line is masked as it would be in the middle of one.
        lead = min(read_from, lines.ABOVE_BYTES)
        if len(data := await paths.read_at(file, read_from - lead, lead + step)) < lead + step:
            raise _rotated(path)
        above, data = data[:lead], data[lead:]
        step = min(step * 4, paths.BLOCK_BYTES)
        *whole, last = (data + unfinished).split(b"\n")
        # Half a line could end in half a secret, which no mask would know. So only the file's end ends a line.
        if last:
            if end == size:
                whole.append(last)
            else:
                warnings.add(f"Byte {end:,} is inside a line, and that line was left out.")
        start, unfinished = read_from, b""
        if read_from and whole:
            start += len(first := whole.pop(0)) + 1
            above = (above + first).rpartition(b"\n")[2]
            unfinished = first[: lines.LONGEST_LINE_BYTES] + b"\n"
            if len(first) > lines.LONGEST_LINE_BYTES:
                warnings.add(lines.LONG_LINE)
        left = 0
        for place, line in wanted.among(whole, above):
            if (characters := characters + len(line)) > lines.MAX_CHARACTERS:
                left, stopped = place + 1, lines.too_much_text(len(newest))
                break
            newest.append(line)
            if len(newest) == wanted.lines:
                left = place
                break
        if left < len(whole) or not (read_from or whole):
            done_from = start + sum(map(len, whole[:left])) + left
    if stopped:
        warnings.add(f"{stopped} Pass before={done_from} to go on.")
    is_all = not done_from and end == size
    searched = f"the whole file, {size:,} bytes" if is_all else f"bytes {done_from:,} to {end:,} of {size:,}"
    return Tail(tuple(reversed(newest)), searched, tuple(sorted(warnings)), done_from or None)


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
