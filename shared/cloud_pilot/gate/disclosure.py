"""Decides what of a cloud's answer may be seen: never our own credentials, and secrets only with allowSecrets."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from typing import Any

from cloud_pilot import echoes, jsontext
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.masking import mask, mask_text, rewrite_base64

_LONGEST_RECORDED = 4_096
_BINARY = re.compile(r'(?<=\{"\$base64":")[\w+/=]++')


def without_own_credentials(data: dict[str, Any], admitted: Admitted) -> tuple[dict[str, Any], int, bool]:
    """The data, its size as JSON, and whether anything had to be taken out."""
    text = jsontext.dumps(data)
    remove = partial(echoes.without_credentials, credentials=own_credentials(admitted))
    has_binary = jsontext.BASE64_KEY in text
    clean = remove(_BINARY.sub(lambda found: rewrite_base64(found[0], remove), text) if has_binary else text)
    return (data, len(text), False) if clean == text else (json.loads(clean), len(clean), True)


def without_secrets(data: dict[str, Any], admitted: Admitted) -> tuple[Any, int]:
    """The data, and how many values were masked."""
    if admitted.policy.account.allow_secrets:
        return data, 0
    masked, secrets = mask(data, admitted.call.operation.output, admitted.shapes)
    return masked, len(secrets)


def holds_secrets(params: Mapping[str, Any], admitted: Admitted) -> bool:
    """Whether parameters that were taken from an answer hold anything that the caller may not see."""
    if admitted.policy.account.allow_secrets:
        return False
    return bool(mask(params, admitted.call.operation.input, admitted.shapes)[1])


def clean_error(error: PilotError, admitted: Admitted) -> None:
    clean_message(error, admitted.adapter.own_secrets(admitted.call.actor), admitted.secrets)


def clean_message(error: PilotError, credentials: Iterable[str], secrets: Iterable[str]) -> None:
    """Clouds quote parameters, and on a bad signature the session token, in their errors."""
    echoes.clean(error, credentials)
    error.message = mask_text(echoes.without_values(error.message, secrets))
    error.args = (error.message,)


def holds_credentials(parts: Sequence[bytes], credentials: Iterable[str]) -> bool:
    """Whether one is in an answer that was not parsed: as it is, URL-encoded, escaped for JSON, or in base64."""
    forms = (form for each in credentials for form in echoes.spellings(each) if len(form) >= echoes.SHORTEST_VALUE)
    return any(form.encode() in part for form in forms for part in parts)


def own_credentials(admitted: Admitted) -> list[str]:
    return [
        each for each in admitted.adapter.own_secrets(admitted.call.actor) if len(each) >= echoes.SHORTEST_CREDENTIAL
    ]


def recordable(value: Any) -> Any:
    """Masked parameters as the audit log and tool results have them: binary and long values by size and checksum."""
    if isinstance(value, dict):
        return {key: recordable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [recordable(item) for item in value]
    if isinstance(value, str) and len(value) > _LONGEST_RECORDED:
        return {"$start": value[:_LONGEST_RECORDED], **recordable(value.encode())}
    if isinstance(value, bytes):
        return {"$bytes": len(value), "$sha256": sha256(value).hexdigest()}
    return value
