"""What is replaced inside a process under test: its clock, and the calls with which it reaches the outside.

Before each such step it asks the world, which may answer, break the step, hold the process or kill it.
"""

import asyncio.base_events
import io
import os
import resource
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import asyncssh
from botocore import exceptions
from botocore.awsrequest import AWSResponse
from botocore.httpsession import URLLib3Session
from urllib3 import HTTPResponse

from cloud_pilot import parts
from cloud_pilot.audit.sinks import FileSink
from cloud_pilot.deadline import Deadline
from cloud_pilot.jobs.queues import ChildProcesses
from cloud_pilot.providers.aws import adapter
from cloud_pilot.providers.ssh import loop
from cloud_pilot.providers.ssh.pool import _links as logins
from cloud_pilot.sandbox import pool
from cloud_pilot.store.aws_service import AwsService
from cloud_pilot.store.folder_blobs import FolderBlobs
from cloud_pilot.store.sqlite_records import SqliteRecords

# These would take their steps at moments that no seed decides. `roles.background` gives the last two their turns.
_NEVER_STARTED = ("heartbeat", "sandbox-watchdog")
_PARKED = ("approvals", "approved-change")
_BROKEN = {
    "timeout": exceptions.ReadTimeoutError,
    "drop": exceptions.ConnectionClosedError,
    "refuse": exceptions.EndpointConnectionError,
}

parked = []
# A limit on file size holds for the whole process, so threads take turns.
_one_on_disk = threading.RLock()

# What is slow to make, and holds nothing of a run, is made once and inherited.
_clients, _libraries, _connect, _library_of = {}, {}, AwsService._connect, parts.library_of
_shared_clients, _shared_pool = cache(adapter.Clients), cache(pool.Pool)


def _client(service):
    key = str([(name, value) for name, value in vars(service).items() if name not in ("_client", "_what")])
    return _clients.get(key) or _clients.setdefault(key, _connect(service))


def _library(settings):
    key = bool(settings.wiring)
    return _libraries.get(key) or _libraries.setdefault(key, _library_of(settings))


def sent_to(answer):
    """In place of botocore's transport. `answer` gives a reply, or the way in which the connection broke."""

    def send(session, request):
        body = request.body.read() if hasattr(request.body, "read") else request.body or b""
        headers = {
            name: value.decode() if isinstance(value, bytes) else value for name, value in request.headers.items()
        }
        reply = answer(request.method, request.url, headers, body.encode() if isinstance(body, str) else bytes(body))
        if isinstance(reply, str):
            raise _BROKEN[reply](endpoint_url=request.url)
        status, headers, body = reply
        return AWSResponse(request.url, status, headers, HTTPResponse(io.BytesIO(body), preload_content=False))

    return send


@contextmanager
def _files_end_at(size):
    """The kernel itself then refuses each write, or cuts it short, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def _on_disk(ask, target, real, describe):
    def step(self, *args, **kwargs):
        fault = ask("disk", target, describe(*args))
        with _one_on_disk:
            if fault is None:
                return real(self, *args, **kwargs)
            is_torn = fault == "torn write" and self._path.exists()
            with _files_end_at(self._path.stat().st_size + len(args[0]) // 2 if is_torn else 0):
                return real(self, *args, **kwargs)

    return step


def _on_host(ask, real, describe, connection_of):
    async def step(self, *args, **kwargs):
        label = describe(*args, **kwargs)
        if ask("host", label, "before"):
            connection_of(self).abort()
            await asyncio.sleep(0)
            return await real(self, *args, **kwargs)
        result = await real(self, *args, **kwargs)
        if ask("host", label, "after"):
            connection_of(self).abort()
            raise asyncssh.ConnectionLost("Connection lost")
        return result

    return step


def wait_for_abandoned_ssh():
    """A login, or work that is cleaning up, outlasts a call that ran out of time. Their steps belong to that call."""

    async def ended():
        cancelled = [task for task in loop._tasks if task.cancelling()]
        await asyncio.gather(*cancelled, *logins.values(), return_exceptions=True)

    if loop._tasks:
        asyncio.run_coroutine_threadsafe(ended(), loop._loop()).result()


def simulated(ask, clock):
    """Patches this process until the returned stack is closed. `clock[0]` is the time, which only steps and sleeps move."""
    start, sftp, ssh = threading.Thread.start, asyncssh.SFTPClient, asyncssh.SSHClientConnection

    def sleep(seconds):
        clock[0] += seconds

    def start_or_park(thread):
        if thread.name in _PARKED:
            parked.append(thread)
        elif thread.name not in _NEVER_STARTED:
            start(thread)

    def on_sftp(name):
        return _on_host(ask, getattr(sftp, name), lambda *_: name, lambda client: client._handler._writer._chan._conn)

    def command(factory, line="", **_):
        return "restart" if "restart" in str(line) else "command"

    replacements = [
        (asyncio.base_events, "time", SimpleNamespace(**vars(time))),
        (time, "time", lambda: clock[0]),
        (time, "monotonic", lambda: clock[0]),
        (time, "sleep", sleep),
        (Deadline, "sleep", lambda self, seconds: sleep(min(seconds, self.remaining())) or self.check()),
        (threading.Thread, "start", start_or_park),
        (URLLib3Session, "send", sent_to(lambda *request: ask("request", *request))),
        (SqliteRecords, "put", _on_disk(ask, "sqlite", SqliteRecords.put, lambda group, key, *_: f"put {key}")),
        (SqliteRecords, "delete", _on_disk(ask, "sqlite", SqliteRecords.delete, lambda group, _: f"delete {group}")),
        (FolderBlobs, "put", _on_disk(ask, "blobs", FolderBlobs.put, lambda *_: "put")),
        (FileSink, "append", _on_disk(ask, "audit file", FileSink.append, lambda line: line[52:150].decode())),
        (os, "fdatasync", lambda handle: ask("synced", os.fstat(handle).st_ino, os.fstat(handle).st_size)),
        (ChildProcesses, "send", lambda self, work: ask("spawn", work.id)),
        (sftp, "posix_rename", on_sftp("posix_rename")),
        (ssh, "create_session", _on_host(ask, ssh.create_session, command, lambda connection: connection)),
        (AwsService, "_connect", _client),
        (parts, "library_of", _library),
        (adapter, "Clients", _shared_clients),
        (pool, "Pool", _shared_pool),
    ]
    stack = ExitStack()
    for replacement in replacements:
        stack.enter_context(patch.object(*replacement))
    return stack
