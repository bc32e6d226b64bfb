"""Makes a real write: reads what it will overwrite, journals it, sends it, and journals how to reverse it."""

import logging
import threading
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from cloud_pilot.changes.aftermath import Aftermath
from cloud_pilot.changes.foresight import MAY_REPLACE, foresee
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Entry, Step, where_of
from cloud_pilot.changes.observer import Observer, recipe_for, stale, target_state
from cloud_pilot.changes.views import call_view
from cloud_pilot.errors import CloudError, PilotError
from cloud_pilot.gate.admission import Admitted, masked_params
from cloud_pilot.gate.completion import with_wait
from cloud_pilot.gate.disclosure import recordable
from cloud_pilot.gate.gate import Gate, outcome_of
from cloud_pilot.gate.request import Answer
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.sending import shown
from cloud_pilot.jsontext import plain
from cloud_pilot.undo import following
from cloud_pilot.undo.creation import RACED
from cloud_pilot.undo.knowledge import conventions
from cloud_pilot.undo.recipe import Reversal
from cloud_pilot.undo.reversal import Outlook

log = logging.getLogger("cloud_pilot")


class Writer:
    def __init__(self, gate: Gate, ledger: Ledger, run: Run, job: Job) -> None:
        self._gate = gate
        self._ledger = ledger
        self._run = run
        self._job = job
        self._lock = threading.Lock()
        self._written_to: set[tuple[str, str, str]] = set()
        self._stored: dict[int, tuple[str, str]] = {}
        self._aftermath = Aftermath(gate, run, self._amend)
        self.entries: dict[int, Entry] = {}

    def write(self, admitted: Admitted, step: Step | None) -> Answer:
        gate, run, where = self._gate, self._run, where_of(admitted)
        account_id = gate.accounts.true_id(admitted.call.actor.account, run)
        recipe, observer = recipe_for(gate, admitted), Observer(gate, run, where)
        before, unread = None, ""
        try:
            before = recipe.before(observer)
        except PilotError as error:
            unread = f"Its target could not be read beforehand ({error.code})."
        with self._lock:
            # Once the run has written to a service, a difference there may be its own doing.
            scope = (where.account, where.region, admitted.call.operation.service)
            if conventions(where.provider).services_overlap:
                scope = (where.account, "", "")
            expected = step.target_state if step and not unread and scope not in self._written_to else ""
            if expected and target_state(recipe, before) != expected:
                gate.stop(admitted, run, stale(admitted, "has changed since the preview"))
            self._written_to.add(scope)
        run.deadline.check()
        change = self._job.open("chg")
        assert change
        view = recordable({**(step.view if step else {}), **call_view(admitted), "outcome": "unknown"})
        if view.get("impact", {}).get("actionType") == "create" and recipe.may_replace:
            self._correct(view, admitted, recipe.outlook(before))
        with self._lock:
            entry = Entry(**vars(where), number=len(self.entries) + 1, account_id=account_id, view=view)
            version = self._ledger.save_entry(change.id, entry, replaces=None, durable=True)
            self.entries[entry.number], self._stored[entry.number] = entry, (change.id, version)
            run.changes.append(view)
        try:
            # After the entry is stored, so that whoever finds this run dead finds every write that it may yet send.
            self._job.keep_alive()
            answer = gate.write(admitted, run)
        except PilotError as error:
            view.update(outcome=outcome_of(error), error=error.as_json())
            self._conclude(entry)
            raise
        view["outcome"] = "ok"
        observer.outlast_stop()
        visible = shown(answer, admitted, run)
        if wait := with_wait(visible, admitted).metadata.get("wait"):
            view["stillRunning"] = True
        catalog = gate.library.get(where.provider, run.deadline)
        if answer.metadata.get("replaced") and recipe.finds_nothing(before):
            reversal = Reversal({}, [], RACED)
        else:
            reversal = _reversal(
                lambda: following.answered(catalog, recipe.after(before, answer.data, observer), wait, observer)
            )
        entry = self._described(entry, admitted, reversal, observer.secrets, unread)
        self._conclude(entry)
        self._aftermath.add(entry, admitted, reversal, wait)
        return visible

    def ended(self, poll: Admitted, failure: CloudError | None) -> None:
        """A wait has seen the end of whichever write this polls."""
        self._aftermath.ended(poll, failure)

    def _correct(self, view: dict[str, Any], admitted: Admitted, outlook: Outlook | None) -> None:
        """The preview may not have known the target, or that has come to exist since."""
        if outlook and outlook.action_type == "modify":
            view["impact"] = impact = deepcopy(view["impact"])
            impact["warnings"] = [each for each in impact["warnings"] if each != MAY_REPLACE]
            foresee(impact, outlook)
            self._run.warn(f"{admitted.action} was previewed as a create, but its target exists, so it modifies that.")

    def _amend(self, number: int, reversal: Reversal, secrets: list[str]) -> None:
        entry = self.entries[number]
        if reversal.cannot and not reversal.steps and entry.rollback:
            entry.view["cannotUndo"] = reversal.cannot
        rollback, secrets = entry.rollback if reversal.steps else [], sorted({*entry.secrets, *secrets})
        self._conclude(replace(entry, reversal=plain(vars(reversal)), rollback=rollback, secrets=secrets))

    def _described(
        self, entry: Entry, admitted: Admitted, reversal: Reversal, secrets: list[str], unread: str
    ) -> Entry:
        hidden = {*secrets, *admitted.secrets}
        catalog = self._gate.library.get(entry.provider, self._run.deadline)
        if reversal.ids:
            entry.view["ids"] = recordable(
                masked_params(reversal.ids, admitted.call.operation, admitted.shapes, hidden)[0]
            )
        if reversal.cannot:
            entry.view["cannotUndo"] = f"{reversal.cannot} {unread}".strip()
        rollback = []
        for step in reversal.steps:
            if "action" in step:
                operation = catalog.operation(step["service"], step["action"])
                params = masked_params(step["params"], operation, catalog.shapes(operation.service), hidden)[0]
                place = {"account": entry.account, "region": entry.region}
                rollback.append(
                    {**place, "service": operation.service, "operation": operation.name, "params": recordable(params)}
                )
        return replace(entry, reversal=plain(vars(reversal)), rollback=rollback, secrets=sorted(set(secrets)))

    def _conclude(self, entry: Entry) -> None:
        self.entries[entry.number] = entry
        change_id, version = self._stored[entry.number]
        try:
            version = self._ledger.save_entry(change_id, entry, replaces=version, durable=False)
            self._stored[entry.number] = change_id, version
        except PilotError as error:
            self._run.warn(f"The outcome of a write could not be stored, so undo will not cover it. {error}")


def _reversal(work_out: Callable[[], Reversal]) -> Reversal:
    """Whatever goes wrong here, the write has happened, and the caller must hear so."""
    try:
        return work_out()
    except Exception:
        log.exception("Working out a reversal failed")
        return Reversal({}, [], "Its answer was not as expected, so no reverse was worked out.")
