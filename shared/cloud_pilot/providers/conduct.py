"""How every adapter behaves on the wire: how often it tries, how it marks a request, and how it owns to doubt."""

import re

from cloud_pilot.errors import CloudError, OutcomeUnknownError, PilotError

THROTTLED_ATTEMPTS = 8
FAILED_ATTEMPTS = 3
_NOT_IN_TOKEN = re.compile(r"[^\w.=-]", re.ASCII)


def correlation_mark(correlation: str) -> str:
    """For the end of the user agent, which the cloud's own log records."""
    return f" correlation/{_NOT_IN_TOKEN.sub('-', correlation)}"


def in_doubt(error: PilotError) -> OutcomeUnknownError:
    """For a write that `error` ended after it had left."""
    status, request_id = (error.status, error.request_id) if isinstance(error, CloudError) else (None, None)
    return OutcomeUnknownError(
        f"The write was sent, but its outcome is unknown: {error.message} "
        "It may have taken effect, so read the resource's state before you send it again.",
        status=status,
        request_id=request_id,
    )


def dry_run_ignored(operation: str) -> OutcomeUnknownError:
    """For a check that was answered as the write itself would be."""
    return OutcomeUnknownError(
        f"The endpoint ignored the dry-run flag of {operation}, so the write may be made. Check it."
    )
