"""Fetches a host's key, and keeps this machine's own SSH set-up out of every connection."""

import asyncio
import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import asyncssh

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError
from cloud_pilot.providers.ssh import loop

CONNECT_SECONDS = 10
_HOST_KEY_ALGORITHMS = [
    *("ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521"),
    *("rsa-sha2-512", "rsa-sha2-256"),
]
_NOTHING_AMBIENT: dict[str, Any] = {
    "config": None,
    "client_keys": None,
    "agent_path": None,
    "pkcs11_provider": None,
    "gss_host": None,
    "host_based_auth": False,
    "x509_trusted_certs": None,
    "x509_trusted_cert_paths": None,
}


def fetch_host_key(address: str, port: int, deadline: Deadline) -> str:
    """`TYPE BASE64` of the key that answers there, for a person to compare and pin. No login is sent."""

    async def fetch() -> str:
        with reaching(f"{address} port {port}"):
            async with asyncio.timeout(CONNECT_SECONDS):
                key = await asyncssh.get_server_host_key(
                    address,
                    port,
                    config=None,
                    server_host_key_algs=_HOST_KEY_ALGORITHMS,
                    options=asyncssh.SSHClientConnectionOptions(**isolated()),
                )
        assert key, "only a GSS key exchange has no host key"
        return " ".join(key.export_public_key().decode().split()[:2])

    return loop.run(fetch, deadline)


def isolated() -> dict[str, Any]:
    try:
        getpass.getuser()
    except (KeyError, OSError):
        # asyncssh wants a local user name that it never uses here, and a container's user often has none.
        os.environ["LOGNAME"] = "cloud-pilot"
    return _NOTHING_AMBIENT


@contextmanager
def reaching(place: str) -> Iterator[None]:
    """Words a failure to connect. What an unverified server says is left out."""
    try:
        yield
    except (OSError, ValueError, asyncssh.Error) as error:
        if isinstance(error, TimeoutError):
            cause = f"no answer in {CONNECT_SECONDS} s"
        elif isinstance(error, asyncssh.KeyExchangeFailed):
            cause = "the SSH key exchange failed"
        elif not isinstance(error, OSError):
            cause = "it hung up, or does not speak SSH"
        else:
            cause = "the connection was refused" if isinstance(error, ConnectionRefusedError) else str(error)
        raise CloudError(
            f"Cannot reach {place}: {cause}. Check the address, the port, the firewall and that sshd runs.",
            code="unreachable",
        ) from None
