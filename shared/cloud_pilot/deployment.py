"""The settings of a serverless deployment: its wiring from SSM, its config and keys from Secrets Manager."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from json import loads
from pathlib import Path
from tempfile import gettempdir

from aws_lambda_powertools.utilities.parameters import BaseProvider, GetParameterError, SecretsProvider, SSMProvider

from cloud_pilot.catalog.supply.sourcing import INSTALLED
from cloud_pilot.config.access import Http
from cloud_pilot.config.deployed_accounts import check_credentials, deployed_account
from cloud_pilot.config.hosts import Hosts
from cloud_pilot.config.load import Settings, read_config, read_file
from cloud_pilot.config.model import AuditConfig, Config, StoreConfig
from cloud_pilot.config.recheck import RECHECK_SECONDS
from cloud_pilot.config.user_pool import uses_pool, with_user_pool
from cloud_pilot.config.wiring import VARIABLE, Wiring, parameter_name
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import ConfigError, InputError
from cloud_pilot.parsing import parse
from cloud_pilot.pilot import Pilot
from cloud_pilot.spelling import quoted
from cloud_pilot.store.aws_service import AwsService
from cloud_pilot.store.master_key import MIN_LENGTH
from cloud_pilot.timing import BUILD_SECONDS

MAX_CONFIG_BYTES = 65_536
_SCRATCH = Path(gettempdir(), "cloud-pilot")
_TOFU_DIR = _SCRATCH / "tofu-workspaces"


class Deployment:
    """Each value is fetched when first needed, and again once it is `RECHECK_SECONDS` old."""

    def __init__(self, stage: str = "", *, cache_dir: Path = _SCRATCH) -> None:
        self._stage = stage or os.environ.get(VARIABLE, "").strip()
        if not re.fullmatch(r"[a-z0-9-]{1,32}", self._stage):
            raise ConfigError(f"{quoted(self._stage)} is not a stage. Set {VARIABLE} or --deployment, such as to prod.")
        self._cache_dir = cache_dir
        region = os.environ.get("AWS_REGION", "")
        self._ssm = AwsService("ssm", f"deployment's parameter {parameter_name(self._stage)}", region)
        self._secrets = AwsService("secretsmanager", f"secret of the deployment {self._stage}", region)
        self._wiring = lru_cache(1)(self._parse_wiring)
        self._config = lru_cache(1)(partial(deployed_config, variables=os.environ))
        self._settings: Settings | None = None

    def wiring(self) -> Wiring:
        return self._wiring(_fetch(self._parameter_provider, self._ssm, parameter_name(self._stage)))

    def settings(self, *, is_edge: bool = False) -> Settings:
        """The same object for as long as nothing has changed. Only an edge reads the secrets that admit callers."""
        wiring = self.wiring()
        config = self._config(self._secret(wiring.config_secret), wiring)
        if is_edge:
            config = replace(config, http=self._admitting(config.http, wiring))
        key = self._secret(wiring.store_key_secret).strip().encode()
        if len(key) < MIN_LENGTH:
            raise ConfigError(f"The secret {wiring.store_key_secret} is too short. Restore its earlier version.")
        settings = Settings(config, _SCRATCH, self._cache_dir, _SCRATCH, _TOFU_DIR, wiring=wiring, store_key=key)
        if self._settings is None or self._settings != settings:
            self._settings = settings
        return self._settings

    def _admitting(self, http: Http, wiring: Wiring) -> Http:
        if has_pool := uses_pool(http, wiring):
            http = replace(http, oauth=replace(http.oauth, client_secret=self._secret(wiring.user_pool_secret)))
        if not (http.api_key or http.api_keys) and (has_pool or not http.oauth.is_on):
            http = replace(http, api_key=self._secret(wiring.api_key_secret))
        return http

    def _secret(self, arn: str) -> str:
        return _fetch(self._secret_provider, self._secrets, arn)

    @cached_property
    def _parameter_provider(self) -> BaseProvider:
        return SSMProvider(boto3_client=self._ssm.client)

    @cached_property
    def _secret_provider(self) -> BaseProvider:
        return SecretsProvider(boto3_client=self._secrets.client)

    def _parse_wiring(self, text: str) -> Wiring:
        try:
            return parse(Wiring, loads(text))
        except (InputError, ValueError) as error:
            raise ConfigError(
                f"{parameter_name(self._stage)} does not fit this version of cloud-pilot: {error} "
                "Use the version that was deployed."
            ) from None


def deployed_config(text: str, wiring: Wiring, variables: Mapping[str, str]) -> Config:
    source = f"The config of the deployment {wiring.stage}"
    return _wired(_deployable(text.encode(), source, variables, wiring.url), wiring)


def check_config(path: Path, cache_dir: Path, wiring: Wiring | None = None) -> None:
    """Raises if a deployment would not start with this file. With `wiring`, it is checked against that stack too."""
    content = read_file(path)
    if len(content) > MAX_CONFIG_BYTES:
        raise ConfigError(f"{path} is over Secrets Manager's 64 KB. List accounts with `organization`, not one by one.")
    config = _deployable(content, str(path), {}, wiring.url if wiring else "https://not-deployed.invalid")
    if wiring:
        _wired(config, wiring)
    pilot = Pilot(Settings(config, _SCRATCH, cache_dir, _SCRATCH, _TOFU_DIR))
    for provider in {account.type for account in config.providers}.intersection(INSTALLED):
        pilot.parts.library.wait(provider, Deadline(BUILD_SECONDS))
    pilot.check_policies(None)


def _fetch(provider: BaseProvider, service: AwsService, name: str) -> str:
    try:
        value = provider.get(name, max_age=int(RECHECK_SECONDS))
    except GetParameterError as error:
        raise service.explain(error.__context__) from None
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _deployable(content: bytes, source: str, variables: Mapping[str, str], url: str) -> Config:
    config = read_config(content, source, variables, public_url=url)
    if config.store != StoreConfig() or config.audit != AuditConfig():
        raise ConfigError(f"{source}: a deployment keeps its state and audit log in its stack. Remove store and audit.")
    webhook, oauth = config.approvals.webhook, config.http.oauth
    named = [*(key.key_env for key in config.http.api_keys), *(client.secret_env for client in oauth.clients)]
    if any(named) or oauth.client_secret_env or (webhook and (webhook.url_env or webhook.secret_env)):
        raise ConfigError(
            f"{source}: a deployment has no variables for keyEnv, urlEnv, secretEnv or clientSecretEnv. "
            "Give key, url, secret or clientSecret: the whole config is kept as a secret."
        )
    if replace(config.hosts, enabled=None) not in (Hosts(), Hosts(credentials="secrets-manager")):
        raise ConfigError(
            f"{source}: a deployment keeps hosts' credentials in its own part of Secrets Manager, which its edge "
            "cannot read. Remove hosts.credentials and hosts.secretPrefix."
        )
    check_credentials(config)
    config.hcp_terraform.check_deployable()
    if config.tofu.enabled:
        # The edge loads this too, and does without these modules while OpenTofu is off.
        from cloud_pilot.config.deployed_tofu import check_deployable

        check_deployable(config)
    return config


def _wired(config: Config, wiring: Wiring) -> Config:
    if config.tofu.enabled:
        from cloud_pilot.config.deployed_tofu import check_wired

        check_wired(config.tofu, wiring)
    accounts = (replace(each, region=each.region or wiring.region * (each.type == "aws")) for each in config.providers)
    return replace(
        with_user_pool(config, wiring),
        providers=tuple(deployed_account(account, wiring) for account in accounts),
        store=StoreConfig("aws", wiring.table, wiring.bucket, wiring.region),
        audit=AuditConfig("s3"),
        hosts=Hosts(config.hosts.enabled, "secrets-manager", f"cloud-pilot/{wiring.stage}/hosts"),
    )
