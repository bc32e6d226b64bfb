"""Writes the events that go to the guest, and reads its reports, which are not to be trusted."""

import json
import math
import re
import struct
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.sandbox import faults
from cloud_pilot.sandbox.limits import MAX_CONTAINERS, MAX_DEPTH, MAX_MESSAGE_BYTES

SEED_BYTES = 16
TIMER_EVENT = b'["timer"]'

# JSON.stringify escapes a surrogate only where it stands alone. An escaped backslash is matched so as to step over it.
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_BACKSLASH_OR_SURROGATE = re.compile(rf"(\\\\)|{_SURROGATE.pattern}")


def start_event(code: bytes, seed: bytes, start_ms: int | None) -> bytes:
    """JavaScript source, in which the script's first line is the first line."""
    words = jsontext.encode(struct.unpack("<4I", seed))
    # The engine takes a C string. A NUL is valid only in a literal or a comment, where its escape means the same.
    return b'["start", %b, %b, (async function () {%b\n})]' % (
        words,
        jsontext.encode(start_ms),
        code.replace(b"\0", rb"\x00"),
    )


def answer_event(call_id: int, value: Any) -> bytes:
    event = jsontext.encode(["answer", call_id, value])
    if len(event) > MAX_MESSAGE_BYTES:
        raise faults.response_too_large()
    if b"NaN" in event or b"Infinity" in event:
        # Python writes these floats bare, which is not JSON.
        return jsontext.encode(json.loads(event, parse_constant=str))
    return event


def parse(line: bytes) -> Any:
    """One line of a report, as plain JSON of bounded size and depth, with finite numbers and text that encodes."""
    containers = line.count(b"[") + line.count(b"{")
    if containers > MAX_CONTAINERS:
        raise faults.output_too_large()
    text = line.decode(errors="replace")
    if _SURROGATE.search(text):
        text = _BACKSLASH_OR_SURROGATE.sub(lambda found: found[1] or "\ufffd", text)
    try:
        message = _DECODER.decode(text)
    except (ValueError, RecursionError):
        raise faults.engine_failed() from None
    if containers > MAX_DEPTH and _is_too_deep(message):
        raise faults.engine_failed()
    return message


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _is_too_deep(message: Any) -> bool:
    level = [message] if isinstance(message, list | dict) else []
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
