"""Calls to the AWS services that hold the stores. They use the process's own credentials, never an account's role."""

import threading
from collections.abc import Collection
from typing import Any, Literal

from cloud_pilot import __version__
from cloud_pilot.config.model import StoreConfig
from cloud_pilot.errors import UnavailableError


class AwsService:
    def __init__(self, name: Literal["dynamodb", "s3"], config: StoreConfig) -> None:
        self._name, self._config = name, config
        self._lock = threading.Lock()
        self._client: Any = None

    def call(self, method: str, *, expect: Collection[str] = (), **params: Any) -> dict[str, Any]:
        """The response, with its body read. An error whose code is in `expect` is a response that has `Error`."""
        from botocore.exceptions import BotoCoreError, ClientError
        from urllib3.exceptions import HTTPError

        try:
            response: dict[str, Any] = getattr(self._connect(), method)(**params)
            if "Body" in response:
                response["Body"] = response["Body"].read()
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            if code in expect:
                return dict(error.response)
            # The service's own message can quote the request, with its session token.
            raise self.failure(f"{error.operation_name} answered {code}") from None
        except (BotoCoreError, HTTPError, OSError) as error:
            raise self.failure(type(error).__name__) from None
        return response

    def failure(self, cause: str) -> UnavailableError:
        what = f"S3 bucket {self._config.bucket}" if self._name == "s3" else f"DynamoDB table {self._config.table}"
        return UnavailableError(
            f"The {what} cannot be used: {cause}. Check that it exists in store.region, that it can be reached, "
            "and that this process has credentials with the rights in docs/storage.md.",
            code="store_unavailable",
        )

    def _connect(self) -> Any:
        with self._lock:
            if self._client is None:
                from botocore.config import Config
                from botocore.session import Session

                # Three attempts at a silent service, with their pauses, leave time to answer the caller.
                options = Config(
                    connect_timeout=2,
                    read_timeout=3,
                    retries={"mode": "standard", "total_max_attempts": 3},
                    max_pool_connections=64,
                    tcp_keepalive=True,
                    user_agent_extra=f"cloud-pilot/{__version__}",
                )
                config = self._config
                self._client = Session(profile=config.profile or None).create_client(
                    self._name, config.region or None, endpoint_url=config.endpoint or None, config=options
                )
            return self._client
