"""Turns what botocore parses into plain JSON, losing nothing."""

import math
import re
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from botocore.eventstream import EventStream
from botocore.exceptions import ReadTimeoutError
from botocore.response import StreamingBody
from botocore.utils import parse_timestamp
from urllib3.exceptions import ReadTimeoutError as SocketTimeoutError

from cloud_pilot import jsontext
from cloud_pilot.deadline import Deadline

MAX_STREAM_BYTES = 16 * 2**20
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z", re.ASCII)


def parse_time(value: Any) -> datetime:
    """botocore's parser takes any form, at a cost that is half of a long listing's. Nearly all times have this one."""
    is_usual = isinstance(value, str) and _ISO_TIME.fullmatch(value)
    return datetime.fromisoformat(value) if is_usual else parse_timestamp(value)


class Converter:
    """Converts one response. `incomplete` then says what a stream had beyond the limits."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self.incomplete = ""

    def convert(self, value: Any) -> Any:
        if type(value) is str or value is None:
            return value
        if isinstance(value, dict):
            return {key: item if type(item) is str else self.convert(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.convert(item) for item in value]
        if isinstance(value, int):
            # As a JSON number it would be rounded by JavaScript, in the sandbox and in most clients.
            return value if abs(value) <= jsontext.MAX_SAFE_INTEGER else str(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else jsontext.dumps(value)
        if isinstance(value, datetime):
            moment = value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
            return moment.isoformat().replace("+00:00", "Z")
        if isinstance(value, StreamingBody):
            return jsontext.from_bytes(self._body(value))
        if isinstance(value, EventStream):
            return self._events(value)
        return jsontext.from_bytes(value)

    def _body(self, stream: StreamingBody) -> bytearray:
        body = bytearray()
        for chunk in stream.iter_chunks(2**16):
            body += chunk
            if len(body) > MAX_STREAM_BYTES or not self._deadline.remaining():
                stream.close()
                del body[MAX_STREAM_BYTES:]
                self.incomplete = f"Only the first {len(body)} bytes of the body were read. Use Range for the rest."
                break
        return body

    def _events(self, stream: Any) -> list[Any]:
        events: list[Any] = []
        size = 0
        with closing(stream):
            try:
                for event in stream:
                    events.append(self.convert(event))
                    size += len(jsontext.dumps(events[-1]))
                    if size > MAX_STREAM_BYTES or self._deadline.remaining() < 1:
                        break
                else:
                    return events
            except (ReadTimeoutError, SocketTimeoutError):
                pass
        self.incomplete = f"The event stream was closed after {len(events)} events, at the size or time limit."
        return events
