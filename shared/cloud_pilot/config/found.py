"""What the environment says of accounts, where the configuration is silent."""

import os
from dataclasses import replace
from typing import Any

from cloud_pilot.clouds import CLOUDS, Provider
from cloud_pilot.config.model import AccountConfig
from cloud_pilot.errors import ConfigError
from cloud_pilot.probes import first_found


def clouds_found() -> list[Provider]:
    """A virtual machine's own identity is found only on EC2."""
    return [name for name, cloud in CLOUDS.items() if first_found(cloud.probes, os.environ)]


def with_defaults(account: AccountConfig) -> AccountConfig:
    defaults = CLOUDS[account.type].defaults
    found: dict[str, Any] = {
        name: getattr(account, name) or next(filter(None, map(os.environ.get, variables)), "")
        for name, variables in defaults.items()
        if name == "region" or not account.id
    }
    try:
        return replace(account, **found)
    except ValueError as error:
        variables = " or ".join(name for names in defaults.values() for name in names)
        raise ConfigError(f"Account {account.label}, with {variables}: {error}.") from None
