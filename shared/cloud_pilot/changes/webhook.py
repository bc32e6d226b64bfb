"""Tells another system about approvals, in messages signed as the Standard Webhooks specification describes."""

import base64
import hmac
import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.changes.webhook_delivery import Receiver
from cloud_pilot.changes.webhook_formats import FORMATS
from cloud_pilot.config.model import Webhook
from cloud_pilot.errors import ConfigError

_SHORTEST_KEY = 24


class Notifier:
    def __init__(self, config: Webhook) -> None:
        """Raises `ConfigError` if the webhook cannot work as configured."""
        self._receiver = Receiver(_setting(config.url, config.url_env, "urlEnv"))
        self._render = FORMATS[config.format]
        signed = config.secret or config.secret_env
        self._key = _key(_setting(config.secret, config.secret_env, "secretEnv")) if signed else None

    def send(self, event: str, facts: Mapping[str, Any]) -> None:
        """Raises a `PilotError` if it was not delivered. Returns or raises within five seconds."""
        body = jsontext.encode(self._render(event, facts))
        message_id, timestamp = f"msg_{secrets.token_hex(16)}", str(int(time.time()))
        headers = {"content-type": "application/json", "webhook-id": message_id, "webhook-timestamp": timestamp}
        if self._key:
            digest = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        self._receiver.post(body, headers)


def _setting(value: str, variable: str, key: str) -> str:
    # The variable goes unnamed, because a secret that was put under this key by mistake would be printed.
    if found := (value or os.environ.get(variable, "")).strip():
        return found
    raise ConfigError(f"The variable that approvals.webhook.{key} names is empty. Set it in the server's environment.")


def _key(secret: str) -> bytes:
    with suppress(ValueError):
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        if len(key) >= _SHORTEST_KEY:
            return key
    raise ConfigError(
        f"The secret of approvals.webhook must be whsec_ and the base64 of at least {_SHORTEST_KEY} random bytes. "
        "Make one with: echo whsec_$(openssl rand -base64 32)"
    )
