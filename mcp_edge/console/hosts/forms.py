"""Between a host and the fields of its forms."""

import re
from collections.abc import Mapping
from typing import Any

from cloud_pilot.hosts import entered
from cloud_pilot.hosts.editing import LISTS, SWITCHES
from cloud_pilot.hosts.model import Credential, Host

_TEXTS = ("address", "user", "description")


def fields_in(form: Mapping[str, str]) -> dict[str, Any]:
    port = form.get("port", "").strip() or "22"
    return {
        **{name: form.get(name, "") for name in _TEXTS},
        **{name: form.get(name, "").splitlines() for name in LISTS},
        **{name: name in form for name in SWITCHES},
        "port": int(port) if re.fullmatch(r"[0-9]{1,5}", port) else 0,
    }


def credential_in(form: Mapping[str, str]) -> Credential:
    if form["action"] == "password":
        return entered.password(form.get("password", ""))
    return entered.private_key(form.get("key", ""), form.get("passphrase", ""))


def typed(form: Mapping[str, str], host: Host | None) -> dict[str, Any]:
    """What the form starts with: what was just sent, else the host as it is."""
    # A browser sends lines with CRLF, and a page would spell the CR out.
    sent = {name: tuple(text.splitlines()) for name, text in form.items()}
    values: Mapping[str, Any] = sent or (vars(host) if host else {"port": 22})
    found = {name: values.get(name, "") for name in ("alias", "port", *_TEXTS, *LISTS, *SWITCHES)}
    return {name: "\n".join(value) if isinstance(value, tuple) else value for name, value in found.items()}
