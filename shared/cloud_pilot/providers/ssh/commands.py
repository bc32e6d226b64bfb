"""Runs one of this package's fixed commands. Only names and numbers that were checked become arguments."""

import asyncio
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import asyncssh

from cloud_pilot.errors import CloudError, InputError, LimitError
from cloud_pilot.providers.ssh.lines import MAX_SEARCH_BYTES, MAX_SEARCH_LINES, LastLines, Tail, Wanted
from cloud_pilot.providers.ssh.pool import Change, Session

MAX_OUTPUT_BYTES = 1 << 20
_MAX_COMPLAINT_BYTES = 2000
_MAX_MINUTES = 10 * 366 * 24 * 60
_NOT_INSTALLED = 127
# No leading dash, which would make an option, and no wildcard, which systemctl would expand.
_NAME = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_.:@-]|\\x[0-9a-f]{2}){0,254}")


@dataclass(frozen=True)
class Ended:
    status: int
    complaint: str
    """The end of its standard error."""


def name(text: str, kind: str) -> str:
    if not _NAME.fullmatch(text):
        raise InputError(f"{text[:100]!r} is not the name of a {kind}. Use letters, digits and _.:@- only.")
    return text


def minutes(number: int) -> int:
    if not 1 <= number <= _MAX_MINUTES:
        raise InputError(f"The number of minutes must be from 1 to {_MAX_MINUTES}.")
    return number


def lines_to_search(wanted: Wanted) -> int:
    return MAX_SEARCH_LINES if wanted.contains else wanted.lines


async def output(session: Session, arguments: list[str], remedy: str, change: Change | None = None) -> str:
    """What the command prints, if it succeeds."""
    data = bytearray()
    ended = await run(session, shlex.join(arguments), data.extend, MAX_OUTPUT_BYTES, change)
    if ended.status:
        raise failure(session, arguments, ended, remedy)
    return data.decode(errors="replace")


async def tail(
    session: Session, arguments: list[str], wanted: Wanted, remedy: str, *, merged: bool = False, capped: bool = True
) -> Tail:
    """The wanted lines of what it prints. `merged` takes its standard error as part of that.

    `capped` says that the arguments ask for `lines_to_search`.
    """
    last, ending = LastLines(wanted), bytearray()

    def take(data: bytes) -> None:
        last.add(data)
        ending[:] = (ending + data)[-_MAX_COMPLAINT_BYTES:]

    ended = await run(session, shlex.join(arguments) + " 2>&1" * merged, take, MAX_SEARCH_BYTES)
    if ended.status:
        complaint = ended.complaint or session.link.said(ending).rpartition("\n")[2]
        raise failure(session, arguments, Ended(ended.status, wanted.mask(complaint, "")), remedy)
    warnings = [wanted.mask(ended.complaint, "")] if ended.complaint else []
    if capped and wanted.contains and last.seen >= MAX_SEARCH_LINES:
        warnings.append(f"Only the last {MAX_SEARCH_LINES:,} entries were searched.")
    return last.tail(lambda seen: f"the last {seen:,} lines", *warnings)


async def run(
    session: Session, command: str, take: Callable[[bytes], None], limit: int, change: Change | None = None
) -> Ended:
    complaint = bytearray()
    received = 0

    async def drain(stream: asyncssh.SSHReader[bytes], into: Callable[[bytes], None]) -> None:
        nonlocal received
        while data := await stream.read(1 << 18):
            if (received := received + len(data)) > limit:
                # Some servers go on sending to a closed channel, so the connection goes too.
                session.link.retired = True
                if change:
                    raise asyncssh.ConnectionLost("too much output")
                raise LimitError(
                    f"{session.target.alias} sent more than {limit >> 20} MiB. Ask for fewer lines or minutes."
                )
            into(data)

    def complain(data: bytes) -> None:
        complaint[:] = (complaint + data)[-_MAX_COMPLAINT_BYTES:]

    async with session.link.commands:
        if change:
            change.begin(session.deadline)
        try:
            process = await session.link.connection.create_process(command, encoding=None, stdin=asyncssh.DEVNULL)
        except asyncssh.ChannelOpenError:
            # asyncssh reports a connection that broke in the same way as a refusal.
            if not await session.link.answers():
                raise
            raise CloudError(
                f"{session.target.alias} refused to run a command. Check MaxSessions in its sshd_config."
            ) from None
        try:
            await asyncio.gather(drain(process.stdout, take), drain(process.stderr, complain))
            await process.wait_closed()
        finally:
            process.close()
    if process.returncode is None or (change and process.returncode < 0):
        raise asyncssh.ConnectionLost("no exit status")
    return Ended(process.returncode, session.link.said(complaint))


def failure(session: Session, arguments: list[str], ended: Ended, remedy: str) -> CloudError:
    if ended.status == _NOT_INSTALLED:
        remedy = f"{arguments[0]} is not installed there, or not on the PATH of {session.target.user}."
    said = f": {ended.complaint.rstrip('.')}" if ended.complaint else ""
    return CloudError(
        f"{arguments[0]} ended with status {ended.status} on {session.target.alias}{said}. {remedy}",
        code="command_failed",
    )
