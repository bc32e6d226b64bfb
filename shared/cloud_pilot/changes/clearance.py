"""What is checked before the first write of a previewed change, so that a refusal leaves nothing half done."""

from concurrent.futures import ThreadPoolExecutor

from cloud_pilot.changes.model import Plan, Step
from cloud_pilot.changes.observer import Observer, check_account, recipe_for, stale, target_state
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.admission import WRITING, Admitted
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.run import Run

_CHECKS_AT_ONCE = 16


class Clearance:
    def __init__(self, gate: Gate, run: Run, plan: Plan) -> None:
        """Raises unless this process has the plan's accounts, and today's policy allows its every step."""
        self._gate = gate
        self._run = run
        self.plan = plan
        run.hidden.update(plan.hidden)
        for step in {step.account: step for step in plan.writes if step.account in plan.account_ids}.values():
            check_account(gate, run, step, plan.account_ids[step.account])
        self._steps = [
            (step, gate.admit(step.request(step.service, step.operation, step.params), run, terms=WRITING))
            for step in plan.writes
        ]
        self.needs_approval = any(admitted.policy.needs_approval(admitted.access) for _, admitted in self._steps)

    def check_targets(self) -> None:
        """Raises if anything that the plan would overwrite has changed since the preview."""
        if watched := [pair for pair in self._steps if pair[0].target_state]:
            with ThreadPoolExecutor(_CHECKS_AT_ONCE) as threads:
                list(threads.map(lambda pair: self._check(*pair), watched))

    def _check(self, step: Step, admitted: Admitted) -> None:
        recipe = recipe_for(self._gate, admitted)
        try:
            before = recipe.before(Observer(self._gate, self._run, step))
        except PilotError as error:
            self._run.deadline.check()
            self._gate.stop(admitted, self._run, stale(admitted, f"cannot be compared with the preview ({error.code})"))
        if target_state(recipe, before) != step.target_state:
            self._gate.stop(admitted, self._run, stale(admitted, "has changed since the preview"))
