"""Filters the audit log."""

import json
import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import translate
from typing import Any

from cloud_pilot.errors import InputError
from cloud_pilot.spelling import quoted

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Matches:
    records: list[dict[str, Any]]
    total: int
    damaged_lines: list[int]


def moment(text: str) -> datetime:
    """A time from ISO 8601 text (UTC unless it says otherwise), or from an age such as `90m` or `7d`."""
    try:
        if age := re.fullmatch(r"(\d+)([smhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        parsed = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise InputError(f"{quoted(text)} is not a time. Use an age such as 2h or 7d, or 2027-01-31T09:00.") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def select(
    lines: Iterable[bytes], patterns: Mapping[str, str], *, since: datetime | None, until: datetime | None, limit: int
) -> Matches:
    """The latest `limit` records whose fields match the wildcard patterns, oldest first. A limit of 0 keeps all."""
    tests = {field: re.compile(translate(pattern), re.IGNORECASE).match for field, pattern in patterns.items()}
    kept: deque[dict[str, Any]] = deque(maxlen=limit or None)
    total, damaged = 0, []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            time = datetime.fromisoformat(record["time"])
            outside = (since and time < since) or (until and time > until)
        except (ValueError, KeyError, TypeError):
            damaged.append(number)
            continue
        if not outside and all(test(str(record.get(field, ""))) for field, test in tests.items()):
            total += 1
            kept.append(record)
    return Matches(list(kept), total, damaged)
