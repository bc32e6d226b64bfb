"""Brings the state up to what a killed apply is known to have done. It changes nothing in any cloud."""

import json
from collections import defaultdict
from typing import Any

from cloud_pilot.errors import PilotError
from cloud_pilot.tofu.review.state_file import instances
from cloud_pilot.tofu.runner import doubts, unsaved
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.importing import import_into
from cloud_pilot.tofu.runner.journal import Step, steps_of
from cloud_pilot.tofu.runner.keeping import Keeper, locked
from cloud_pilot.tofu.runner.session import Session, session
from cloud_pilot.tools.envelope import Result

Found = dict[str, list[Any]]

_NET = ("create", "delete")
_UNFINISHED = {"unknown": "It was begun, and not seen to end.", "failed": "It failed, perhaps after making something."}


def recover(work: Assignment) -> Result:
    context, dead = work.context, work.workspace.applying
    found: Found = {"imported": [], "removed": [], "uncertain": []}
    with locked(work, any_lineage=True) as keeper:
        kept = unsaved.find(work, dead) if dead else None
        has_state = kept is not None and _save_kept(work, keeper, dead, kept)
        if dead and (steps := steps_of(context.ledger, dead)):
            _replay(work, keeper, steps, found)
        found = work.secrets.by_value(found)
        # Before the mark goes, since this job may die or its answer be lost.
        found["uncertain"] = doubts.add(work, keeper.stored[1], found["uncertain"])
        keeper.settle(kept.applied if kept and has_state else None)
    if kept:
        unsaved.forget(work, dead)
    work.add_to_history("recover", recovered=dead, **{key: len(value) for key, value in found.items()})
    result = {"recovered": dead or None, "stateSaved": has_state, **found}
    hint = "Call plan to see what is left to do."
    if found["uncertain"]:
        hint = (
            "Look in the cloud for each of uncertain, and import it if it is there: otherwise a plan makes it again."
        ) + f" The audit log has every call of the change {dead}." * bool(dead)
    return {"status": "ok", "workspace": work.workspace.name, "result": result, "next": hint}


def _save_kept(work: Assignment, keeper: Keeper, dead: str, kept: unsaved.Unsaved) -> bool:
    work.secrets.learn_state(state := json.loads(kept.data))
    try:
        if not kept.is_overtaken:
            keeper.write((kept.data, state))
            return True
    except PilotError as error:
        if error.code != "state_conflict":
            raise
    place = unsaved.set_aside(work, dead, kept.data)
    work.run.warn(f"The state that {dead} could not save no longer follows from the stored one, which stays. {place}")
    return False


def _replay(work: Assignment, keeper: Keeper, steps: list[Step], found: Found) -> None:
    by_address: dict[str, dict[str, Step]] = defaultdict(dict)
    for step in steps:
        by_address[step["address"]][step["action"]] = step
    held = {each.address: each.values.get("id") for each in instances(keeper.stored[1]) if not each.deposed}
    revision = work.revision(work.workspace.applying_revision)
    with session(work, revision, work.pins(revision, keeper.stored[1]), keeper.stored) as tofu:
        work.course.enter("recovering", len(by_address))
        for address, done in by_address.items():
            if _reconcile(tofu, address, done, held, found):
                keeper.save(tofu)
            work.course.ended(address)
            if work.course.stopped:
                raise work.course.stopped


def _reconcile(tofu: Session, address: str, done: dict[str, Step], held: dict[str, Any], found: Found) -> bool:
    """By the net outcome, since a replacement can have the id of what it replaced. True if the state may be new."""
    made, deleted = (step if (step := done.get(action)) and step["outcome"] == "ok" else None for action in _NET)
    is_held = address in held
    for action, step in done.items():
        if action == "create" and is_held and step.get("isNew"):
            # The state has its end, although the journal missed that.
            continue
        if step["outcome"] == "unknown" or (step["outcome"] == "failed" and action == "create" and not is_held):
            found["uncertain"].append({"address": address, "action": action, "why": _UNFINISHED[step["outcome"]]})
    # What was only deleted stays: the journal may lack its replacement, and the next plan finds it gone anyway.
    if not made or (is_held and held[address] == made["id"]):
        return False
    if is_gone := bool(deleted and is_held and held[address] == deleted["id"]):
        tofu.check(tofu.tofu("state", "rm", "-no-color", "-lock=false", "--", address))
        found["removed"].append(address)
    entry = {"address": address, "action": "create", "id": made["id"]}
    if is_held and not is_gone:
        found["uncertain"].append({**entry, "why": f"It was made, but the state has {held[address]} in its place."})
    elif not made["id"] or tofu.failure(import_into(tofu, address, made["id"])):
        found["uncertain"].append({**entry, "why": "It was made, but cannot be imported by its id."})
    else:
        found["imported"].append({"address": address, "id": made["id"]})
    return True
