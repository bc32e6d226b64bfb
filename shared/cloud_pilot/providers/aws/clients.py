"""One botocore client per service and region, shared by every account: a client each would make fan-out slow."""

import threading
from typing import Any
from urllib.parse import urlsplit

from botocore import handlers
from botocore.config import Config
from botocore.session import Session

from cloud_pilot.errors import ConfigError, InputError
from cloud_pilot.providers.aws import exchange, regions
from cloud_pilot.providers.aws.sessions import metadata_of, models, new_session
from cloud_pilot.providers.aws.values import parse_time
from cloud_pilot.providers.contract import Account

_MAX_CLIENTS = 400
# These find their host by asking the service, and the answer differs by account.
_HOST_BY_ACCOUNT = ("timestream-query", "timestream-write")
_TOKEN_OR_KEYS = {"smithy.api#httpBearerAuth", "aws.auth#sigv4"}
_CONFIG = {
    "connect_timeout": 5,
    "max_pool_connections": 64,
    "retries": {"mode": "standard", "total_max_attempts": 1},
    "account_id_endpoint_mode": "disabled",
    # A client caches S3 Express sessions by bucket, and would lend one caller's to the next.
    "s3_disable_express_session_auth": True,
    # An access point's ARN must not take a request to another region than the one that policy checked.
    "s3": {"use_arn_region": False, "us_east_1_regional_endpoint": "regional"},
}


class Clients:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._clients: dict[tuple[str, ...], Any] = {}
        self._models = models()

    def get(self, account: Account, service: str, region: str) -> Any:
        if self._models is not models():
            with self._lock:
                self._sessions, self._clients, self._models = {}, {}, models()
        profile, endpoint = account.config.profile, account.config.endpoint
        key = (profile, endpoint, service, region, account.name if service in _HOST_BY_ACCOUNT else "")
        if (client := self._clients.get(key)) is not None:
            return client
        with self._lock:
            if key not in self._clients:
                if len(self._clients) >= _MAX_CLIENTS:
                    del self._clients[next(iter(self._clients))]
                self._clients[key] = self._create(profile, endpoint, service, region)
            return self._clients[key]

    def _create(self, profile: str, endpoint: str, service: str, region: str) -> Any:
        session = self._sessions.get(profile) or _session(profile)
        metadata = metadata_of(service)
        # Given the choice, botocore prefers a bearer token from the environment, whoever's it is.
        signing = {"signature_version": "v4"} if {*metadata.get("auth", ())} >= _TOKEN_OR_KEYS else {}
        config = Config(**_CONFIG, **signing)  # type: ignore[arg-type]
        try:
            client: Any = session.create_client(service, region, endpoint_url=endpoint or None, config=config)
            urlsplit(client.meta.endpoint_url).port  # noqa: B018 - raises for a port that is not a number
        except ValueError as error:
            raise ConfigError(
                f"The AWS settings cannot be used: {error}. Check `endpoint`, AWS_ENDPOINT_URL and the other AWS "
                "variables. An endpoint is a whole URL, such as http://localhost:4566."
            ) from None
        by_default = client.meta.endpoint_url.startswith(f"https://{metadata['endpointPrefix']}")
        if by_default and not endpoint and regions.is_listed("host_by_resource", service, "*"):
            raise InputError(
                f"{service} has a host for each resource, and a caller cannot choose a host. The operator can add "
                "an account entry with that resource's URL as its `endpoint`.",
                code="needs_endpoint",
            )
        self._sessions[profile] = session
        scope = client.meta.service_model.service_id.hyphenize()
        client.meta.events.unregister(f"needs-retry.{scope}", unique_id=f"retry-config-{scope}")
        client.meta.events.register(f"needs-retry.{scope}", exchange.needs_retry)
        client.meta.events.register("before-send", exchange.before_send)
        return client


def _session(profile: str) -> Session:
    session = new_session(profile, models())
    session.register_component("credential_provider", exchange.CurrentCredentials())
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=parse_time)
    # Parameters mean what the API reference says: user data is base64 in every operation, not in all but two.
    for operation in ("ec2.RunInstances", "auto-scaling.CreateLaunchConfiguration"):
        session.unregister(f"before-parameter-build.{operation}", handlers.base64_encode_user_data)  # type: ignore[arg-type]
    return session
