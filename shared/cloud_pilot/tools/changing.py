"""`execute`: a program's way from preview, through approval, to running once."""

import os
import time
from dataclasses import replace
from functools import partial
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.changes import undoing
from cloud_pilot.changes.clearance import Clearance
from cloud_pilot.changes.copies import Copies
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.managed import Managed
from cloud_pilot.changes.model import Change, Plan, Program, call_key, digest
from cloud_pilot.changes.preview import Preview
from cloud_pilot.changes.safeguard import Safeguard
from cloud_pilot.changes.views import changeset
from cloud_pilot.config.model import LONGEST_SECONDS
from cloud_pilot.errors import InputError, PilotError
from cloud_pilot.gate.disclosure import recordable
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.run import Run
from cloud_pilot.sandbox.script import Replay
from cloud_pilot.tools.arguments import Execute
from cloud_pilot.tools.course import Checked, Course
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.execution import Execution, program_of
from cloud_pilot.tools.standing import asked, previewed, standing
from cloud_pilot.tools.tickets import attach_ticket, with_late_ticket

_LARGEST_PRETEND_RESULT = 1_500


class Changing:
    def __init__(
        self, gate: Gate, ledger: Ledger, course: Course, execution: Execution, managed: Managed | None
    ) -> None:
        self._gate = gate
        self._ledger = ledger
        self._course = course
        self._execution = execution
        self._managed = managed

    def execute(self, arguments: Execute, run: Run, job: Job) -> Result:
        attach_ticket(arguments.ticket, run)
        if any(self._is_tofus(given, run) for given in (arguments.change, arguments.undo)):
            raise InputError("That id is tofu's. Its subcommand apply runs a plan, and rollback reverses one.")
        if not arguments.change:
            return self._start(program_of(arguments, undo=arguments.undo), run, job, dry_run=arguments.dry_run)
        arguments.check_only_change()
        if arguments.dry_run:
            return standing(self._ledger, arguments.change, run.caller, 0)
        return self._carry_on(self._ledger.get(arguments.change, run.caller), arguments.select, run, job)

    def _start(self, program: Program, run: Run, job: Job, *, dry_run: bool) -> Result:
        # Two submitted jobs are two requests, however alike, and neither may stand for the other.
        key = job.change.key if job.change else ""
        copies = Copies(self._ledger, run.caller, digest(vars(replace(program, select=""))) + key)
        if not dry_run and (ongoing := copies.ongoing):
            return self._carry_on(ongoing, program.select, run, job)
        safeguard = Safeguard(self._gate, self._ledger, run, job, borrower=None if copies.is_repeat else copies)
        if dry_run:
            safeguard.preview = Preview(self._gate, run, asked_for=True)
        replay = Replay(os.urandom(16), int(time.time() * 1000))
        result = self._perform(program, safeguard, run, job, replay, previewed=False)
        if (preview := safeguard.preview) is None:
            return self._with_changeset(result, safeguard, run, job)
        views = [step.view for step in preview.steps if step.access.changes]
        self._warn_of_workspaces(views, run)
        if views and not program.code and len(jsontext.dumps(result.get("result"))) > _LARGEST_PRETEND_RESULT:
            del result["result"]
        if result["status"] == "ok" and run.rejected_writes:
            problem = "A write failed its dry run, so there is nothing to run. Mend the cause: see warnings."
            result.update(failure(PilotError(problem, code="dry_run_failed")))
        if result["status"] == "error" or not views or not preview.tracked:
            return {**result, "changes": recordable(views), "next": "This was a dry run: nothing was changed."}
        return self._keep(preview.plan(program, replay, safeguard.recording), preview, copies, result, run)

    def _keep(self, plan: Plan, preview: Preview, copies: Copies, pretended: Result, run: Run) -> Result:
        ledger, cautions = self._ledger, copies.cautions("change")
        change = self._course.begin(replace(plan, warnings=cautions + plan.warnings), run, len(plan.writes))
        # This run gives its own warnings, in full.
        plan = replace(plan, warnings=cautions)
        if preview.asked_for:
            # Only these are lent: a script that was revised after a preview nobody asked for expects another preview.
            lent = [] if preview.needs_approval else plan.writes
            first = copies.offer(
                change, [ledger.cipher.blind(run.caller, call_key(s, s.service, s.operation, s.params)) for s in lent]
            )
        else:
            # Only its id runs a repeat, or a call that is sent again and again would preview itself and then run.
            first = copies.offer_once(change, by_id_only=copies.is_repeat and not preview.needs_approval)
        if first.id == change.id:
            return pretended | self._present(change, plan, preview, run)
        if first.state == "previewed":
            return self._present(first, ledger.plan(first.id), preview, run)
        return standing(ledger, with_late_ticket(ledger, first, run).id, run.caller, 0)

    def _present(self, change: Change, plan: Plan, preview: Preview, run: Run) -> Result:
        if not preview.needs_approval:
            return previewed(change, plan, "ok" if preview.asked_for else "needs_dry_run")
        if preview.asked_for:
            hint = f"Nothing was changed. To ask for its approval, call execute with change: {change.id}."
            return {**previewed(change, plan, "ok"), "next": hint}
        return asked(self._ledger, self._course.request_approval(change, plan, run), plan)

    def _carry_on(self, change: Change, select: str, run: Run, job: Job) -> Result:
        def check(change: Change, plan: Plan) -> Checked:
            cleared = Clearance(self._gate, run, plan)
            perform = partial(self._run, cleared, change, select, run, job)
            return Checked(cleared.plan, cleared.needs_approval, perform)

        return self._course.carry_on(change, run, job, check)

    def _run(self, cleared: Clearance, change: Change, select: str, run: Run, job: Job) -> Result:
        plan, safeguard = cleared.plan, Safeguard(self._gate, self._ledger, run, job)
        try:
            run.deadline.restart(LONGEST_SECONDS)
            safeguard.follow(cleared, approved=change.state == "approved")
            program = replace(plan.program, select=select or plan.program.select)
            replay = Replay(bytes.fromhex(plan.seed), plan.start_ms)
            result = self._perform(program, safeguard, run, job, replay, previewed=True)
        except PilotError as error:
            result = failure(error)
        made = sum(view["outcome"] == "ok" for view in run.changes)
        if result["status"] == "ok" and made < len(plan.writes) and not plan.program.undo:
            problem = f"Only {made} of the {len(plan.writes)} previewed writes succeeded. See changes and warnings."
            result.update(failure(PilotError(problem, code="incomplete")))
        self._course.announce(change, result, run)
        return self._with_changeset(result, safeguard, run, job)

    def _perform(
        self, program: Program, safeguard: Safeguard, run: Run, job: Job, replay: Replay, *, previewed: bool
    ) -> Result:
        if not program.undo:
            return self._execution.run(program, run, safeguard, replay, previewed=previewed)
        run.deadline.restart(LONGEST_SECONDS)
        try:
            undoing.undo(self._gate, safeguard, self._ledger, program.undo, run, job)
        except PilotError as error:
            if not run.changes:
                raise
            return {**failure(error), "next": f"Once the cause is mended, undo: {program.undo} again does the rest."}
        return {"status": "ok"}

    def _is_tofus(self, change_id: str, run: Run) -> bool:
        return change_id.startswith(("plan_", "job_")) and bool(self._ledger.get(change_id, run.caller).workspace)

    def _warn_of_workspaces(self, views: list[dict[str, Any]], run: Run) -> None:
        try:
            if self._managed:
                self._managed.warn(views, run)
        except PilotError as error:
            run.warn(f"Whether a tofu workspace manages what this writes to could not be checked. {error}")

    def _with_changeset(self, result: Result, safeguard: Safeguard, run: Run, job: Job) -> Result:
        if safeguard.unmade and (run.changes or result["status"] == "ok"):
            run.warn(f"{safeguard.unmade} of the previewed writes were not made.")
        self._warn_of_workspaces(run.changes, run)
        return {**changeset(job.change.id if job.change else "", safeguard.writer.entries.values()), **result}
