"""Requests to listed hosts only, with no credentials, bounded in size and time."""

import queue
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

import urllib3
from urllib3.util import Url, parse_url

from cloud_pilot import __version__
from cloud_pilot.changes.webhook_delivery import pool_for
from cloud_pilot.config.rules import is_loopback
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError, NotFoundError, RefusedError, UnavailableError

MAX_DOWNLOAD_BYTES = 50 << 20

_REDIRECTS = 5
_PAUSES = (0.25, 1.0)
_BUSY = (429, 500, 502, 503, 504)
_TIMEOUT = urllib3.Timeout(connect=5, read=60)


@dataclass(frozen=True)
class Answer:
    url: str
    """After any redirects."""
    status: int
    headers: Mapping[str, str]
    body: bytes


class Web:
    def __init__(self, hosts: Iterable[str], deadline: Deadline) -> None:
        """Each host has its port, unless that is 443."""
        self._hosts = sorted({host.lower().removesuffix(":443") for host in hosts})
        self.deadline = deadline

    def request(self, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None) -> Answer:
        """A GET, or a POST that is safe to repeat. Raises NotFoundError where a stranger is told that nothing is."""
        for _ in range(_REDIRECTS + 1):
            target = self._permitted(url)
            answer = self._patiently(target, headers or {}, body)
            if answer.status not in (301, 302, 303, 307, 308):
                return _accepted(answer, target)
            with suppress(ValueError):
                url = urljoin(url, answer.headers.get("Location", ""))
        raise UnavailableError(f"{target.netloc} redirects more than {_REDIRECTS} times. Use the final address.")

    def _permitted(self, url: str) -> Url:
        try:
            target = parse_url(url)
        except ValueError:
            raise RefusedError("The address is not a valid URL. Correct it.") from None
        host = (target.netloc or "").removesuffix(":443")
        if host not in self._hosts:
            raise RefusedError(
                f"Nothing is fetched from {host}, only from {', '.join(self._hosts)}. "
                "The operator can add a host for modules to tofu.moduleHosts."
            )
        is_local = target.scheme == "http" and is_loopback((target.host or "").strip("[]"))
        if target.auth or not (target.scheme == "https" or is_local):
            raise RefusedError(f"{host} is reached only over https, with no user name or password. Change the URL.")
        return target

    def _patiently(self, target: Url, headers: Mapping[str, str], body: bytes | None) -> Answer:
        answer = self._in_time(target, headers, body)
        for pause in _PAUSES:
            asked = answer.headers.get("Retry-After", "")
            seconds = int(asked) if asked.isdecimal() and len(asked) < 9 else pause
            if answer.status not in _BUSY or seconds > min(10, self.deadline.remaining() / 2):
                break
            self.deadline.sleep(seconds)
            answer = self._in_time(target, headers, body)
        return answer

    def _in_time(self, target: Url, headers: Mapping[str, str], body: bytes | None) -> Answer:
        # Socket time-outs bound neither a name lookup nor an answer that trickles in, so the wait is on a thread.
        outcomes: queue.Queue[Answer | Exception] = queue.Queue()

        def work() -> None:
            try:
                outcomes.put(self._exchange(target, headers, body))
            except Exception as error:  # noqa: BLE001 - raised again below
                outcomes.put(error)

        self.deadline.check()
        threading.Thread(target=work, daemon=True).start()
        while left := self.deadline.remaining():
            with suppress(queue.Empty):
                if isinstance(outcome := outcomes.get(timeout=min(left, 0.1)), Exception):
                    raise outcome
                return outcome
        if self.deadline.until_end():
            raise self.deadline.error()
        raise UnavailableError(f"{target.netloc} did not answer in time. Try again later.", code="timeout")

    def _exchange(self, target: Url, headers: Mapping[str, str], body: bytes | None) -> Answer:
        content = bytearray()
        try:
            with (
                pool_for(target) as pool,
                pool.request(
                    "GET" if body is None else "POST",
                    target.url,
                    body=body,
                    headers={"User-Agent": f"cloud-pilot/{__version__}", **headers},
                    timeout=_TIMEOUT,
                    retries=False,
                    redirect=False,
                    preload_content=False,
                ) as response,
            ):
                while self.deadline.remaining() and (chunk := response.read1(1 << 16)):
                    content += chunk
                    if len(content) > MAX_DOWNLOAD_BYTES:
                        raise LimitError(
                            f"{target.netloc} sent more than {MAX_DOWNLOAD_BYTES >> 20} MB. Use a smaller package."
                        )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise UnavailableError(
                f"{target.netloc} could not be reached ({type(error).__name__}). Check the network and HTTPS_PROXY. "
                "A closed network needs tofu.registry or tofu.providerMirror."
            ) from None
        self.deadline.check()
        return Answer(target.url, response.status, response.headers, bytes(content))


def _accepted(answer: Answer, target: Url) -> Answer:
    if answer.status in (401, 404, 410):
        raise NotFoundError(f"{target.netloc} has nothing public at {target.path}. Check the address.")
    if answer.status == 429:
        raise UnavailableError(f"{target.netloc} is limiting requests (429). Try again later.", code="rate_limited")
    if answer.status not in (200, 204):
        raise UnavailableError(f"{target.netloc} answered {answer.status} for {target.path}. Try again later.")
    return answer
