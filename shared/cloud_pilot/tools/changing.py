"""`execute`: a program's way from preview, through approval, to running once."""

import os
import time
from collections.abc import Callable
from dataclasses import replace

from cloud_pilot import jsontext
from cloud_pilot.catalog.placeholders import holds_placeholder
from cloud_pilot.changes import undoing
from cloud_pilot.changes.approval import Approval
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger, Offer
from cloud_pilot.changes.model import OPEN, Change, Plan, Program, call_key, digest, new_id
from cloud_pilot.changes.preview import Preview
from cloud_pilot.changes.safeguard import Safeguard, check_accounts
from cloud_pilot.changes.views import changeset, shortened
from cloud_pilot.config.model import Changes
from cloud_pilot.errors import InputError, PilotError
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.policy import policy_of
from cloud_pilot.gate.roles import narrowed
from cloud_pilot.gate.run import Run
from cloud_pilot.sandbox.script import Replay
from cloud_pilot.tools.arguments import LONGEST_SECONDS, MAX_TICKET_LENGTH, Execute
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.execution import Execution, program_of
from cloud_pilot.tools.standing import previewed, standing

_LARGEST_PRETEND_RESULT = 1_500


class Changing:
    def __init__(
        self,
        gate: Gate,
        ledger: Ledger,
        approval: Approval,
        execution: Execution,
        config: Changes,
        watch: Callable[[str], None],
    ) -> None:
        self._gate = gate
        self._ledger = ledger
        self._approval = approval
        self._execution = execution
        self._config = config
        self._watch = watch

    def execute(self, arguments: Execute, run: Run, job: Job) -> Result:
        ledger, owner = self._ledger, run.caller
        if len(arguments.ticket) > MAX_TICKET_LENGTH:
            raise InputError(f"ticket is longer than {MAX_TICKET_LENGTH} characters. Give its number or link.")
        if ticket := mask_text(arguments.ticket.strip()):
            run.tags["ticket"] = ticket
        if arguments.change:
            if arguments.undo or arguments.code.strip() or arguments.service or arguments.action or arguments.params:
                raise InputError("change runs what was previewed, so give no code, call or undo with it.")
            if arguments.dry_run:
                return standing(ledger, arguments.change, owner, 0)
            return self.carry_on(ledger.get(arguments.change, owner), run, job)
        program = program_of(arguments, undo=arguments.undo)
        name = ledger.cipher.blind(owner, digest(vars(replace(program, select=""))))
        offers = [] if arguments.dry_run else ledger.offers(owner)
        same = ledger.offered((offer for offer in offers if offer.program == name), owner)
        repeats = next((change for change in same if change.state in ("running", "finished", "lost")), None)
        if same and same[0].state in (*OPEN, "running") and not self._needs_id(same[0], offers):
            return self.carry_on(same[0], run, job, select=program.select)
        safeguard = run.safeguard = Safeguard(self._gate, ledger, run, job)
        safeguard.offers = offers
        if arguments.dry_run:
            safeguard.preview = Preview(self._gate, run, asked_for=True)
        replay = Replay(os.urandom(16), int(time.time() * 1000))
        result = self._perform(program, run, job, replay)
        if (preview := safeguard.preview) is None:
            return _with_changeset(result, safeguard, run, job)
        views = [step.view for step in preview.steps if step.access.changes]
        if not program.code and len(jsontext.dumps(result.get("result"))) > _LARGEST_PRETEND_RESULT and views:
            del result["result"]
        if result["status"] == "error" or not views or not preview.tracked:
            return {**result, "changes": shortened(views), "next": "This was a dry run: nothing was changed."}
        plan = Plan(
            program,
            replay.seed.hex(),
            replay.start_ms,
            safeguard.recording.frozen(),
            preview.steps,
            preview.account_ids,
        )
        return {**result, **self._keep(plan, preview, name, None if preview.asked_for else repeats, run)}

    def carry_on(self, change: Change, run: Run, job: Job, *, select: str | None = None) -> Result:
        """Takes a change as far as it can go now. Asking again gives the first result."""
        ledger = self._ledger
        while change.state in ("previewed", "approved"):
            plan = ledger.plan(change.id)
            check_accounts(self._gate, run, plan)
            if change.state == "previewed" and self._needs_approval(plan, run):
                change = self._request(change, plan, run)
            elif job.claim(change):
                return self._run_plan(
                    plan if select is None else replace(plan, program=replace(plan.program, select=select)),
                    change,
                    run,
                    job,
                )
            else:
                change = ledger.get(change.id, run.caller)
        if change.state == "awaiting":
            self._watch(change.id)
        return standing(ledger, change.id, run.caller, 0 if change.state == "awaiting" else run.deadline.remaining())

    def _run_plan(self, plan: Plan, change: Change, run: Run, job: Job) -> Result:
        safeguard = run.safeguard = Safeguard(self._gate, self._ledger, run, job)
        try:
            run.deadline.restart(LONGEST_SECONDS)
            if plan.program.undo:
                undoing.undoable(self._ledger, plan.program.undo, run)
            safeguard.follow(plan, approved=change.state == "approved")
            result = self._perform(plan.program, run, job, Replay(bytes.fromhex(plan.seed), plan.start_ms))
        except PilotError as error:
            result = failure(error)
        if change.approver and (problem := self._approval.notify("change.finished", change, outcome=result["status"])):
            run.warn(problem)
        return _with_changeset(result, safeguard, run, job)

    def _perform(self, program: Program, run: Run, job: Job, replay: Replay) -> Result:
        if not program.undo:
            return self._execution.run(program, run, replay)
        run.deadline.restart(LONGEST_SECONDS)
        try:
            undoing.undo(self._gate, self._ledger, program.undo, run, job)
        except PilotError as error:
            if not run.changes:
                raise
            return {**failure(error), "next": f"Once the cause is mended, undo: {program.undo} again does the rest."}
        return {"status": "ok"}

    def _keep(self, plan: Plan, preview: Preview, name: str, repeats: Change | None, run: Run) -> Result:
        ledger, now, ticket = self._ledger, time.time(), run.tags.get("ticket", "")
        change = Change(new_id("chg"), run.caller, "previewed", now, now + self._config.preview_seconds, ticket)
        ledger.record(change, "previewed", run=run.id, writes=len(plan.writes))
        ledger.save_plan(change.id, plan)
        change = ledger.create(change)
        # Only its id runs a repeat, so that a call which is sent again and again cannot preview itself and then run.
        by_write = (
            [] if repeats or preview.needs_approval else [s for s in plan.writes if not holds_placeholder(s.params)]
        )
        hashes = [ledger.cipher.blind(run.caller, call_key(s, s.service, s.operation, s.params)) for s in by_write]
        ledger.offer(
            run.caller, Offer(change.id, name, hashes, by_id_only=bool(repeats) and not preview.needs_approval)
        )
        if repeats:
            run.warn(f"The same change has already been run, as {repeats.id}. Run this one only to do it twice.")
        if preview.asked_for:
            result = previewed(change, plan, "ok")
            if preview.needs_approval:
                result["next"] = f"Nothing was changed. To ask for its approval, call execute with change: {change.id}."
            return result
        if preview.needs_approval:
            change = self._request(change, plan, run)
            self._watch(change.id)
        return previewed(change, plan, "needs_approval" if preview.needs_approval else "needs_dry_run")

    def _needs_id(self, change: Change, offers: list[Offer]) -> bool:
        return any(offer.id == change.id and offer.by_id_only for offer in offers)

    def _request(self, change: Change, plan: Plan, run: Run) -> Change:
        change, problem = self._approval.request(change, plan, run.tags.get("ticket", ""))
        if problem:
            run.warn(problem)
        return change

    def _needs_approval(self, plan: Plan, run: Run) -> bool:
        """By the policy of now, which may be stricter than the preview's."""
        gate = self._gate
        for provider, name, access in {(step.provider, step.account, step.access) for step in plan.writes}:
            config = narrowed(gate.accounts.find(provider, name, run).config, run.role)
            if config.mode != "read-only" and policy_of(
                config, gate.library.get(provider, run.deadline)
            ).needs_approval(access):
                return True
        return False


def _with_changeset(result: Result, safeguard: Safeguard, run: Run, job: Job) -> Result:
    if (unmade := sum(len(matcher.unused) for matcher in safeguard.matchers)) and run.changes:
        run.warn(f"{unmade} of the previewed writes were not made.")
    elif unmade and result["status"] == "ok":
        run.warn("None of the previewed writes was made: the script took another way this time.")
    return {**changeset(job.change.id if job.change else "", safeguard.writer.entries.values()), **result}
