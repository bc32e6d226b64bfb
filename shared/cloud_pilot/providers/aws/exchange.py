"""Ties a shared botocore client to the call in progress: its credentials, deadline and rule for resending."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from botocore.credentials import ReadOnlyCredentials
from botocore.exceptions import ConnectTimeoutError, EndpointConnectionError, ProxyConnectionError
from botocore.retries import standard

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError
from cloud_pilot.providers.conduct import FAILED_ATTEMPTS, THROTTLED_ATTEMPTS, correlation_mark

NEVER_CONNECTED = (EndpointConnectionError, ConnectTimeoutError, ProxyConnectionError)

_events = standard.RetryEventAdapter()
_throttling = standard.ThrottlingErrorDetector(_events)
_transient = standard.StandardRetryConditions(max_attempts=FAILED_ATTEMPTS)
_backoff = standard.ExponentialBackoff(max_backoff=4, throttling_detector=_throttling)


@dataclass
class Exchange:
    credentials: ReadOnlyCredentials
    deadline: Deadline
    params: Mapping[str, Any]
    changes: bool = False
    check_region: Callable[[str], None] | None = None
    correlation: str = ""
    in_doubt: bool = False
    """Whether some attempt may have taken effect without saying so."""
    was_sent: bool = False


current: ContextVar[Exchange] = ContextVar("exchange")


class CurrentCredentials:
    """Stands in for credentials in a client that all accounts and callers share, so a client holds nobody's."""

    method = "cloud-pilot"
    account_id = None

    def load_credentials(self) -> "CurrentCredentials":
        return self

    def get_frozen_credentials(self) -> ReadOnlyCredentials:
        return current.get().credentials

    def get_deferred_property(self, name: str) -> Callable[[], None]:
        return lambda: None


def before_send(request: Any, **_: Any) -> None:
    exchange = current.get()
    exchange.deadline.check()
    if exchange.correlation:
        # The signature does not cover this header.
        request.headers["User-Agent"] += correlation_mark(exchange.correlation).encode()
    context = request.context
    context["read_timeout"] = max(exchange.deadline.remaining(), 0.01)
    # S3 sends a request on to the bucket's own region, which policy may not allow.
    if exchange.check_region and "s3_redirect" in context and (region := context.get("signing", {}).get("region")):
        exchange.check_region(region)
    exchange.was_sent = True


def needs_retry(**event: Any) -> float | None:
    """Replaces botocore's own rule, which would resend a write after a time-out."""
    if event["response"] and event["response"][0].status_code < 300:
        return None
    exchange, attempt = current.get(), _events.create_retry_context(**event)
    if _throttling.is_throttling_error_from_context(attempt) and attempt.get_error_code() != "LimitExceededException":
        again = attempt.attempt_number < THROTTLED_ATTEMPTS
    else:
        exchange.in_doubt |= _may_have_run(attempt)
        # botocore makes up a token that was left out, but sends an empty one as it is.
        tokened = any(exchange.params.get(name, "made up") for name in attempt.operation_model.idempotent_members)
        # LimitExceededException is throttling in some services and a full quota in others, so it gets few attempts.
        repeatable = not exchange.changes or tokened or attempt.get_error_code() == "LimitExceededException"
        again = repeatable and _transient.is_retryable(attempt)
    if not again or (delay := _backoff.delay_amount(attempt)) >= exchange.deadline.remaining():
        return None
    exchange.deadline.sleep(delay)
    return 0


def _may_have_run(attempt: Any) -> bool:
    if attempt.http_response is not None:
        return bool(attempt.http_response.status_code >= 500 or attempt.http_response.status_code == 408)
    return not isinstance(attempt.caught_exception, (PilotError, *NEVER_CONNECTED))
