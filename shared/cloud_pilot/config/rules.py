"""Checks that the sections of the configuration share."""

import re
from ipaddress import ip_address

NAME = re.compile(r"\w[\w .@+-]{0,63}")
NAME_RULE = "name must be up to 64 letters, digits, spaces or . _ @ + -"


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_secure_url(url: str) -> bool:
    """HTTPS, or HTTP that does not leave the machine; with no user, query or fragment."""
    found = re.fullmatch(r"(https?)://(?:\[([\da-fA-F:]+)\]|([\w.-]+))(:\d{1,5})?(/[\w./~%-]*)?", url, re.ASCII)
    return bool(found and (found[1] == "https" or is_loopback(found[2] or found[3])))
