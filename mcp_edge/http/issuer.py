"""Finds an OAuth issuer's metadata."""

from typing import Any
from urllib.parse import urlsplit

import urllib3

from cloud_pilot.errors import UnavailableError

TIMEOUT_SECONDS = 4


def discover(issuer: str) -> dict[str, Any]:
    """From OpenID Connect's address, else that of RFC 8414. A document that names another issuer is refused."""
    base, parts = issuer.rstrip("/"), urlsplit(issuer.rstrip("/"))
    places = (
        f"{base}/.well-known/openid-configuration",
        f"{parts.scheme}://{parts.netloc}/.well-known/oauth-authorization-server{parts.path}",
    )
    for place in places:
        try:
            reply = urllib3.request("GET", place, timeout=TIMEOUT_SECONDS, retries=False)
            if reply.status != 200:
                continue
            metadata: dict[str, Any] = reply.json()
            named = metadata["issuer"].rstrip("/")
        except (urllib3.exceptions.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise unreachable(issuer, type(error).__name__) from None
        if named != base:
            raise unreachable(issuer, f"it calls itself {named[:200]}")
        return metadata
    raise unreachable(issuer, "it has no metadata at either well-known address")


def unreachable(issuer: str, why: str) -> UnavailableError:
    return UnavailableError(
        f"The issuer {issuer} cannot be used ({why}). Check http.oauth.issuer, and that it can be reached.",
        code="issuer_unavailable",
    )
