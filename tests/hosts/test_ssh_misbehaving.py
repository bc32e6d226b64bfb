"""A host that signs us in and then lies. OpenSSH cannot be made to, so this server is asyncssh's."""

import asyncio
import stat

import asyncssh
import pytest

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError
from cloud_pilot.hosts.model import Attached, Credential, Host
from cloud_pilot.providers.ssh import files, listing, logs, system
from cloud_pilot.providers.ssh.lines import Wanted
from cloud_pilot.providers.ssh.target import Target


class Endless(asyncssh.SFTPServer):
    """Files claim to have one byte and never end. Nor do folders. It touches no real file."""

    def realpath(self, path):
        return b"/logs/../etc/passwd" if path.endswith(b"dots") else path

    def lstat(self, path):
        return asyncssh.SFTPAttrs(permissions=stat.S_IFDIR if path == b"/logs" else stat.S_IFREG, size=1)

    stat = fstat = lstat

    def open(self, path, flags, attrs):
        return path

    def close(self, file):
        pass

    def read(self, file, offset, size):
        return b"" if file.endswith(b"empty") else b"x" * size

    async def scandir(self, path):
        while True:
            yield asyncssh.SFTPName(b"../../etc/passwd", attrs=self.lstat(b""))


@pytest.fixture
def against():
    host_key, key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    accepted = asyncssh.import_authorized_keys(key.export_public_key().decode())

    async def serve(operation, **options):
        options |= {
            "server_host_keys": [host_key],
            "authorized_client_keys": accepted,
            "config": None,
            "gss_host": None,
        }
        async with asyncssh.listen("127.0.0.1", 0, **options) as server:
            host = Host(
                "web", "127.0.0.1", "pilot", server.get_port(), log_roots=("/logs",), allowed_paths=("/logs",),
                host_key=host_key.export_public_key().decode(), credential=Attached("1", "key"),
            )  # fmt: skip
            target = Target(host, lambda _: Credential("key", key.export_private_key().decode()))
            try:
                return await asyncio.to_thread(operation, target, Deadline(20))
            except PilotError as error:
                return error.code

    return lambda operation, sftp=Endless: asyncio.run(serve(operation, sftp_factory=sftp))


def test_endless_and_false_answers_end_in_an_error_or_a_warning(against):
    assert against(lambda target, time: files.read_file(target, "/logs/a", time)) == "limit_exceeded"
    assert against(lambda target, time: logs.tail_log(target, "/logs/empty", Wanted(), time)) == "file_changed"
    assert against(lambda target, time: files.read_file(target, "/logs/dots", time)) == "path_not_allowed"
    found = against(listing.list_log_files)
    assert found.files == ()
    assert "stopped at 5,000 entries" in found.warnings[-1]
    found = against(system.inspect)
    assert {each.split()[0] for each in found.warnings} >= {"memory", "load", "os", "disks"}


def test_a_host_without_sftp_says_so(against):
    assert against(system.check_connection, sftp=None) == "no_sftp"
