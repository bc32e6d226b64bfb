"""One signed-in connection to a host whose key is the pinned one."""

import asyncio
import time
from contextlib import ExitStack
from typing import Any

import asyncssh

from cloud_pilot.errors import CloudError, CredentialsError, RefusedError
from cloud_pilot.providers.ssh import keys
from cloud_pilot.providers.ssh.target import Target

LOST = (OSError, asyncssh.Error, asyncssh.packet.PacketDecodeError)
_PROBE_SECONDS = 2
# sshd allows ten sessions on a connection, and frees one a moment after it has closed.
_COMMANDS_AT_ONCE = 4
# With AES in the processor, GCM reads a log several times faster than asyncssh's first choice.
_CIPHERS = "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"


class Link:
    def __init__(
        self, connection: asyncssh.SSHClientConnection, sftp: asyncssh.SFTPClient, password: str | None
    ) -> None:
        self._password = password
        self.connection, self.sftp = connection, sftp
        self.commands = asyncio.Semaphore(_COMMANDS_AT_ONCE)
        self.users = 0
        self.retired = False
        # The wall clock, because it is the one that is sure to run on while a process is frozen or a laptop sleeps.
        self.last_heard = time.time()
        self.expiry: asyncio.TimerHandle | None = None

    def said(self, data: bytearray) -> str:
        """The host's words, fit to go into an error."""
        text = data.decode(errors="replace").strip()
        return text.replace(self._password, "[password]") if self._password else text

    async def answers(self) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.sftp.realpath("/")
        except LOST:
            return False
        return True


async def connect(target: Target) -> Link:
    host = target.host
    if not host.host_key:
        raise RefusedError(
            f"{target.alias} has no pinned host key, so nothing was sent to it. "
            "A person must compare and pin its key in the console or the CLI.",
            code="host_key_unknown",
        )
    pinned = asyncssh.import_public_key(host.host_key)
    login = await asyncio.to_thread(_login, target)
    options = keys.isolated() | login
    with keys.reaching(target.alias), ExitStack() as on_failure:
        async with asyncio.timeout(keys.CONNECT_SECONDS):
            try:
                connection = await asyncssh.connect(
                    host.address,
                    host.port,
                    username=target.user,
                    known_hosts=([pinned], [], []),
                    encryption_algs=_CIPHERS,
                    compression_algs=None,
                    utf8_decode_errors="replace",
                    **options,
                )
            except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed) as error:
                # A host that has only keys of other types fails earlier, over the choice of algorithm.
                if isinstance(error, asyncssh.KeyExchangeFailed) and "host key" not in error.reason:
                    raise
                raise RefusedError(
                    f"{target.alias} did not show its pinned host key ({host.fingerprint}), so no credential "
                    "was sent. It was rebuilt, or another machine is answering. "
                    "A person must check which, and pin the new key in the console or the CLI.",
                    code="host_key_changed",
                ) from None
            except asyncssh.PermissionDenied:
                kind = "password" if "password" in login else "key"
                raise CredentialsError(
                    f"{target.alias} refused the {kind} of {target.user}. "
                    f"Check the user, and enter the {kind} again in the console or the CLI."
                ) from None
            on_failure.callback(connection.abort)
            try:
                sftp = await connection.start_sftp_client(path_errors="surrogateescape")
            except (asyncssh.ChannelOpenError, asyncssh.SFTPError):
                raise CloudError(
                    f"{target.alias} accepted the login, but SFTP did not start. Check `Subsystem sftp` in its "
                    f"sshd_config, and that {target.user} has a shell that prints nothing as it starts.",
                    code="no_sftp",
                ) from None
        on_failure.pop_all()
    return Link(connection, sftp, login.get("password"))


def _login(target: Target) -> dict[str, Any]:
    credential = target.read_credential(target.host)
    if credential.kind == "password":
        return {"password": credential.secret}
    try:
        return {"client_keys": [asyncssh.import_private_key(credential.secret)]}
    except ValueError:
        raise CredentialsError(f"The key of {target.alias} cannot be read. Enter it again.") from None
