"""The one JSON object that every tool answers with."""

from typing import Any

from cloud_pilot.errors import PilotError

Result = dict[str, Any]

MAX_BYTES = 24_000
"""8,000 tokens. Ids and JSON punctuation come to about three bytes a token, where prose has four."""

_MESSAGE_LENGTH = 2_000


def failure(error: PilotError) -> Result:
    message = error.message if len(error.message) <= _MESSAGE_LENGTH else error.message[:_MESSAGE_LENGTH] + "..."
    return {"status": "error", "error": {"code": error.code[:200], "message": message}}
