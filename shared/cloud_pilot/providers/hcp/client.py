"""Sends a GET to the configured host, and to no other. An error is in our words: none of a reply's text is in it."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from cloud_pilot import __version__
from cloud_pilot.config.hcp import SEGMENT, HcpTerraform
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError
from cloud_pilot.providers.conduct import FAILED_ATTEMPTS, THROTTLED_ATTEMPTS, correlation_mark
from cloud_pilot.providers.hcp.token import Token
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.request import Outgoing
from cloud_pilot.providers.rest.transport import NoAnswerError, transmit
from cloud_pilot.timing import HAND_OVER_SECONDS, WAIT_SECONDS

_MOST_BYTES = 32 * 2**20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 4.0
# A deployment ends a read early. No pause runs into that, so the caller hears the cause and not just "timeout".
_SPARE_SECONDS = WAIT_SECONDS - HAND_OVER_SECONDS + 1
_SECONDS = re.compile(r"\d{1,6}(\.\d{1,20})?", re.ASCII)
_REQUEST_ID = re.compile(r"[\da-f-]{8,64}", re.ASCII)


@dataclass
class Trace:
    """What became of one request, whether or not it succeeded."""

    attempts: int = 0
    request_id: str | None = None
    token: str = field(default="", repr=False)


class Client:
    def __init__(self, config: HcpTerraform, wiring: Wiring | None) -> None:
        self._config = config
        self._host = urlsplit(config.base_url).netloc
        self._token = Token(config, wiring)

    def get(
        self, path: Sequence[str], query: Mapping[str, str], deadline: Deadline, correlation: str, trace: Trace
    ) -> dict[str, Any]:
        """The reply's document, which has `data`."""
        if not all(map(SEGMENT.fullmatch, path)):
            raise self.unreadable()
        trace.token = self._token.get()
        headers = {
            "authorization": f"Bearer {trace.token}",
            "accept": "application/vnd.api+json",
            "user-agent": f"cloud-pilot/{__version__}{correlation and correlation_mark(correlation)}",
        }
        request = Outgoing("GET", self._host, "/" + "/".join(path), list(query.items()), headers)
        try:
            document = json.loads(self._exchange(request, deadline, trace).body)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict) or not isinstance(document.get("data"), dict | list):
            raise self.unreadable()
        return document

    def unreadable(self) -> CloudError:
        return CloudError(
            f"The answer of {self._host} is not one of HCP Terraform's API. The operator can check "
            "TERRAFORM_API_BASE_URL, which ends in /api/v2, and any proxy.",
            code="bad_answer",
        )

    def _exchange(self, request: Outgoing, deadline: Deadline, trace: Trace) -> RawReply:
        while True:
            deadline.check()
            trace.attempts += 1
            seconds = min(self._config.timeout_ms / 1000, max(deadline.remaining() - _SPARE_SECONDS, 1))
            try:
                reply = transmit(request, self._config.api_url, Deadline(seconds), _MOST_BYTES)
            except NoAnswerError:
                error: CloudError = NoAnswerError(
                    f"{self._host} cannot be reached, or gave no answer in {seconds:.3g} s. Try again, or check the "
                    "network, TERRAFORM_API_BASE_URL, and any proxy or certificate settings."
                )
                attempts, pause = FAILED_ATTEMPTS, 0.0
            else:
                request_id = reply.header("x-request-id")
                trace.request_id = request_id if _REQUEST_ID.fullmatch(request_id) else None
                if reply.status == 200:
                    return reply
                throttled = reply.status == 429
                attempts = THROTTLED_ATTEMPTS if throttled else FAILED_ATTEMPTS * (reply.status >= 500)
                pause = _asked_pause(reply) if throttled else 0.0
                error = self._error(reply.status, pause)
            # On top of what was asked, so that callers who were turned away together do not return together.
            pause += random.uniform(0.5, 1) * min(_FIRST_PAUSE * 2 ** (trace.attempts - 1), _LONGEST_PAUSE)
            if trace.attempts >= attempts or pause >= deadline.remaining() - _SPARE_SECONDS:
                raise error
            deadline.sleep(pause)

    def _error(self, status: int, pause: float) -> CloudError:
        if status == 401:
            self._token.forget()
            code, text = "credentials", f"rejected the token, which may have expired. {self._token.remedy}"
        elif status in (403, 404):
            code, text = "not_found", "has no such thing, or does not let the token read it."
        elif status == 429:
            code, text = "throttled", f"is limiting this token's requests. Try again in {max(pause, 1):.0f} s."
        elif status >= 500:
            code, text = "cloud_error", f"failed with status {status}. Try again later."
        elif status >= 400:
            code, text = "invalid_params", f"refused the request with status {status}. Check the filters' values."
        else:
            code = "bad_answer"
            text = f"answered {status}, and no redirect is followed. The operator can check TERRAFORM_API_BASE_URL."
        return CloudError(f"HCP Terraform {text}", code=code, status=status)


def _asked_pause(reply: RawReply) -> float:
    """HCP Terraform gives seconds, with a fraction, in its own header. A proxy before it may use the standard one."""
    texts = (reply.header(name).strip() for name in ("x-ratelimit-reset", "retry-after"))
    return max((float(text) for text in texts if _SECONDS.fullmatch(text)), default=0.0)
