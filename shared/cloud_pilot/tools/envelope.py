"""The one JSON object that every tool answers with."""

import json
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.errors import PilotError

Result = dict[str, Any]

MAX_BYTES = 24_000
"""8,000 tokens. Ids and JSON punctuation come to about three bytes a token, where prose has four."""

_MESSAGE_BYTES = 2_500
# The MCP libraries give up on JSON at 200 levels.
_DEEPEST = 180


def sendable(result: Result) -> tuple[Result, int]:
    """The result in a form that every transport can write, and its size. Data may hold what is no character."""
    text = jsontext.dumps(result)
    try:
        return result, len(text.encode())
    except UnicodeEncodeError:
        mended = json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        return sendable(_warning(mended, "The data holds halves of characters, which are shown as U+FFFD."))


def shallow(page: Result) -> Result:
    """Without its data, if that is nested more deeply than a client can read."""
    level = [page.get("result")]
    for _ in range(_DEEPEST):
        nests = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [item for nest in nests for item in nest]):
            return page
    advice = f"The result is left out: it is nested over {_DEEPEST} levels deep. Select a part, or use to_string(@)."
    return _warning({**page, "result": None}, advice)


def _warning(result: Result, text: str) -> Result:
    return {**result, "warnings": [*result.get("warnings", ()), text]}


def failure(error: PilotError) -> Result:
    code, message = jsontext.shortened(error.code, 200), jsontext.shortened(error.message, _MESSAGE_BYTES)
    return {"status": "error", "error": {"code": code, "message": message}}
