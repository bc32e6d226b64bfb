"""What every adapter accepts, so that nothing works on a laptop and fails when deployed."""

import json
import re
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.errors import LimitError
from cloud_pilot.store.formats import check_format

MAX_VALUE_BYTES = 100 << 20
MAX_KEY_BYTES = 1024
_BLOB_KEY = re.compile(r"(\w[\w.-]*/)*(\w[\w.-]*)?", re.ASCII)


def is_record_key(*names: str) -> bool:
    return all(0 < len(name.encode()) <= MAX_KEY_BYTES for name in names)


def encode_record(group: str, key: str, value: dict[str, Any]) -> bytes:
    if not is_record_key(group, key):
        raise ValueError(f"a record's group and key each take 1 to {MAX_KEY_BYTES} bytes")
    data = jsontext.encode(value)
    if len(data) > MAX_VALUE_BYTES:
        raise LimitError(f"A record takes at most {MAX_VALUE_BYTES >> 20} MB. Split the work into smaller parts.")
    return data


def decode_record(data: str | bytes) -> dict[str, Any]:
    """Raises for one of a newer format, so that it is not misread. Nor is it replaced, which takes a read."""
    value: dict[str, Any] = json.loads(data)
    check_format(value, "A record")
    return value


def check_blob_key(key: str) -> None:
    if len(key) > MAX_KEY_BYTES or not _BLOB_KEY.fullmatch(key):
        raise ValueError(f"not a blob key: {key!r}")
