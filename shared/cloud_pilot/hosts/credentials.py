"""Hosts' keys and passwords. Each is encrypted for one destination, and cannot be opened for another."""

import os
import re
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cloud_pilot import jsontext
from cloud_pilot.errors import CredentialsError
from cloud_pilot.hosts.model import Credential, Host
from cloud_pilot.store.formats import too_new
from cloud_pilot.store.secret_stores import Secrets
from cloud_pilot.store.stores import Stores

_FORMAT = "v1:"
_NONCE_BYTES = 12


class Credentials:
    def __init__(self, secrets: Secrets, stores: Stores) -> None:
        self._secrets = secrets
        self._stores = stores

    def read(self, host: Host) -> Credential:
        """For the SSH provider alone."""
        remedy = f"The operator can enter one with `cloud-pilot hosts credential {host.alias}`, or in the console."
        if not host.credential:
            raise CredentialsError(f"The host {host.alias} has no key or password. {remedy}")
        if (text := self._secrets.get(_name(host))) is None:
            raise CredentialsError(f"The credential of {host.alias} is not where hosts.credentials says. {remedy}")
        if re.match(r"v\d+:", text) and not text.startswith(_FORMAT):
            raise too_new(f"The credential of {host.alias}")
        try:
            sealed = b64decode(text.removeprefix(_FORMAT))
            secret = self._cipher().decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], _binding(host))
        except (InvalidTag, ValueError):
            raise CredentialsError(
                f"The credential of {host.alias} is damaged, or was entered for another machine or user. {remedy}"
            ) from None
        return Credential(host.credential.kind, secret.decode())

    def keep(self, host: Host, credential: Credential) -> None:
        """Under the id in `host.credential`, which is new, so that nothing in use is overwritten."""
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher().encrypt(nonce, credential.secret.encode(), _binding(host))
        self._secrets.create(_name(host), _FORMAT + b64encode(sealed).decode())

    def discard(self, host: Host) -> None:
        self._secrets.delete(_name(host))

    def _cipher(self) -> AESGCM:
        return AESGCM(self._stores.key("host-credentials"))


def _name(host: Host) -> str:
    assert host.credential
    return f"{host.alias}.{host.credential.id}"


def _binding(host: Host) -> bytes:
    # With the kind, an altered record cannot have a private key sent as a password.
    assert host.credential
    return jsontext.encode([host.alias, *host.destination, host.credential.kind])
