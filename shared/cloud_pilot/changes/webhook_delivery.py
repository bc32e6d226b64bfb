"""Posts to a URL that is itself a secret, within a fixed time."""

import logging
import queue
import threading
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.util import Url, parse_url

from cloud_pilot.config.rules import is_loopback
from cloud_pilot.errors import ConfigError, UnavailableError

TOTAL_SECONDS = 5.0

_THREAD = "cloud-pilot-webhook"
_TIMEOUT = urllib3.Timeout(total=2.0)
_RETRY = urllib3.Retry(
    total=2,
    other=0,
    allowed_methods=["POST"],
    status_forcelist=[408, 429, 500, 502, 503, 504],
    backoff_factor=0.25,
    raise_on_status=False,
    respect_retry_after_header=False,
)
_LOGGERS = ("urllib3.connection", "urllib3.connectionpool", "urllib3.response", "urllib3.util.retry")


class Receiver:
    def __init__(self, url: str) -> None:
        target = _parse(url)
        if target.auth or not (target.scheme == "https" or (target.scheme == "http" and _is_loopback(target))):
            raise ConfigError(
                "The URL of approvals.webhook must start with https:// (or http:// for loopback), "
                "and hold no user name or password."
            )
        self._url = target.url
        self._pool = pool_for(target)
        # urllib3 logs the URL of each request and retry.
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_from_another_thread)

    def post(self, body: bytes, headers: Mapping[str, str]) -> None:
        """Every attempt carries the same body and headers. Raises `UnavailableError` unless one is answered 2xx."""
        # Socket time-outs bound neither a name lookup nor an answer that trickles in, so the wait is on a thread.
        outcome: queue.Queue[str] = queue.Queue()
        threading.Thread(target=lambda: outcome.put(self._problem(body, headers)), name=_THREAD, daemon=True).start()
        problem = "it did not answer in time"
        with suppress(queue.Empty):
            problem = outcome.get(timeout=TOTAL_SECONDS)
        if problem:
            raise UnavailableError(
                f"The webhook was not delivered: {problem}. Check the receiver, and approvals.webhook in the config.",
                code="webhook_failed",
            )

    def _problem(self, body: bytes, headers: Mapping[str, str]) -> str:
        """Says nothing from an exception's text or the answer's body, as either may quote the URL."""
        try:
            response = self._pool.request(
                "POST",
                self._url,
                body=body,
                headers=headers,
                timeout=_TIMEOUT,
                retries=_RETRY,
                redirect=False,
                preload_content=False,
            )
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            return f"the request failed ({type(getattr(error, 'reason', None) or error).__name__})"
        response.close()
        if 300 <= response.status < 400:
            return f"it answered {response.status}, and redirects are not followed"
        return "" if 200 <= response.status < 300 else f"it answered {response.status}"


def _from_another_thread(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD


def _parse(url: str) -> Url:
    """An empty `Url` for what is not one, since the parser's own error quotes its input."""
    with suppress(ValueError):
        if (parsed := parse_url(url)).host:
            return parsed
    return Url()


def _is_loopback(url: Url) -> bool:
    return is_loopback((url.host or "").strip("[]"))


def pool_for(target: Url) -> urllib3.PoolManager:
    address = getproxies().get("https")
    if not address or _is_loopback(target) or proxy_bypass(target.netloc or ""):
        return urllib3.PoolManager()
    proxy = _parse(address if "://" in address else f"http://{address}")
    if proxy.scheme not in ("http", "https"):
        raise ConfigError("HTTPS_PROXY must be an http:// or https:// URL. Correct it, or list the host in NO_PROXY.")
    headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth)) if proxy.auth else None
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers)
