"""The host of the samples. Its address, key and paths are part of what is stored, so they are always the same."""

from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import asyncssh
from anyio.from_thread import start_blocking_portal
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

PASSWORD = "dummy-ssh-password-0123"
CLOSED_PORT = 1
KEY = asyncssh.import_private_key(
    Ed25519PrivateKey.from_private_bytes(bytes(32)).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
)


class _Login(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == ("pilot", PASSWORD)


@contextmanager
def serving(root, files):
    """An SFTP server that has `root` as its /, and `files` in /app. Every SSH connection is led to it."""
    (folder := root / "app").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o640)
    options = {"server_factory": _Login, "server_host_keys": [KEY], "config": None, "gss_host": None}
    options["sftp_factory"] = partial(asyncssh.SFTPServer, chroot=bytes(root))
    connect, opened = asyncssh.connect, []

    async def listen():
        return await asyncssh.listen("127.0.0.1", 0, acceptor=opened.append, **options)

    with start_blocking_portal() as portal:
        server = portal.call(listen)
        try:
            with patch("asyncssh.connect", lambda _, __, **more: connect("127.0.0.1", server.get_port(), **more)):
                yield folder
        finally:
            for each in (server, *opened):
                portal.call(each.close)
