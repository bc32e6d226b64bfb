"""An issuer's signing keys, kept up to date without letting strangers' tokens decide how often it is asked."""

import math
import threading
import time

import jwt

from cloud_pilot.config.rules import is_secure_url
from cloud_pilot.errors import UnavailableError
from mcp_edge.http.issuer import TIMEOUT_SECONDS, discover, unreachable

FRESH_SECONDS = 300
USABLE_SECONDS = 3_600
"""How long keys still serve while the issuer cannot be reached."""
PAUSE_SECONDS = 10


def fetch_keys(issuer: str) -> tuple[str, list[jwt.PyJWK]]:
    """The issuer's name exactly as its tokens spell it, and its keys."""
    metadata = discover(issuer)
    if not is_secure_url(address := str(metadata.get("jwks_uri")).partition("?")[0]):
        raise unreachable(issuer, f"its jwks_uri, {address[:200]}, is not an https:// URL")
    # Some issuers' firewalls turn away Python's own user agent.
    headers = {"User-Agent": "cloud-pilot"}
    try:
        keys = jwt.PyJWKClient(metadata["jwks_uri"], timeout=TIMEOUT_SECONDS, headers=headers).get_jwk_set().keys
    except (jwt.PyJWTError, ValueError, OSError):
        raise unreachable(issuer, "its keys cannot be fetched") from None
    return metadata["issuer"], [key for key in keys if key.public_key_use in ("sig", None)]


class SigningKeys:
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer
        self._held: tuple[str, list[jwt.PyJWK]] = (issuer, [])
        self._fetched = self._tried = -math.inf
        self._problem = ""
        self._fetching = threading.Lock()

    def find(self, key_id: str | None) -> tuple[str, jwt.PyJWK | None]:
        """The issuer's name, and the key if it has one of that id. Raises if that cannot be told."""
        key = self._known(key_id)
        is_due = key is None or time.monotonic() - self._fetched > FRESH_SECONDS
        # Only those who have nothing to go on wait for another's fetch, and not while the issuer is known to be down.
        if is_due and self._fetching.acquire(blocking=key is None and not self._problem):
            try:
                self._refresh()
            finally:
                self._fetching.release()
            key = self._known(key_id)
        if key is None and self._problem:
            raise UnavailableError(self._problem, code="issuer_unavailable")
        return self._held[0], key

    def _known(self, key_id: str | None) -> jwt.PyJWK | None:
        keys = self._held[1] if time.monotonic() - self._fetched < USABLE_SECONDS else []
        return next((key for key in keys if key.key_id == key_id or (key_id is None and len(keys) == 1)), None)

    def _refresh(self) -> None:
        if time.monotonic() - self._tried >= PAUSE_SECONDS:
            try:
                self._held, self._fetched, self._problem = fetch_keys(self._issuer), time.monotonic(), ""
            except UnavailableError as error:
                self._problem = error.message
            self._tried = time.monotonic()
