"""The program behind `execute(undo=id)`: a change's journal, run backwards through the gate."""

from collections import defaultdict
from dataclasses import replace

from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, Entry, Where
from cloud_pilot.changes.observer import Observer, check_account
from cloud_pilot.changes.safeguard import Safeguard
from cloud_pilot.changes.undo_steps import UndoSteps
from cloud_pilot.errors import InputError, RefusedError
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.run import Run
from cloud_pilot.undo.recipe import Reversal, later_changes

_CHANGED = "Undo would overwrite what has changed since", "Undo the later change first", "later_change"
_UNREAD = "Undo could not check for later changes", "Mend that and ask again", "not_checked"


def undoable(ledger: Ledger, change_id: str, run: Run) -> tuple[Change, list[tuple[Entry, str]]]:
    """The change, and those of its writes that are still to be reversed. Their secrets are hidden from here on."""
    change = ledger.get(change_id, run.caller)
    change = ledger.get(change.ran_as, run.caller) if change.ran_as else change
    if change.state not in ("finished", "lost"):
        raise InputError(
            f"{change.id} is {change.state}, and only a change that has run can be undone.", code="not_finished"
        )
    journal = ledger.journal(change.id)
    run.hidden.update(secret for entry, _ in journal for secret in entry.secrets)
    lasting = list(dict.fromkeys(filter(None, (_why_lasting(entry) for entry, _ in journal))))
    left = [(entry, version) for entry, version in journal if entry.reversal and not entry.undone]
    if not any(entry.rollback for entry, _ in left):
        why = f"It was already undone by {change.undone_by}." if change.undone_by else " ".join(lasting[:5])
        raise InputError(f"{change.id} has nothing to undo. {why or 'It changed nothing.'}", code="nothing_to_undo")
    for reason in lasting:
        run.warn(f"Not undone: {reason}")
    return change, left


def undo(gate: Gate, safeguard: Safeguard, ledger: Ledger, change_id: str, run: Run, job: Job) -> None:
    """Stops at the first failure. Asking again goes on from there."""
    change, left = undoable(ledger, change_id, run)
    run.tags["undoes"] = change.id
    if change.undone_by and ledger.get(change.undone_by, None).state == "running":
        raise RefusedError(f"{change.undone_by} is undoing this change now. Ask status for it.", code="conflict")
    for entry in {entry.account: entry for entry, _ in left}.values():
        check_account(gate, run, entry, entry.account_id)
    steps = UndoSteps(gate, safeguard, run)
    if not (left := [(entry, version) for entry, version in left if steps.let_finish(entry)]):
        raise InputError(f"{change.id} has nothing to undo: see warnings.", code="nothing_to_undo")
    gone, own = _check_later_changes(gate, run, [entry for entry, _ in left])
    if not (left := [(entry, version) for entry, version in left if entry.rollback and entry.number not in gone]):
        raise InputError(f"{change.id} has nothing left to undo: its targets are already gone.", code="nothing_to_undo")

    def take_over() -> None:
        mine = job.open("chg")
        if not mine or not ledger.move(change, undone_by=mine.id):
            raise RefusedError(
                "Another call has begun to undo this change. Ask status for your changes.", code="conflict"
            )

    safeguard.before_first_write = take_over
    for entry, version in reversed(left):
        if run.changes and not safeguard.has_pretended:
            # The steps so far may have taken minutes, in which a container can gain data.
            _check_later_changes(gate, run, [entry], own)
        steps.make(entry, is_last=entry is left[0][0])
        if not safeguard.has_pretended:
            ledger.save_entry(change.id, replace(entry, undone=True), replaces=version, durable=False)


def _why_lasting(entry: Entry) -> str:
    view = entry.view
    action = f"{view['service']}:{view['operation']}"
    if view["outcome"] == "unknown" and not entry.rollback:
        return f"{action}: its outcome is unknown, so check its target yourself."
    return f"{action}: {view['cannotUndo']}" if "cannotUndo" in view else ""


def _check_later_changes(
    gate: Gate, run: Run, entries: list[Entry], own: set[str] | None = None
) -> tuple[set[int], set[str]]:
    """Raises if a target has changed since, or may have.

    Gives the numbers of the writes whose target no longer exists, and the identities of what the change made. Given
    those, it looks only into containers.
    """
    places: dict[Where, list[Entry]] = defaultdict(list)
    for entry in entries:
        places[Where(entry.provider, entry.account, entry.region)].append(entry)
    changed, unread, gone, made = [], [], set(), set[str]()
    for where, there in places.items():
        reversals = [Reversal(**entry.reversal) for entry in there if entry.reversal]
        catalog = gate.library.get(where.provider, run.deadline)
        later = later_changes(catalog, reversals, Observer(gate, run, where), own)
        changed += later.changed
        unread += later.unread
        made |= later.own
        for index, sentence in later.gone.items():
            gone.add(there[index].number)
            run.warn(f"Not undone: {sentence}")
    if found := changed + unread:
        cause, remedy, code = _CHANGED if changed else _UNREAD
        more = f" And {len(found) - 5} more." * (len(found) > 5)
        raise RefusedError(
            f"{cause}, so nothing {'' if own is None else 'more '}was undone. "
            f"{' '.join(found[:5])}{more} "
            f"{remedy}, or make the steps of the change's rollback that are still right yourself.",
            code=code,
        )
    return gone, made
