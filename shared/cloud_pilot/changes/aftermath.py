"""Follows a run's writes after their answers: to their ends, and through its later writes to the same resources."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cloud_pilot.changes.model import Entry, Where, follows_link, where_of
from cloud_pilot.changes.observer import Observer
from cloud_pilot.errors import CloudError
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.run import Run
from cloud_pilot.jsontext import plain
from cloud_pilot.undo import following
from cloud_pilot.undo.knowledge import conventions
from cloud_pilot.undo.reversal import Reversal
from cloud_pilot.undo.values import leaves

log = logging.getLogger("cloud_pilot")

_LONGEST_NAME = 2_048


@dataclass
class _Write:
    entry: Entry
    reversal: Reversal
    values: list[str]
    """Those of its parameters."""
    wait: Mapping[str, Any] | None
    """Until it is known to have ended."""
    words: set[str] = field(init=False)
    names: set[str] = field(init=False)
    """Those of its target, if later writes to that are followed."""

    def __post_init__(self) -> None:
        self.words = _words(self.values)
        versions = conventions(self.entry.provider).versions
        names = [value for name, value in self.reversal.ids.items() if name not in versions]
        self.names = _words(leaves(names)) if following.is_followed(self.reversal) else set()

    def concerns(self, other: "_Write") -> bool:
        return self is not other and self.entry.account == other.entry.account and set() < other.names <= self.words


class _Index:
    """Finds the writes that may have all their keys among some, without going through the others."""

    def __init__(self) -> None:
        self._filed: dict[str, list[_Write]] = defaultdict(list)

    def add(self, write: _Write, keys: Iterable[str]) -> None:
        self._filed[min(keys, key=lambda key: len(self._filed[key]), default="")].append(write)

    def among(self, keys: Iterable[str]) -> list[_Write]:
        found = (write for key in {"", *keys} for write in self._filed.get(key, ()))
        return sorted(found, key=lambda write: write.entry.number)


class Aftermath:
    def __init__(self, gate: Gate, run: Run, amend: Callable[[int, Reversal, list[str]], None]) -> None:
        """`amend` stores a write's new reversal, with the secrets that were read for it."""
        self._gate = gate
        self._run = run
        self._amend = amend
        self._lock = threading.Lock()
        self._followed = _Index()
        self._by_poll = _Index()
        self._unfinished_by_word: dict[str, list[_Write]] = defaultdict(list)

    def add(self, entry: Entry, admitted: Admitted, reversal: Reversal, wait: Mapping[str, Any] | None) -> None:
        values = [each for each in leaves(plain(admitted.call.params)) if isinstance(each, str)]
        write = _Write(entry, reversal, [each for each in values if len(each) <= _LONGEST_NAME], wait)
        with self._lock:
            if wait:
                self._by_poll.add(write, map(str, wait["params"].values()))
                for word in write.words:
                    self._unfinished_by_word[word].append(write)
            self._renew_around(write)
            if write.names:
                self._followed.add(write, write.names)

    def ended(self, poll: Admitted, failure: CloudError | None) -> None:
        with self._lock:
            candidates = self._by_poll.among(map(str, poll.call.params.values()))
            for write in [each for each in candidates if self._is_polled(each, poll)]:
                write.wait, view = None, write.entry.view
                del view["stillRunning"]
                if failure:
                    view.update(outcome="failed", error=failure.as_json())
                self._renew(write, partial(following.ended, failure=failure))
                self._renew_around(write)

    def _renew_around(self, write: _Write) -> None:
        for other in filter(write.concerns, self._followed.among(write.words)):
            naming = min((self._unfinished_by_word[name] for name in other.names), key=len)
            coming = [value for each in naming if each.wait and each.concerns(other) for value in each.values]
            self._renew(other, partial(following.touched, coming=list(dict.fromkeys(coming))))

    def _renew(self, write: _Write, renewed: Callable[..., Reversal]) -> None:
        entry = write.entry
        observer = Observer(self._gate, self._run, Where(entry.provider, entry.account, entry.region))
        observer.outlast_stop()
        catalog = self._gate.library.get(entry.provider, self._run.deadline)
        try:
            write.reversal = renewed(catalog, write.reversal, observer)
        except Exception:
            # The write has happened, and the caller must hear so. Undo then goes by what was read before.
            log.exception("Following a write failed")
        self._amend(entry.number, write.reversal, observer.secrets)

    def _is_polled(self, write: _Write, poll: Admitted) -> bool:
        if not (wait := write.wait) or wait["account"] != where_of(poll).account:
            return False
        operation, params = poll.call.operation, poll.call.params
        waiters = self._gate.library.get(write.entry.provider, self._run.deadline).service(wait["service"]).waiters
        is_same = (wait["service"], waiters.get(wait["waiter"])) == (operation.service, operation.name)
        return (is_same or follows_link(operation)) and all(
            str(params.get(name)) == str(value) for name, value in wait["params"].items()
        )


def _words(values: list[Any]) -> set[str]:
    """One resource refers to another by a path, in any case."""
    return {word for value in values for word in str(value).lower().split("/") if word}
