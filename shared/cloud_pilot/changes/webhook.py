"""Tells another system about approvals."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.config.model import Webhook


class Notifier:
    def __init__(self, config: Webhook) -> None:
        """Raises `ConfigError` if the webhook cannot work as configured."""

    def send(self, event: str, facts: Mapping[str, Any]) -> None:
        """Raises a `PilotError` if it was not delivered."""
