"""The dry run: each write is validated, assessed and noted, and answered with placeholders."""

import threading
from collections import Counter
from dataclasses import replace
from typing import Any

from cloud_pilot.catalog.placeholders import pretend_output, steps_named
from cloud_pilot.changes.foresight import MAY_REPLACE, foresee, impact_of, irreversible
from cloud_pilot.changes.model import Plan, Program, Step, follows_link, key_of, where_of
from cloud_pilot.changes.observer import Observer, recipe_for, target_state
from cloud_pilot.changes.prerequisites import targets_of
from cloud_pilot.changes.recording import Recording
from cloud_pilot.changes.views import call_view
from cloud_pilot.errors import CloudError, InputError, PilotError, ScriptError
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.disclosure import recordable
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.masking import MASK
from cloud_pilot.gate.request import Answer
from cloud_pilot.gate.run import Run
from cloud_pilot.jsontext import plain
from cloud_pilot.sandbox.script import Replay
from cloud_pilot.undo.recipe import Recipe

_MOST_POLLS = 4


class Preview:
    def __init__(self, gate: Gate, run: Run, *, asked_for: bool) -> None:
        """`asked_for` is false if the run became a dry run because its first write lacked one."""
        self._gate = gate
        self._run = run
        self.asked_for = asked_for
        self._lock = threading.Lock()
        self._numbered = 0
        self._steps: dict[int, Step] = {}
        self._polls: Counter[str] = Counter()
        self._existing: set[int] = set()
        self.account_ids: dict[str, str] = {}
        self.needs_approval = False
        self.tracked = not asked_for
        """False if it was asked for, and every write is in an account whose dryRunPolicy is disabled."""

    @property
    def steps(self) -> list[Step]:
        return sorted(self._steps.values(), key=lambda step: (step.order, step.number))

    def plan(self, program: Program, replay: Replay, recording: Recording) -> Plan:
        seed, run = replay.seed.hex(), self._run
        return Plan(
            program,
            seed,
            replay.start_ms,
            recording.frozen(),
            self.steps,
            self.account_ids,
            run.warnings(for_others=True),
            sorted(run.hidden),
        )

    def write(self, admitted: Admitted) -> Answer:
        try:
            return self._write(admitted)
        except PilotError:
            # A script may ignore the error, and its preview would then lack a write that its run makes.
            self._run.rejected_writes = True
            raise

    def _write(self, admitted: Admitted) -> Answer:
        gate, run, account = self._gate, self._run, admitted.call.actor.account
        needs_approval = admitted.policy.needs_approval(admitted.access)
        # An approver is always shown the whole picture.
        thorough = needs_approval or admitted.policy.account.dry_run_policy != "disabled"
        number, lookups = self._number(), self._lookups(admitted)
        self._polls.clear()
        view: dict[str, Any] = {"step": number, **call_view(admitted)}
        state = ""
        if thorough:
            view["validation"] = self._validate(admitted, number)
            recipe = recipe_for(gate, admitted)
            view["impact"] = impact_of(admitted, recipe, lookups)
            if not admitted.pending or recipe.knows_target:
                state = self._observe(admitted, recipe, number, view["impact"])
            else:
                self._warn_of_unknown_target(admitted, recipe, view["impact"]["warnings"])
            self.account_ids[account.name] = gate.accounts.true_id(account, run)
        else:
            gate.validate(admitted, run, ask_cloud=False)
        self.needs_approval |= needs_approval
        self.tracked |= thorough
        answer = self._note(admitted, number, view, state)
        shown = recordable(view)
        would_call = {key: shown[key] for key in ("account", "region", "service", "operation", "params")}
        more = {key: shown[key] for key in ("validation", "impact") if key in shown}
        missing = {} if self.asked_for else {"requiresDryRun": True}
        return replace(answer, preview={"dryRun": True, "wouldCall": would_call, **more, **missing})

    def read(self, admitted: Admitted) -> Answer:
        """For a read that cannot be answered before the writes are made."""
        with self._lock:
            self._polls[key := key_of(admitted)] += 1
        if self._polls[key] > _MOST_POLLS:
            error = ScriptError(
                f"The script keeps polling {admitted.action}, which a dry run cannot answer. Use sdk.wait."
            )
            self._run.deadline.stop(error)
            raise error
        return self.wait(admitted)

    def wait(self, admitted: Admitted) -> Answer:
        self._lookups(admitted)
        self._gate.record(admitted.facts, self._run, "previewed")
        return self._note(admitted, self._number(), call_view(admitted), "")

    def _number(self) -> int:
        with self._lock:
            self._numbered += 1
            return self._numbered

    def _lookups(self, admitted: Admitted) -> list[Step]:
        """The reads from whose answers this call takes values, and those from which they take theirs."""
        named = steps_named(admitted.call.params) if admitted.pending else set()
        if not named <= self._steps.keys():
            raise InputError(
                "A placeholder is not from this run. Put the dependent steps in one script.", code="placeholder"
            )
        found: dict[int, Step] = {}
        while named:
            if not (step := self._steps[named.pop()]).access.changes and step.number not in found:
                found[step.number] = step
                named |= steps_named(step.params)
        return [found[number] for number in sorted(found)]

    def _validate(self, admitted: Admitted, number: int) -> dict[str, Any]:
        try:
            native = self._gate.validate(admitted, self._run, ask_cloud=True)
        except CloudError as error:
            # A later step may be wrong only until the steps before it have run.
            if error.status is None or admitted.adapter.is_denial(error) or self._is_first(admitted):
                raise
            self._run.warn(
                f"The cloud rejects step {number}, {admitted.action}, as things stand: {error}", kind=error.code
            )
            return {"validated": False, "validationSource": "cloud", "error": error.as_json()}
        return {"validated": True, "validationSource": "cloud" if native else "spec"}

    def _is_first(self, admitted: Admitted) -> bool:
        """By the script's order: parallel writes get their numbers in any."""
        admitted.turn.await_earlier()
        earlier = (step for step in self._steps.copy().values() if step.order < admitted.turn.order)
        return not any(step.access.changes for step in earlier)

    def _warn_of_unknown_target(self, admitted: Admitted, recipe: Recipe, warnings: list[str]) -> None:
        if existing := sorted(steps_named(admitted.call.params) & self._existing):
            warnings.append(f"It acts on what step {existing[0]} names, which already exists.")
        if recipe.may_replace:
            warnings.append(MAY_REPLACE)

    def _observe(self, admitted: Admitted, recipe: Recipe, number: int, impact: dict[str, Any]) -> str:
        try:
            before = recipe.before(Observer(self._gate, self._run, where_of(admitted)))
        except PilotError as error:
            irreversible(impact, f"Its target cannot be read ({error.code}), so a change to it goes unnoticed too.")
            if recipe.may_replace:
                impact["warnings"].append(MAY_REPLACE)
            return ""
        if outlook := recipe.outlook(before):
            foresee(impact, outlook)
            if outlook.action_type == "modify":
                self._existing.add(number)
        if recipe.finds_existing(before):
            self._existing.add(number)
            irreversible(impact, "It is not made by this call, so undo leaves it in place.")
            impact["warnings"].append("This already exists: the call returns it, or fails, and makes nothing new.")
        return target_state(recipe, before)

    def _note(self, admitted: Admitted, number: int, view: dict[str, Any], state: str) -> Answer:
        call, where = admitted.call, where_of(admitted)
        operation = call.operation
        deletes = view.get("impact", {}).get("actionType") == "delete"
        self._steps[number] = Step(
            **vars(where),
            number=number,
            service=operation.service,
            operation=operation.name,
            params=plain(call.params),
            access=admitted.access,
            order=admitted.turn.order,
            occurrence=admitted.turn.occurrence,
            targets=targets_of(operation, admitted.shapes, call.params) if deletes else None,
            target_state=state,
            view=view,
        )
        mask = None if admitted.policy.account.allow_secrets else MASK
        writes = (self._steps[each] for each in steps_named(call.params) if follows_link(operation))
        if write := next((each for each in writes if each.service == operation.service), None):
            operation = self._gate.library.get(write.provider, self._run.deadline).operation(
                write.service, write.operation
            )
        data = pretend_output(number, operation, admitted.shapes, call.params, mask)
        return Answer(data, {"account": where.account, "region": where.region})
