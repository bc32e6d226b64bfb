"""Finds and reads the configuration. Nothing is read from the working directory unless it is named."""

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cloud_pilot.config.found import clouds_found, with_defaults
from cloud_pilot.config.model import AccountConfig, Config
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.config.yaml_file import read_yaml
from cloud_pilot.errors import ConfigError, InputError
from cloud_pilot.parsing import parse
from cloud_pilot.spelling import fold

MAX_FILE_BYTES = 1_000_000

# Of two variables for one key, the later wins.
OVERRIDES = {
    "TRANSPORT": "transport",
    "HTTP_HOST": "http.host",
    "PORT": "http.port",
    "HTTP_PORT": "http.port",
    "HTTP_API_KEY": "http.apiKey",
    "HTTP_TRUSTED_PROXIES": "http.trustedProxies",
    "AUTH_API_KEY_ENABLED": "http.apiKeysEnabled",
    "PUBLIC_BASE_URL": "http.publicUrl",
    "AUTH_OAUTH_ENABLED": "http.oauth.enabled",
    "OAUTH_ISSUER_URL": "http.oauth.issuer",
    "OAUTH_REQUIRED_SCOPES": "http.oauth.requiredScopes",
    "OAUTH_ALLOWED_SUBJECTS": "http.oauth.allowedSubjects",
    "AUTH_TYPE": "auth.type",
    "CLOUD_PILOT_SPECS_DYNAMIC": "specs.dynamic",
    "CLOUD_PILOT_SPECS_OFFLINE": "specs.offline",
    "CLOUD_PILOT_PERSONA_ENABLED": "persona.enabled",
    "CLOUD_PILOT_TOFU_ENABLED": "tofu.enabled",
    "CLOUD_PILOT_TOFU_WORKSPACES_DIR": "tofu.workspacesDir",
    "CLOUD_PILOT_TOFU_BINARY": "tofu.binary",
    "CLOUD_PILOT_TOFU_STATE_BACKEND": "tofu.stateBackend",
    "TERRAFORM_ORGANIZATION": "hcpTerraform.organization",
}
# Other programs use some of these names too, so they count only while HCP Terraform is on.
HCP_OVERRIDES = {
    "TERRAFORM_ALLOWED_ORGANIZATIONS": "hcpTerraform.allowedOrganizations",
    "TERRAFORM_API_BASE_URL": "hcpTerraform.baseUrl",
    "REQUEST_TIMEOUT_MS": "hcpTerraform.timeoutMs",
}


@dataclass(frozen=True)
class Settings:
    """The configuration, with the places that it implies."""

    config: Config
    home: Path
    cache_dir: Path
    audit_path: Path
    tofu_dir: Path
    file: Path | None = None
    """The config file, if one was read."""
    wiring: Wiring | None = None
    """Only for a serverless deployment, as is the key."""
    store_key: bytes = field(default=b"", repr=False)


def default_home() -> Path:
    return Path(os.environ.get("CLOUD_PILOT_HOME") or "~/.cloud-pilot").expanduser().absolute()


def load(config_path: str | None = None) -> Settings:
    """Variables win over the config file."""
    home = default_home()
    named = config_path or os.environ.get("CLOUD_PILOT_CONFIG")
    path = Path(named).expanduser().absolute() if named else home / "config.yaml"
    file = path if named or os.path.lexists(path) else None
    config = read_config(read_file(file) if file else None, str(file), os.environ)

    if not file and config.auth.type != "vault" and (found := clouds_found()):
        config = replace(config, providers=tuple(map(AccountConfig, found)))
    config = replace(config, auth=replace(config.auth, vault=config.auth.vault.starting_at(path.parent)))

    def place(configured: str, default: str) -> Path:
        try:
            return path.parent / Path(configured).expanduser() if configured else home / default
        except RuntimeError:
            raise ConfigError(f"{path}: a path starts with ~ and the name of no user. Write it in full.") from None

    return Settings(
        config=replace(config, providers=tuple(map(with_defaults, config.providers))),
        home=home,
        cache_dir=place(config.specs.cache_dir, "cache"),
        audit_path=place(config.audit.path, "audit.jsonl"),
        tofu_dir=place(config.tofu.workspaces_dir, "tofu-workspaces"),
        file=file,
    )


def read_config(content: bytes | None, source: str, variables: Mapping[str, str], *, public_url: str = "") -> Config:
    """YAML under the variables that override it. `public_url` is for when neither gives one."""
    data, sources = ({}, []) if content is None else (read_yaml(content, source), [source])
    # This key counts only where it is asked for, as in the server that the variable comes from.
    asked_for = {"MCP_API_KEY_SECRET": "http.apiKey"} if variables.get("AUTH_API_KEY_ENABLED", "").strip() else {}
    has_hcp = isinstance(data, dict) and any(fold(str(key)) == "hcpterraform" for key in data)
    for_hcp = HCP_OVERRIDES if has_hcp or variables.get("TERRAFORM_ORGANIZATION", "").strip() else {}
    for variable, key in {**asked_for, **OVERRIDES, **for_hcp}.items():
        if value := variables.get(variable, "").strip():
            data = _override(data, key.split("."), value)
            sources.append(variable)
    if public_url:
        data = _override(data, ["http", "publicUrl"], public_url, keep=True)
    try:
        return parse(Config, data) if sources else Config()
    except InputError as error:
        raise ConfigError(f"{' with '.join(sources)}: {error}") from None


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    if len(content) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is larger than 1 MB. Check that it is the right file.")
    return content


def load_env_file(name: str) -> None:
    """The process's own variables win over the file's."""
    from dotenv.parser import parse_stream

    path = Path(name).expanduser()
    try:
        text = read_file(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    values = {}
    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.error or (line.key and line.value is None) or "\0" in line.original.string:
            raise ConfigError(f"{path}, line {line.original.line}: expected NAME=value, in UTF-8.")
        if line.key and line.value:
            values[line.key] = line.value
    os.environ.update({name: value for name, value in values.items() if not os.environ.get(name)})


def _override(data: Any, keys: list[str], value: str, *, keep: bool = False) -> Any:
    if not keys:
        return data if keep and data else value
    if not isinstance(data, dict | None):
        return data
    data = data or {}
    key = next((present for present in data if fold(str(present)) == fold(keys[0])), keys[0])
    return {**data, key: _override(data.get(key), keys[1:], value, keep=keep)}
