"""The one JSON object that every tool answers with."""

from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.errors import PilotError

Result = dict[str, Any]

MAX_BYTES = 24_000
"""8,000 tokens. Ids and JSON punctuation come to about three bytes a token, where prose has four."""

_MESSAGE_BYTES = 2_500


def failure(error: PilotError) -> Result:
    code, message = jsontext.shortened(error.code, 200), jsontext.shortened(error.message, _MESSAGE_BYTES)
    return {"status": "error", "error": {"code": code, "message": message}}
