"""API keys: each names a caller."""

import hashlib
import os
from typing import NamedTuple

from cloud_pilot.caller import Caller
from cloud_pilot.config.access import Http
from cloud_pilot.errors import ConfigError

UNGUESSABLE_LENGTH = 20


class Holder(NamedTuple):
    caller: Caller
    is_guessable: bool


class ApiKeys:
    def __init__(self, config: Http) -> None:
        named = [(entry.name, entry.key or os.environ.get(entry.key_env, "")) for entry in config.api_keys]
        if config.api_key:
            named.append(("default", config.api_key))
        if named and not config.api_keys_enabled and not config.oauth.is_on:
            raise ConfigError(
                "The API keys are turned off and OAuth is not on, which would let everyone in. Turn one on."
            )
        # Looked up by digest, so the time that a comparison takes says nothing about a key.
        self._holders: dict[bytes, Holder] = {}
        for name, key in named if config.api_keys_enabled else ():
            if not (key := key.strip()):
                raise ConfigError(f"The API key {name} is empty. Set it, or the variable that its keyEnv names.")
            holder = Holder(Caller(f"key:{name}"), len(key) < UNGUESSABLE_LENGTH)
            if self._holders.setdefault(hashlib.sha256(key.encode()).digest(), holder) != holder:
                raise ConfigError(f"The API key {name} is the same as another. Give each caller its own.")

    def __bool__(self) -> bool:
        return bool(self._holders)

    def holder(self, offered: str) -> Holder | None:
        """`offered` is a header's value, which Starlette decodes as Latin-1."""
        return self._holders.get(hashlib.sha256(offered.encode("latin-1")).digest())
