"""One botocore client per service and region, shared by every account: a client each would make fan-out slow."""

import threading
from typing import Any

from botocore import handlers
from botocore.config import Config
from botocore.session import Session

from cloud_pilot.providers.aws import exchange
from cloud_pilot.providers.aws.sessions import new_session
from cloud_pilot.providers.contract import Account

_MAX_CLIENTS = 400
# These find their host by asking the service, and the answer differs by account.
_HOST_BY_ACCOUNT = ("timestream-query", "timestream-write")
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

    def get(self, account: Account, service: str, region: str) -> Any:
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
        config = Config(**_CONFIG)  # type: ignore[arg-type]
        client: Any = session.create_client(service, region, endpoint_url=endpoint or None, config=config)
        self._sessions[profile] = session
        scope = client.meta.service_model.service_id.hyphenize()
        client.meta.events.unregister(f"needs-retry.{scope}", unique_id=f"retry-config-{scope}")
        client.meta.events.register(f"needs-retry.{scope}", exchange.needs_retry)
        client.meta.events.register("before-send", exchange.before_send)
        return client


def _session(profile: str) -> Session:
    session = new_session(profile)
    session.register_component("credential_provider", exchange.CurrentCredentials())
    # Parameters mean what the API reference says: user data is base64 in every operation, not in all but two.
    for operation in ("ec2.RunInstances", "auto-scaling.CreateLaunchConfiguration"):
        session.unregister(f"before-parameter-build.{operation}", handlers.base64_encode_user_data)  # type: ignore[arg-type]
    return session
