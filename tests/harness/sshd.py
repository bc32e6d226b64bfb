"""A real OpenSSH server on loopback, with keys, accounts and files of its own.

It runs unprivileged (as `nobody` when the tests run as root). nss_wrapper gives it a passwd file with the one account
`pilot`, so logins by key and by password are real and this machine's accounts are untouched. `systemctl`, `journalctl`,
`docker` and `sudo` are stand-ins: they record their arguments and print what a test has given them.
"""

import os
import shutil
import signal
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import asyncssh
import bcrypt

from cloud_pilot.hosts.model import Attached, Credential, Host
from cloud_pilot.providers.ssh.target import Target
from tests.harness.processes import ROOT, free_port, listening

_TOOLS = (ROOT / ".tools" / "conda").resolve()
# As root, sshd would need an account and a folder of its own on this machine.
_UID, _GID = (65534, 65534) if os.geteuid() == 0 else (os.geteuid(), os.getegid())

_STAND_IN = """#!/bin/sh
folder=${0%/bin/*} name=${0##*/}
printf '%s\\n' "$(printf '%s\\t' "$name" "$@")" >> "$folder/calls"
. "$folder/programs/$name"
"""
_PROGRAMS = {
    "sudo": 'shift; exec "$@"',
    "systemctl": """[ "$1" = show ] || exit 0
for unit; do case $unit in show|-*) ;; *)
  printf 'LoadState=loaded\\nActiveState=active\\nSubState=running\\nActiveEnterTimestamp=Mon 2026-01-05 09:00:00 UTC\\n\\n'
esac; done""",
    "journalctl": "echo '2026-01-05T09:00:00+0000 web nginx[7]: started'",
    "docker": """case $1 in
  ps) printf '3f2a9c1d7b10\\tweb\\tnginx:1.27\\trunning\\tUp 2 hours\\t0.0.0.0:80->80/tcp\\n';;
  logs) echo '2026-01-05T09:00:00Z listening'; echo '2026-01-05T09:00:01Z error: no upstream' >&2;;
esac""",
}


class Sshd:
    """`logs`, `files` and `outside` are empty folders. Make what is in them with `put`, so that the account owns it."""

    address = "127.0.0.1"
    user = "pilot"
    password = "dummy-ssh-password-0123"

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self._running = ExitStack()
        self.own(folder)
        self.logs, self.files, self.outside = (self.mkdir(folder / name) for name in ("logs", "files", "outside"))
        key = asyncssh.generate_private_key("ssh-ed25519")
        self.private_key = key.export_private_key().decode()
        self.put(folder / "authorized_keys", key.export_public_key())
        hashed = bcrypt.hashpw(self.password.encode(), bcrypt.gensalt(4)).decode()
        self.put(folder / "passwd", f"{self.user}:{hashed}:{_UID}:{_GID}::{self.mkdir(folder / 'home')}:/bin/sh\n")
        self.put(folder / "group", f"{self.user}:x:{_GID}:\n")
        self.put(folder / "sshd.log", "")
        for name in _PROGRAMS:
            self.put(folder / "bin" / name, _STAND_IN, 0o755)
        self.reset_programs()
        self.new_host_key()

    def host(self, **fields):
        """This server as the catalog has it, pinned and with no credential."""
        roots = {"log_roots": (str(self.logs),), "allowed_paths": (str(self.files),)}
        place = {"alias": "web", "address": self.address, "port": self.port, "user": self.user}
        return Host(**place | roots | {"host_key": self.host_key, "services": ("nginx",), "docker": True} | fields)

    def target(self, kind="key", secret=None, **fields):
        """What the provider's operations take. Each has a credential, and so a connection, of its own."""
        credential = Credential(kind, secret or (self.private_key if kind == "key" else self.password))
        return Target(self.host(credential=Attached(os.urandom(8).hex(), kind), **fields), lambda host: credential)

    def own(self, path):
        os.chown(path, _UID, _GID, follow_symlinks=False)
        return path

    def mkdir(self, path):
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def put(self, path, content, mode=0o644):
        self.mkdir(path.parent)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.own(path).chmod(mode)
        return path

    def program(self, name, script):
        """What a stand-in does from now on, in sh."""
        self.put(self.folder / "programs" / name, script)

    def reset_programs(self):
        self.put(self.folder / "calls", "")
        for name, script in _PROGRAMS.items():
            self.program(name, script)

    def calls(self):
        """The name and arguments of each stand-in that has run."""
        return [line.split("\t")[:-1] for line in (self.folder / "calls").read_text().splitlines()]

    def log(self):
        return (self.folder / "sshd.log").read_text()

    def new_host_key(self, algorithm="ssh-ed25519"):
        """Counts from the next start."""
        key = asyncssh.generate_private_key(algorithm)
        self.put(self.folder / "host_key", key.export_private_key(), 0o600)
        self.host_key, self.fingerprint = key.export_public_key().decode().strip(), key.get_fingerprint()

    def start(self):
        settings = {
            "ListenAddress": f"{self.address}:{self.port}",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.folder / "authorized_keys",
            "PidFile": "none",
            "StrictModes": "no",
            "PerSourcePenalties": "no",
            "LogLevel": "VERBOSE",
            "Subsystem": "sftp internal-sftp",
            "SetEnv": f"PATH={self.folder / 'bin'}:/usr/bin:/bin",
        }
        config = self.put(self.folder / "sshd_config", "".join(f"{key} {value}\n" for key, value in settings.items()))
        env = {
            "LD_PRELOAD": str(_TOOLS / "lib" / "libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.folder / "group"),
        }
        account = {"user": _UID, "group": _GID, "extra_groups": []} if os.geteuid() == 0 else {}
        command = [_TOOLS / "bin" / "sshd", "-D", "-f", config, "-E", self.folder / "sshd.log"]
        self._process = self._running.enter_context(listening(command, self.port, env=env, cwd=self.folder, **account))

    def signal_sessions(self, number):
        """To every process that this server has started: SIGKILL drops its connections, and SIGSTOP makes them hang."""
        for pid in _descendants(self._process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self):
        self.signal_sessions(signal.SIGKILL)
        self._running.close()

    def restart(self):
        self.stop()
        self.start()


def _descendants(root):
    children = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
            children.setdefault(parent, []).append(int(process.name))
    found = list(children.get(root, []))
    for pid in found:
        found += children.get(pid, [])
    return found


@contextmanager
def sshd():
    # pytest's own temporary folders are closed to other users.
    folder = Path(tempfile.mkdtemp(prefix="sshd-")).resolve()
    try:
        server = Sshd(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
    finally:
        shutil.rmtree(folder)
