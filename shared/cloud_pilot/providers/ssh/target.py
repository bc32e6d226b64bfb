"""A host, with the means to sign in to it."""

from collections.abc import Callable
from dataclasses import dataclass

from cloud_pilot.hosts.model import Credential, Host


@dataclass(frozen=True)
class Target:
    host: Host
    read_credential: Callable[[Host], Credential]
    """`Credentials.read`. It is called only to open a connection, so no caller ever holds the secret."""

    @property
    def alias(self) -> str:
        return self.host.alias

    @property
    def user(self) -> str:
        return self.host.user
