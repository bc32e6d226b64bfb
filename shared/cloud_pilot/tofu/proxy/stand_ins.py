"""The dummy credentials and other settings by which a provider names its account to the proxy."""

from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

from cloud_pilot.data_files import toml_beside
from cloud_pilot.tofu.model import Binding

_ENVIRONMENTS = {"china": "china", "usgov": "usgovernment"}


class _StandIn(NamedTuple):
    variables: Mapping[str, str]
    always: Mapping[str, Any]
    unless: Mapping[str, Any]
    instead: Mapping[str, Any] = {}
    account: str = ""


@cache
def _stand_ins() -> dict[str, _StandIn]:
    data = toml_beside(__file__)
    return {cloud: _StandIn(**entry) for cloud, entry in data.items()}


def dummy_key(key: str) -> str:
    """No secret: it only picks among the workspace's own accounts, and a saved plan holds it."""
    return "CLOUDPILOT" + sha256(key.encode()).hexdigest()[:16].upper()


def account_setting(cloud: str) -> str:
    return _stand_ins()[cloud].account


def variables_for(key: str, binding: Binding) -> dict[str, str]:
    return _filled(_stand_ins()[binding.provider].variables, key, binding)


def provider_settings(key: str, binding: Binding, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The attributes that override those of a provider block. `given` has its own, with None for what is not known."""
    stand_in = _stand_ins()[binding.provider]
    settings = _filled(stand_in.always, key, binding)
    if given is not None:
        settings |= {name: value for name, value in stand_in.instead.items() if name in given}
        for name, value in _filled(stand_in.unless, key, binding).items():
            if name not in given:
                settings[name] = value
            elif isinstance(value, dict) and _is_known(given[name]):
                settings[name] = _merged(value, given[name])
    return settings


def _filled(settings: Mapping[str, Any], key: str, binding: Binding) -> dict[str, Any]:
    environment = _ENVIRONMENTS.get(binding.cloud, "public")
    values = {"key": dummy_key(key), "id": binding.account_id, "region": binding.region, "environment": environment}
    # A Google Cloud account need not have a region, and the provider then asks for one where it needs it.
    wanted = {name: value for name, value in settings.items() if (value, binding.region) != ("{region}", "global")}
    return {name: value.format(**values) if isinstance(value, str) else value for name, value in wanted.items()}


def _is_known(value: Any) -> bool:
    return all(map(_is_known, value.values())) if isinstance(value, dict) else value is not None


def _merged(default: Any, given: Any) -> Any:
    if not (isinstance(default, dict) and isinstance(given, dict)):
        return given
    return {**default, **{name: _merged(default.get(name), value) for name, value in given.items()}}
