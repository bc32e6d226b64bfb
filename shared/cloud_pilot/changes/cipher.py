"""Encrypts what is stored with true values in it."""

import base64
import hmac
import json
import os
import zlib
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cloud_pilot import jsontext
from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.stores import Stores

_NONCE_BYTES = 12


class Cipher:
    def __init__(self, stores: Stores) -> None:
        self._aes = AESGCM(stores.key("changes"))
        self._hash_key = stores.key("change hashes")

    def seal(self, place: str, value: Any) -> str:
        """It opens only under the same `place`, so one change's plan cannot be swapped for another's."""
        nonce = os.urandom(_NONCE_BYTES)
        sealed = self._aes.encrypt(nonce, zlib.compress(jsontext.encode(value), 1), place.encode())
        return base64.b64encode(nonce + sealed).decode()

    def open(self, place: str, text: str) -> Any:
        try:
            data = base64.b64decode(text)
            return json.loads(
                zlib.decompress(self._aes.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], place.encode()))
            )
        except (InvalidTag, ValueError):
            raise UnavailableError(
                "A stored change cannot be decrypted: it was altered, or this process has another store key. "
                "Give every process the same key.",
                code="store_unavailable",
            ) from None

    def blind(self, owner: str, digest: str) -> str:
        """A digest bound to its owner, from which nobody without the key can guess a short secret."""
        return hmac.digest(self._hash_key, f"{owner}\0{digest}".encode(), "sha256")[:16].hex()
