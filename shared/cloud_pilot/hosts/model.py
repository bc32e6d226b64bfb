"""A host of the catalog. It holds nothing secret."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import ip_address
from typing import Literal

from cloud_pilot.config.rules import require

MAX_ITEMS = 100
FINGERPRINT_COMMAND = "cat /etc/ssh/ssh_host_*_key.pub | ssh-keygen -lf -"
ALIAS = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")
_NAME = re.compile(r"(?=.{1,253}$)(\w[\w-]{0,62}\.)*(?!(0x[\da-f]*|\d+)\.?$)\w[\w-]{0,62}\.?", re.ASCII | re.IGNORECASE)
_USER = re.compile(r"\w[\w.@-]{0,63}", re.ASCII)
_SERVICE = re.compile(r"\w[\w.@:-]{0,254}", re.ASCII)

CredentialKind = Literal["key", "password"]


@dataclass(frozen=True)
class Credential:
    kind: CredentialKind
    secret: str = field(repr=False)
    """The password, or the private key in OpenSSH's format with no passphrase."""


@dataclass(frozen=True)
class Attached:
    """What may be shown of a host's credential."""

    id: str
    kind: CredentialKind
    fingerprint: str = ""
    """Of a key's public half."""
    set_at: str = ""
    set_by: str = ""


@dataclass(frozen=True)
class Host:
    alias: str
    address: str
    user: str
    port: int = 22
    description: str = ""
    services: tuple[str, ...] = ()
    """The systemd units that may be restarted, and whose journals may be read."""
    log_roots: tuple[str, ...] = ()
    allowed_paths: tuple[str, ...] = ()
    """The files and folders that may be read and written."""
    docker: bool = False
    sudo: bool = False
    auto_approve_reads: bool = False
    host_key: str = ""
    """`TYPE BASE64`, as in known_hosts. Empty until a person has pinned one."""
    credential: Attached | None = None

    def __post_init__(self) -> None:
        require(
            ALIAS.fullmatch(self.alias),
            "alias must be up to 63 lower-case letters, digits or . _ -, and start with a letter or digit",
        )
        require(_is_address(self.address), "address must be a host name or an IP address, with no user or port")
        require(_USER.fullmatch(self.user), "user must be a login name of up to 64 letters, digits or . _ @ -")
        require(1 <= self.port <= 65535, "port must be from 1 to 65535")
        require(
            len(self.description) <= 500 and not re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", self.description),
            "description must be one line of up to 500 characters",
        )
        lists = {"services": self.services, "log roots": self.log_roots, "allowed paths": self.allowed_paths}
        for key, items in lists.items():
            require(len(items) <= MAX_ITEMS, f"{key} take at most {MAX_ITEMS} entries")
        require(all(map(_SERVICE.fullmatch, self.services)), "services must be systemd units' names, such as nginx")
        for key in ("log roots", "allowed paths"):
            require(
                all(map(_is_path, lists[key])),
                f"{key} must be absolute paths below /, such as /var/log/nginx, with no .. or wildcard",
            )

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(self.host_key) if self.host_key else ""

    @property
    def destination(self) -> tuple[str, int, str, str]:
        """Whom a connection logs in to. A credential works only for the one that it was entered for."""
        return self.address, self.port, self.user, self.host_key

    @property
    def is_ready(self) -> bool:
        return bool(self.host_key and self.credential)


def fingerprint_of(public_key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    return "SHA256:" + b64encode(sha256(b64decode(public_key.split()[1])).digest()).decode().rstrip("=")


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return bool(_NAME.fullmatch(text))
    return text.isascii() and text.isprintable() and " " not in text


def _is_path(text: str) -> bool:
    return (
        text.startswith("/")
        and len(text) <= 1024
        and text.isprintable()
        and not re.search(r"[*?]", text)
        and all(part not in ("", ".", "..") for part in text.split("/")[1:])
    )
