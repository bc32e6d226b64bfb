"""API keys: each names a caller."""

import hashlib
import os

from starlette.datastructures import Headers

from cloud_pilot.config.model import Http
from cloud_pilot.errors import ConfigError


class ApiKeys:
    def __init__(self, config: Http) -> None:
        named = [(entry.name, entry.key or os.environ.get(entry.key_env, "")) for entry in config.api_keys]
        if config.api_key:
            named.append(("default", config.api_key))
        # Looked up by digest, so the time that a comparison takes says nothing about a key.
        self._callers: dict[bytes, str] = {}
        for name, key in named:
            if not key.strip():
                raise ConfigError(f"The API key {name} is empty. Set it, or the variable that its keyEnv names.")
            digest = hashlib.sha256(key.strip().encode()).digest()
            if self._callers.setdefault(digest, f"key:{name}") != f"key:{name}":
                raise ConfigError(f"The API key {name} is the same as another. Give each caller its own.")

    def __bool__(self) -> bool:
        return bool(self._callers)

    def caller(self, headers: Headers) -> str | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        for offered in (token if scheme.lower() == "bearer" else "", headers.get("x-api-key", "")):
            if caller := self._callers.get(hashlib.sha256(offered.strip().encode("latin-1")).digest()):
                return caller
        return None
