"""Makes a write to a host, with what it replaces in the journal first, and works out its reverse from there."""

from dataclasses import replace
from typing import Any

from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, Entry, Plan
from cloud_pilot.changes.undoing import undoable
from cloud_pilot.changes.views import changeset
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.gate import outcome_of
from cloud_pilot.gate.host_order import Order
from cloud_pilot.gate.hosts import HostGate, Passed
from cloud_pilot.gate.run import Run

# An entry's provider only ever picks a catalog, and a host's entry never gets that far.
_SSH = "ssh"


def write(gate: HostGate, ledger: Ledger, passed: Passed, plan: Plan, run: Run, job: Job) -> dict[str, Any]:
    """The result's fields. The reverse is kept even if the outcome is unknown: it runs only on this write's content."""
    assert job.change
    change_id, order, view = job.change.id, passed.order, {**plan.host["shown"], "outcome": "unknown"}
    entry = Entry(_SSH, view["account"], "", 1, plan.account_ids[view["account"]], view)
    if order.is_on_file:
        reverse = _reverse(order)
        step = {key: reverse.facts[key] for key in ("account", "service", "operation")}
        entry = replace(entry, reversal=reverse.as_json(), rollback=[{**step, "params": {"path": order.resolved}}])
    else:
        view["cannotUndo"] = view["impact"]["whyNot"]
    version = ledger.save_entry(change_id, entry, replaces=None, durable=True)
    run.changes.append(view)
    try:
        # After the entry is stored, so that whoever finds this run dead finds the write that it may yet send.
        job.keep_alive()
        data = gate.send(passed, run)
        view["outcome"] = "ok"
    except PilotError as error:
        view.update(outcome=outcome_of(error), error=error.as_json())
        if view["outcome"] != "unknown":
            entry = replace(entry, reversal=None, rollback=[])
        raise
    finally:
        try:
            ledger.save_entry(change_id, entry, replaces=version, durable=False)
        except PilotError as error:
            run.warn(f"The outcome of the write could not be stored. {error}")
    if plan.program.undo:
        _mark_undone(ledger, plan.program.undo, change_id, run)
    return {"result": data, **changeset(change_id, [entry])}


def reverse_of(ledger: Ledger, change_id: str, run: Run) -> tuple[Change, Order]:
    """The change, and its reverse, whose `before` is what the change left in the file."""
    change, [(entry, _)] = undoable(ledger, change_id, run)
    assert entry.reversal
    return change, Order.from_json(entry.reversal)


def _reverse(order: Order) -> Order:
    return replace(
        order,
        operation="RemoveFile" if order.before is None else "WriteFile",
        params={"path": order.resolved},
        before=order.after,
        after=order.before,
    )


def _mark_undone(ledger: Ledger, undone_id: str, by: str, run: Run) -> None:
    try:
        ledger.move(ledger.get(undone_id, None), undone_by=by)
        for entry, version in ledger.journal(undone_id):
            ledger.save_entry(undone_id, replace(entry, undone=True), replaces=version, durable=False)
    except PilotError as error:
        run.warn(f"{undone_id} is undone, but could not be marked so. {error}")
