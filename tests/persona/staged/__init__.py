"""Model-written accounts for the workflows' scripts: what each cloud answers, and what each script must make of it."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

NOW = datetime.now(UTC)
OLD, NEW = "2020-01-01T00:00:00Z", f"{NOW:%Y-%m-%dT%H:%M:%SZ}"
LAST_MONTH = NOW.replace(day=1) - timedelta(days=1)
MONTH_BEFORE = LAST_MONTH.replace(day=1) - timedelta(days=1)
KEY = "EXAMPLELEAKEDKEY0001"


class Job(NamedTuple):
    answers: dict
    expected: dict
    """The result's fields. A list must have just these items, each with at least these fields."""
    input: Mapping = {}
    writes: Mapping = {}
    """For each write, a text that each of its requests must hold. A job that has some needs an approval."""


def exposed(*found):
    return [{"resource": resource, "how": how} for resource, how in found]


def risen(service):
    line = {"service": service, "currency": "USD", "before": 10, "after": 25.5, "rise": 15.5}
    return {"after": f"{LAST_MONTH:%Y-%m}", "days": [MONTH_BEFORE.day, LAST_MONTH.day], "services": [line]}


def tidied(*kept):
    """The disk `idle` goes. The snapshot of `slow-failing` fails after it was accepted."""
    return {"deleted": [{"disk": "idle", "GiB": 5}], "kept": [{"disk": name} for name in ("slow-failing", *kept)]}


def only_in(region, here, elsewhere):
    return lambda sent: here if region in sent.headers["Host"] else elsewhere
