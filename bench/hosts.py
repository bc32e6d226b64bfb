"""Hosts over SSH, through MCP, against a real OpenSSH server on loopback."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import asyncssh

from bench.clients import Stdio
from bench.rig import Figure, Rig, medians, milliseconds
from tests.harness.sshd import Sshd, sshd

_LINE = '10.0.0.7 - - [05/Jan/2026:09:00:00 +0000] "GET /orders/{:09} HTTP/1.1" 200 512 "-" "curl/8.5.0"\n'


def host_reads(rig: Rig) -> Iterator[Figure]:
    # A home of its own, since a host in the shared one would add the host tools to every later measure.
    rig = replace(rig, home=rig.home / "with-hosts")
    rig.home.mkdir()
    with sshd() as server:
        _add(rig, server)
        with rig.ours() as ours:
            yield from _one_read(ours, server)
            yield from _tails(ours, server)


def _one_read(ours: Stdio, server: Sshd) -> Iterator[Figure]:
    path = str(server.put(server.files / "app.conf", "worker_processes 4;\n" * 100))

    def ours_read() -> None:
        if ours.call("host_read_file", host="web", path=path)["result"]["text"] != Path(path).read_text():
            raise RuntimeError("The file was not read.")

    yield Figure("First call to a host", milliseconds(ours_read), "ms", "with imports and the login")

    async def connect() -> tuple[asyncssh.SSHClientConnection, asyncssh.SFTPClient]:
        connection = await asyncssh.connect(
            server.address,
            server.port,
            username=server.user,
            config=None,
            agent_path=None,
            client_keys=[asyncssh.import_private_key(server.private_key)],
            known_hosts=([asyncssh.import_public_key(server.host_key)], [], []),
        )
        return connection, await connection.start_sftp_client()

    async def bare_read() -> None:
        async with sftp.open(path, "rb") as file:
            await file.read()

    with asyncio.Runner() as runner:
        connection, sftp = runner.run(connect())
        times = medians(10, 10, ours=ours_read, bare=lambda: runner.run(bare_read()))
        connection.abort()
    detail = f"{times['ours']:.1f} ms / {times['bare']:.1f} ms"
    yield Figure("One file from a host", times["ours"] / times["bare"], "x asyncssh", detail)


def _tails(ours: Stdio, server: Sshd) -> Iterator[Figure]:
    block = "".join(map(_LINE.format, range(10_000))).encode()
    small, large = server.put(server.logs / "small.log", block), server.put(server.logs / "large.log", b"")
    with large.open("ab") as file:
        while file.tell() < 1 << 30:
            file.write(block)

    def tail(path: Path, lines: int, text: str = "") -> None:
        reply = ours.call("host_fetch_logs", host="web", path=str(path), lines=100, filter=text)
        if reply["result"]["lines"] != lines:
            raise RuntimeError(reply)

    tail(small, 100)
    before = ours.resident_mb()
    times = medians(5, small=lambda: tail(small, 100), large=lambda: tail(large, 100))
    yield Figure("Tail of a 1 GB log", times["large"] / 1000, "s", f"a 1 MB log: {times['small']:.0f} ms", at_most=0.5)
    yield Figure("Tail of a 1 GB log, memory growth", ours.peak_mb() - before, "MB", at_most=5)
    times = medians(5, nothing=lambda: tail(large, 0, "no such text"))
    yield Figure("Filter that finds nothing", times["nothing"] / 1000, "s", "searches the last 32 MiB", at_most=0.5)
    yield Figure("Filter, memory growth", ours.peak_mb() - before, "MB", at_most=25)


def _add(rig: Rig, server: Sshd) -> None:
    key = server.put(server.folder / "client_key", server.private_key, 0o600)
    rig.command(
        *("hosts", "add", "web", f"{server.user}@{server.address}", "--port", str(server.port)),
        *("--host-key", server.host_key, "--key-file", str(key), "--auto-approve-reads"),
        *("--log-root", str(server.logs), "--allow-path", str(server.files)),
    )
