"""Takes secrets whose values are known out of text that may repeat them: as they are, encoded, or cut short."""

import base64
import html
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from urllib.parse import quote, quote_plus

from cloud_pilot.errors import CloudError, PilotError

MASK = "[masked by cloud-pilot]"
# Shorter values are emulators' dummies or ordinary words, and replacing those everywhere would corrupt answers.
SHORTEST_CREDENTIAL = 16
SHORTEST_VALUE = 4
_SHORTEST_START = 12
_SHORTEST_IN_BASE64 = 8
_GOES_ON = re.compile(r"[\w/:-]")
_PROBE = 8
_WORD = re.compile(rf"\S{{{SHORTEST_CREDENTIAL},}}")


def in_base64(text: str) -> list[str]:
    """Base64 has three spellings, by where the text starts. The groups at each end depend on its neighbours."""
    return [base64.b64encode(b" " * offset + text.encode()).decode()[4:-4] for offset in range(3)]


def spellings(secret: str) -> list[str]:
    """As it is, in a URL, in JSON, in XML and in base64. The longest comes first, since it may hold another."""
    escaped = json.dumps(secret)[1:-1]
    forms = {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), html.escape(secret, quote=False)}
    forms |= {escaped, escaped.replace("/", "\\/"), escaped.replace("/", "\\\\/")}
    forms.update(form for form in in_base64(secret) if len(form) >= _SHORTEST_IN_BASE64)
    return sorted(forms, key=len, reverse=True)


_credential_spellings = lru_cache(1024)(spellings)


def _forms_of(credentials: Iterable[str]) -> list[str]:
    return [form for each in credentials if len(each) >= SHORTEST_CREDENTIAL for form in _credential_spellings(each)]


def without_credentials(text: str, credentials: Iterable[str]) -> str:
    """Whole ones only, which is quick enough for an answer of any size."""
    for form in _forms_of(credentials):
        text = text.replace(form, MASK)
    return text


def without_traces(message: str, credentials: Iterable[str]) -> str:
    """Also any 16 characters of one in a row: a message may have been cut in the middle of a token."""
    forms = _forms_of(credentials := list(credentials))
    known = "\n".join(forms)
    return _WORD.sub(lambda word: _without_parts(word[0], known), without_credentials(message, credentials))


def without_values(message: str, secrets: Iterable[str]) -> str:
    """For secrets that were sent as parameters: whole, or cut at the end.

    Other parts stay, since such a value is often an address or a document, and has much in common with any message.
    """
    quotable = {secret[: len(message) + _PROBE] for secret in secrets if len(secret) >= SHORTEST_VALUE}
    forms = sorted({form for secret in quotable for form in spellings(secret)}, key=len, reverse=True)
    for form in forms:
        message = message.replace(form, MASK)
    for head in sorted({form[:_SHORTEST_START] for form in forms if len(form) > _SHORTEST_START}):
        if head in message:
            message = _without_starts(message, head, [form for form in forms if form.startswith(head)])
    return message


def _without_starts(message: str, head: str, forms: list[str]) -> str:
    kept, done, at = "", 0, 0
    while (start := message.find(head, at)) >= 0:
        at = start + max(_alike(message[start : start + len(form)], form) for form in forms)
        if not _GOES_ON.match(message, at):
            kept, done = kept + message[done:start] + MASK, at
    return kept + message[done:]


def clean(error: PilotError, credentials: Iterable[str]) -> None:
    """On a bad signature a cloud quotes the request, token and all. So may a proxy, on any fault."""
    credentials = list(credentials)
    error.message, error.code = without_traces(error.message, credentials), without_traces(error.code, credentials)
    error.args = (error.message,)
    if isinstance(error, CloudError) and error.request_id:
        error.request_id = without_traces(error.request_id, credentials)


def _alike(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _without_parts(word: str, known: str) -> str:
    kept, done = "", 0
    for probe in range(0, len(word) - _PROBE + 1, _PROBE):
        at = known.find(word[probe : probe + _PROBE]) if probe >= done else -1
        if at >= 0:
            start = probe - _alike(word[done:probe][::-1], known[max(at - probe, 0) : at][::-1])
            end = probe + _alike(word[probe:], known[at : at + len(word)])
            if end - start >= SHORTEST_CREDENTIAL:
                kept, done = kept + word[done:start] + MASK, end
    return kept + word[done:]
