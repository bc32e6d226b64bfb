"""Makes the steps of one write's reversal through the gate, each to its end."""

import time
from collections.abc import Mapping
from itertools import count
from typing import Any

from cloud_pilot.changes.model import Entry
from cloud_pilot.changes.observer import Observer, apart
from cloud_pilot.changes.safeguard import Safeguard
from cloud_pilot.config.model import LONGEST_SECONDS
from cloud_pilot.errors import CloudError, PilotError
from cloud_pilot.gate import waiting
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.request import Request, Turn
from cloud_pilot.gate.run import Run
from cloud_pilot.undo.expressions import evaluate
from cloud_pilot.undo.fields import with_value
from cloud_pilot.undo.following import FAILED, was_never_seen
from cloud_pilot.undo.probe import Probe
from cloud_pilot.undo.reversal import Fresh, Reversal

_SECONDS_FOR_UNFINISHED = 15
_PAUSES_UNTIL_GONE = (0.5, 1, 2, 4, 8, 15, 15, 15)


class UndoSteps:
    def __init__(self, gate: Gate, safeguard: Safeguard, run: Run) -> None:
        self._gate = gate
        self._run = run
        self._safeguard = safeguard
        self._reads = count()
        self._patient_until = time.monotonic() + _SECONDS_FOR_UNFINISHED

    def let_finish(self, entry: Entry) -> bool:
        """Waits a little for a write whose end its change did not see. False if it is not to be undone."""
        reversal, action = Reversal(**entry.reversal or {}), f"{entry.view['service']}:{entry.view['operation']}"
        if not (wait := next((step for step in reversal.steps if step.get("own")), None)):
            return True
        try:
            waiting.wait(self._gate, _waiter(entry, wait), apart(self._run), self._patient_until - time.monotonic())
        except PilotError as error:
            # A cloud forgets an operation, and a resource may have moved on from the state that was waited for.
            if isinstance(error, waiting.WorkFailedError):
                self._run.warn(f"Not undone: {action}: {FAILED} {error.message}")
            elif was_never_seen(reversal):
                self._run.warn(f"Not undone: {action}: whether it made its target is not known ({error.code}).")
            else:
                self._run.warn(f"{action} was not seen to end ({error.code}), so it may still be running.")
                return True
            return False
        return True

    def make(self, entry: Entry, *, is_last: bool) -> None:
        for step in (entry.reversal or {})["steps"]:
            if "action" in step:
                self._act(entry, step, is_last=is_last)
            elif not step.get("own") and not self._safeguard.has_pretended:
                self._safeguard.wait(_waiter(entry, step), LONGEST_SECONDS)

    def _act(self, entry: Entry, step: Mapping[str, Any], *, is_last: bool) -> None:
        action, params = f"{step['service']}:{step['action']}", step["params"]
        if "fresh" in step:
            params = self._freshened(entry, step["service"], params, Fresh(**step["fresh"]))
        metadata = self._safeguard.call(entry.request(step["service"], step["action"], params)).metadata
        if failures := metadata.get("failures"):
            raise CloudError(f"{action} did not do all of its part: it answered {failures[0]}.")
        if self._safeguard.has_pretended:
            return
        if wait := metadata.get("wait"):
            try:
                self._safeguard.wait(_waiter(entry, wait), LONGEST_SECONDS)
            except CloudError as error:
                raise CloudError(
                    f"{action} was accepted, but did not finish. {error.message}", code=error.code
                ) from None
        elif "until_gone" in step and not is_last:
            self._await_absence(entry, Probe(**step["until_gone"]))

    def _freshened(self, entry: Entry, service: str, params: Any, fresh: Fresh) -> Any:
        """In a dry run, what an earlier step may have changed is a placeholder for this read's answer."""
        request, turn = entry.request(service, fresh.action, fresh.params), Turn(0, next(self._reads))
        safeguard = self._safeguard
        answer = safeguard.pretend_read(request, turn) if safeguard.has_pretended else safeguard.call(request, turn)
        for path, source in fresh.sources:
            params = with_value(params, path, evaluate(source, answer.data))
        return params

    def _await_absence(self, entry: Entry, probe: Probe) -> None:
        """Some deletes go on with nothing to wait for. If this one outlasts the pauses, the next step will say so."""
        catalog = self._gate.library.get(entry.provider, self._run.deadline)
        for pause in _PAUSES_UNTIL_GONE:
            try:
                if not probe.look(catalog, Observer(self._gate, self._run, entry)):
                    return
            except PilotError:
                return
            self._run.deadline.sleep(pause)


def _waiter(entry: Entry, wait: Mapping[str, Any]) -> Request:
    return entry.request(wait["service"], wait["waiter"], wait["params"])
