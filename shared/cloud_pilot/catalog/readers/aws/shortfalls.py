"""The fields by which a successful AWS answer says that it is not whole, or that a part of the request failed."""

import re
from collections.abc import Mapping

from cloud_pilot.catalog.model import Operation, Shape

_MORE_FLAG = re.compile(r"(is)?truncated|hasmore\w*", re.IGNORECASE)
_MORE_TOKEN = re.compile(r"next(page|continuation)?token|nextmarker|nextindex|nextitemoffset", re.IGNORECASE)
_FAILED_ITEMS = re.compile(
    r"(failed|unprocessed|unsuccessful|invalid|notfound|missing)\w*|\w*(errors|failures|notfound|errorentries)",
    re.IGNORECASE,
)
# Outside a batch, such names describe a resource that has failed, and not the request.
_FAILED_IN_BATCH = re.compile(r"error|fail", re.IGNORECASE)
_FAILED_OTHERWISE = re.compile(r"Failed(Record|Put|Entry)Count|rejectedLogEventsInfo|FunctionError")


def mark_shortfalls(operation: Operation, shapes: Mapping[str, Shape]) -> Operation:
    """`operation` must have its paging already."""
    members = shapes[operation.output].members if operation.output else {}
    paging, batch = operation.paging, "Batch" in operation.name
    leftovers, failures = [], []
    for name, member in members.items():
        kind = shapes[member.shape].kind
        if (kind == "boolean" and _MORE_FLAG.fullmatch(name)) or (not paging and _MORE_TOKEN.fullmatch(name)):
            leftovers.append(name)
        elif kind in ("list", "map"):
            asked_for = paging and list(paging.results) == [name]
            if not asked_for and (_FAILED_ITEMS.fullmatch(name) or (batch and _FAILED_IN_BATCH.search(name))):
                failures.append(name)
        elif _FAILED_OTHERWISE.fullmatch(name):
            failures.append(name)
    return operation._replace(leftovers=leftovers, failures=failures)
