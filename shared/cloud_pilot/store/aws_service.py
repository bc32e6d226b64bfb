"""Calls to the AWS services that cloud-pilot itself runs on."""

import threading
from collections.abc import Collection
from typing import Any

from cloud_pilot import __version__
from cloud_pilot.errors import PilotError, UnavailableError

# A botocore session cannot make two clients at once.
_connecting = threading.Lock()
_SMALL_UPLOAD_BYTES = 2**20


class AwsService:
    def __init__(
        self,
        name: str,
        what: str,
        region: str = "",
        *,
        profile: str = "",
        role: str = "",
        endpoint: str = "",
        attempts: int = 3,
        silence: float = 3,
    ) -> None:
        """`what` names the resource in errors. The usual attempts at a silent service leave time to answer a caller."""
        self._name, self._what = name, what
        self._region, self._profile, self._role, self._endpoint = region, profile, role, endpoint
        self._attempts, self._silence = attempts, silence
        self._client: Any = None

    def call(self, method: str, *, expect: Collection[str] = (), **params: Any) -> dict[str, Any]:
        """The response, with its body read. An error whose code is in `expect` is a response that has `Error`."""
        from botocore.exceptions import BotoCoreError, ClientError
        from urllib3.exceptions import HTTPError

        try:
            response: dict[str, Any] = getattr(self.client, method)(**params)
            if "Body" in response:
                response["Body"] = response["Body"].read()
        except (BotoCoreError, ClientError, HTTPError, OSError) as error:
            if isinstance(error, ClientError) and error.response.get("Error", {}).get("Code") in expect:
                return dict(error.response)
            raise self.explain(error) from None
        return response

    def explain(self, error: BaseException | None) -> PilotError:
        from botocore.exceptions import ClientError

        if isinstance(error, PilotError):
            return error
        if isinstance(error, ClientError):
            # The service's own message can quote the request, with its session token.
            return self.failure(f"{error.operation_name} answered {error.response.get('Error', {}).get('Code', '')}")
        return self.failure(type(error).__name__)

    def failure(self, cause: str) -> UnavailableError:
        return UnavailableError(
            f"The {self._what} cannot be used: {cause}. Check that it exists in {self._region or 'your AWS region'}, "
            "that it can be reached, and that this process has credentials with the right to it.",
            code="store_unavailable",
        )

    @property
    def client(self) -> Any:
        if self._client is None:
            with _connecting:
                self._client = self._client or self._connect()
        return self._client

    def _connect(self) -> Any:
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError

        from cloud_pilot.store.own_session import own_session, role_session

        options = Config(
            connect_timeout=2,
            read_timeout=self._silence,
            retries={"mode": "standard", "total_max_attempts": self._attempts},
            max_pool_connections=64,
            tcp_keepalive=True,
            parameter_validation=False,
            user_agent_extra=f"cloud-pilot/{__version__}",
        )
        try:
            session = (
                role_session(self._profile, self._role, self._region) if self._role else own_session(self._profile)
            )
            client = session.create_client(
                self._name, self._region or None, endpoint_url=self._endpoint or None, config=options
            )
        except BotoCoreError as error:
            raise self.explain(error) from None
        client.meta.events.register("before-sign.s3", _send_small_bodies_at_once)
        return client


def _send_small_bodies_at_once(request: Any, **_: Any) -> None:
    """botocore asks S3's leave before each upload, which doubles the round trips of an audit record."""
    from botocore.utils import determine_content_length

    # A body with a trailing checksum has its size only in this header.
    size = request.headers.get("X-Amz-Decoded-Content-Length") or determine_content_length(request.data)
    if size is not None and int(size) <= _SMALL_UPLOAD_BYTES:
        del request.headers["Expect"]
