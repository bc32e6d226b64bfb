"""Keeps a destructive step from running when an earlier step on the same thing, such as its snapshot, has not."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cloud_pilot.catalog.model import Access
from cloud_pilot.catalog.placeholders import steps_named
from cloud_pilot.changes.model import Plan, Step
from cloud_pilot.deadline import Deadline

# How long a step waits for an earlier one that the script may have asked for at the same moment.
_SECONDS_TO_START = 2.0
_SHORTEST_NAME = 3

_Thing = tuple[str, str, str]


class Prerequisites:
    """Two steps are on the same thing if they have a value in common, in one account and region."""

    def __init__(self, plan: Plan, deadline: Deadline) -> None:
        self._deadline = deadline
        self._changed = threading.Condition()
        self._writes = {step.number: step for step in plan.writes if step.access is Access.WRITE}
        self._by_thing: dict[_Thing, set[int]] = defaultdict(set)
        for step in self._writes.values():
            for thing in _things(step):
                self._by_thing[thing].add(step.number)
        self._undone = {thing: set(numbers) for thing, numbers in self._by_thing.items()}
        self._started: set[int] = set()
        self._failed: set[int] = set()

    def started(self, step: Step) -> None:
        with self._changed:
            self._started.add(step.number)

    def ended(self, step: Step, *, succeeded: bool) -> None:
        """A wait that fails takes back the writes that it was waiting for."""
        numbers = {step.number}
        if not step.access.changes:
            numbers = steps_named(step.params).union(*(self._by_thing.get(thing, ()) for thing in _things(step)))
        with self._changed:
            for number in numbers & self._writes.keys():
                for thing in _things(self._writes[number]):
                    (self._undone[thing].discard if succeeded else self._undone[thing].add)(number)
                if not succeeded:
                    self._failed.add(number)
            self._changed.notify_all()

    def missing(self, step: Step) -> Step | None:
        """The earlier write that this step must not run without, if that has failed or was left out."""
        if step.access is not Access.DESTRUCTIVE:
            return None
        things = _things(step)

        def first() -> int | None:
            earlier = (n for thing in things for n in self._undone.get(thing, ()) if n < step.number)
            return min(earlier, default=None)

        with self._changed:
            while (number := first()) and number not in self._failed:
                patience = self._deadline.remaining() if number in self._started else _SECONDS_TO_START
                moved = self._changed.wait_for(lambda: first() != number or number in self._failed, patience)
                if not moved and (number not in self._started or not self._deadline.remaining()):
                    break
            return self._writes[number] if number else None


def _things(step: Step) -> set[_Thing]:
    return {(step.account, step.region, text) for text in _texts(step.params) if len(text) >= _SHORTEST_NAME}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
