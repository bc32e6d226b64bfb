"""The keys that say whether there are hosts, and where their credentials are kept."""

import re
from dataclasses import dataclass
from typing import Literal

from cloud_pilot.config.rules import require

IN_USE = "hosts.in-use"
"""A file in the home folder for as long as the embedded store has a host, so that starting up need not open it."""


@dataclass(frozen=True)
class Hosts:
    enabled: bool | None = None
    """Unless it is given: whether the embedded store has a host."""
    credentials: Literal["file", "secrets-manager", "vault"] = "file"
    secret_prefix: str = "cloud-pilot/hosts"
    """What their names start with in Secrets Manager. Vault has them under `auth.vault.secretPath`."""

    def __post_init__(self) -> None:
        require(
            re.fullmatch(r"[\w.-]{1,64}(/[\w.-]{1,64}){1,4}", self.secret_prefix, re.ASCII),
            "secretPrefix must be a path of two to five parts, like cloud-pilot/hosts",
        )
