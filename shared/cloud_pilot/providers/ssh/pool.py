"""Lends connections to operations. A read is tried again on a new connection; a change is never resent."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import asyncssh

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, OutcomeUnknownError, PilotError
from cloud_pilot.providers.ssh import loop
from cloud_pilot.providers.ssh.link import LOST, Link, connect
from cloud_pilot.providers.ssh.target import Target

T = TypeVar("T")

TRUSTED_SECONDS = 5
"""A connection that has been quiet for longer must answer a probe first: firewalls forget them without a word."""
SECONDS_TO_ANSWER = 2
"""Work that can answer in part stops when less than this is left."""
_IDLE_SECONDS = 300
_CLEAN_UP_SECONDS = 2

# Touched only on the event loop.
_links: dict[tuple[object, ...], asyncio.Task[Link]] = {}


@dataclass
class Session:
    """One operation's use of a connection."""

    target: Target
    deadline: Deadline
    link: Link

    @property
    def sftp(self) -> asyncssh.SFTPClient:
        return self.link.sftp


class Change:
    """Knows whether anything that alters the host has left."""

    def __init__(self, how_to_check: str) -> None:
        self.how_to_check = how_to_check
        self.sent = False

    def begin(self, deadline: Deadline) -> None:
        deadline.check()
        self.sent = True


def perform(
    target: Target,
    deadline: Deadline,
    work: Callable[[Session], Coroutine[Any, Any, T]],
    change: Change | None = None,
    *,
    reuse: bool = True,
) -> T:
    def sent() -> bool:
        return change is not None and change.sent

    async def attempt() -> T:
        link = await (_borrow(target, probe=change is not None) if reuse else connect(target))
        link.retired |= not reuse
        return await _lend(link, work(Session(target, deadline, link)))

    async def attempts() -> T:
        try:
            return await attempt()
        except LOST:
            if sent():
                raise
        return await attempt()

    try:
        return loop.run(attempts, deadline, sent)
    except LOST:
        failure: PilotError = CloudError(
            f"The connection to {target.alias} broke. Try again, or test the connection.", code="connection_lost"
        )
        cause = "the connection broke"
    except PilotError as error:
        if error.code != "timeout":
            raise
        failure, cause = error, "the time limit passed"
    if change and change.sent:
        raise OutcomeUnknownError(
            f"The change was sent to {target.alias}, and {cause} before it was confirmed. "
            f"It may have taken effect, and was not sent again. {change.how_to_check}"
        )
    raise failure


async def _borrow(target: Target, *, probe: bool) -> Link:
    # Each credential that is entered has a new id.
    key = (target.host.destination, target.host.credential)
    while True:
        opening = _links.get(key)
        if opening is None:
            opening = _links[key] = loop.start(_open(key, target))
        if not opening.done():
            # Callers that arrive together share one login, and one refusal of it.
            return await asyncio.shield(opening)
        link = opening.result()
        trusted = not probe and 0 <= time.time() - link.last_heard < TRUSTED_SECONDS
        usable = not link.retired and (trusted or await link.answers())
        if usable and not link.retired:
            return link
        _retire(link)
        _forget(key, opening)


async def _open(key: tuple[object, ...], target: Target) -> Link:
    opening = asyncio.current_task()
    try:
        link = await connect(target)
    except BaseException:
        _forget(key, opening)
        raise

    async def forget_when_closed() -> None:
        await link.connection.wait_closed()
        link.retired = True
        _forget(key, opening)

    loop.start(forget_when_closed())
    _put_back(link)
    return link


async def _lend(link: Link, work: Coroutine[Any, Any, T]) -> T:
    link.users += 1
    task = loop.start(work)
    try:
        return await asyncio.shield(task)
    except LOST:
        link.retired = True
        raise
    except asyncio.CancelledError:
        # The host may be stuck, so later calls get a new connection. The work gets a moment to remove what it made.
        link.retired = True
        task.cancel()
        await asyncio.wait([task], timeout=_CLEAN_UP_SECONDS)
        raise
    finally:
        link.users -= 1
        link.last_heard = time.time()
        _put_back(link)


def _put_back(link: Link) -> None:
    if link.expiry:
        link.expiry.cancel()
    if link.retired:
        _retire(link)
    else:
        link.expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, _retire, link)


def _retire(link: Link) -> None:
    """It stays open until its last user is done: another thread's write may be on it."""
    link.retired = True
    if not link.users:
        link.connection.abort()


def _forget(key: tuple[object, ...], opening: object) -> None:
    if _links.get(key) is opening:
        del _links[key]
