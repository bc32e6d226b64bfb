"""Decides, at a run's first write, whether the run is real or a dry run, and holds every write to that."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cloud_pilot.catalog.model import Access
from cloud_pilot.changes.clearance import Clearance
from cloud_pilot.changes.copies import Copies
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.matching import Matcher
from cloud_pilot.changes.model import Step, key_of
from cloud_pilot.changes.prerequisites import Prerequisites
from cloud_pilot.changes.preview import Preview
from cloud_pilot.changes.recording import Recording
from cloud_pilot.changes.writer import Writer
from cloud_pilot.errors import CloudError, RefusedError
from cloud_pilot.gate.admission import WRITING, Admitted
from cloud_pilot.gate.completion import with_wait
from cloud_pilot.gate.gate import Gate, as_requested
from cloud_pilot.gate.request import ALONE, Answer, Request, Turn
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.targets import policies_beside
from cloud_pilot.gate.waiting import Waiting, WorkFailedError

_NO_DRY_RUN = "was not previewed with these parameters"


class _Match(NamedTuple):
    step: Step
    matcher: Matcher
    prerequisites: Prerequisites


class Safeguard:
    def __init__(self, gate: Gate, ledger: Ledger, run: Run, job: Job, *, borrower: Copies | None = None) -> None:
        """A write of a `borrower` may use up a dry run that the caller asked for with another script."""
        self._gate = gate
        self._ledger = ledger
        self._run = run
        self._job = job
        self._borrower = borrower
        self._lock = threading.RLock()
        self._has_written = False
        self._frozen = False
        self._approved = False
        self._plans: list[tuple[Matcher, Prerequisites]] = []
        self.before_first_write: Callable[[], None] | None = None
        """Called once, before the first real write. If it raises, nothing is written."""
        self.recording = Recording({})
        self.preview: Preview | None = None
        self.writer = Writer(gate, ledger, run, job)

    @property
    def has_pretended(self) -> bool:
        """Whether a write was previewed, so that the cloud is not as the script believes."""
        return self.preview is not None and self._has_written

    @property
    def unmade(self) -> int:
        """How many previewed writes the run has not asked for."""
        return sum(len(matcher.unused) for matcher, _ in self._plans)

    def follow(self, cleared: Clearance, *, approved: bool) -> None:
        """Makes this the real run of a plan: it gets the preview's reads, and may make no other write."""
        self._frozen, self._approved = True, approved
        self.recording = Recording(cleared.plan.reads)
        self._adopt(cleared)

    def call(self, request: Request, turn: Turn = ALONE) -> Answer:
        """As `Gate.call`, for a call that may be a write."""
        admitted = self._admit(request, turn)
        answer = self._change(admitted) if admitted.access.changes else self._read(admitted)
        return as_requested(answer, admitted, request.select, self._run)

    def wait(self, request: Request, timeout: float, turn: Turn = ALONE) -> Answer:
        """As `waiting.wait`. What it sees of a write's end goes into the journal."""
        waiting = Waiting(self._gate, request, self._run)
        if self.has_pretended:
            return waiting.selected(self.pretend_read(waiting.poll, turn))
        try:
            answer = waiting.until_reached(partial(self.call, turn=turn), timeout)
        except CloudError as error:
            failure = error if isinstance(error, WorkFailedError) else None
            self._waited(self._admit(waiting.poll, turn), succeeded=False, failure=failure)
            raise
        self._waited(self._admit(waiting.poll, turn), succeeded=True)
        return waiting.selected(answer)

    def pretend_read(self, request: Request, turn: Turn) -> Answer:
        """Placeholders for an answer that depends on the writes previewed so far."""
        assert self.preview
        return self.preview.wait(self._admit(request, turn))

    def _admit(self, request: Request, turn: Turn) -> Admitted:
        return self._gate.admit(request, self._run, turn, WRITING)

    def _change(self, admitted: Admitted) -> Answer:
        with self._lock:
            self._run.deadline.check()
            match = None if self.preview else self._decide(admitted)
            self._has_written = True
        return self.preview.write(admitted) if self.preview else self._write(admitted, match)

    def _waited(self, admitted: Admitted, *, succeeded: bool, failure: CloudError | None = None) -> None:
        """`failure` is why the work failed, which a wait that merely ran out of time does not tell."""
        if succeeded or failure:
            self.writer.ended(admitted, failure)
        if match := self._match(admitted):
            match.prerequisites.waited(match.step, succeeded=succeeded)

    def _decide(self, admitted: Admitted) -> _Match | None:
        """Lets the write through, with its previewed step if it has one; or starts the dry run; or stops the run."""
        self._gate.refuse_placeholders(admitted, self._run)
        match = self._match(admitted)
        lacking = self._lacking(admitted, match)
        if lacking == _NO_DRY_RUN and self._borrower and self._borrow(admitted, self._borrower):
            match = self._match(admitted)
            lacking = self._lacking(admitted, match)
        if lacking and (self._has_written or self._frozen):
            where = f"{admitted.call.actor.account.name}/{admitted.call.region}"
            message = f"{admitted.action} in {where} {lacking}, so it was not sent and the script was stopped."
            error = RefusedError(f"{message} Make a dry run of what is left to do.", code="not_previewed")
            self._gate.stop(admitted, self._run, error)
        if lacking:
            self.preview = Preview(self._gate, self._run, asked_for=False)
        elif self.before_first_write and not self._has_written:
            self.before_first_write()
        return match

    def _lacking(self, admitted: Admitted, match: _Match | None) -> str:
        policies, access = [admitted.policy], admitted.access
        if match and access is Access.DESTRUCTIVE and match.step.access is not access:
            return "is destructive with its real values, and was not previewed as such"
        if self._frozen and not match:
            return _NO_DRY_RUN
        if not self._has_written and not self._frozen:
            # Any write of a fan-out may be the first to get here, and it decides for them all.
            policies += policies_beside(self._gate, admitted, self._run)
        if any(policy.needs_approval(access) for policy in policies) and not self._approved:
            return "needs an approval that this run does not have"
        return _NO_DRY_RUN if any(policy.needs_dry_run(access) for policy in policies) and not match else ""

    def _write(self, admitted: Admitted, match: _Match | None) -> Answer:
        if match is None:
            return self.writer.write(admitted, None)
        step, matcher, prerequisites = match
        if earlier := prerequisites.missing(step, admitted.turn):
            error = RefusedError(
                f"Step {step.number}, {admitted.action}, was not sent, because step {earlier.number}, "
                f"{earlier.service}:{earlier.operation}, came before it in the preview and has not succeeded.",
                code="earlier_step_failed",
            )
            self._gate.refuse(admitted.facts, self._run, error)
            raise error
        answer = self.writer.write(admitted, step)
        if not answer.metadata.get("failures"):
            prerequisites.made(step)
        matcher.answered(step, answer.data)
        if (completion := admitted.call.operation.completion) and "wait" not in with_wait(answer, admitted).metadata:
            matcher.ended_at_once(step, completion.waiter, answer.data)
        return answer

    def _read(self, admitted: Admitted) -> Answer:
        gate, run = self._gate, self._run
        if self.preview and admitted.pending:
            return self.preview.read(admitted)
        if not self._frozen and not self._has_written:
            return self.recording.keep(admitted, lambda: gate.read(admitted, run))
        try:
            answer = (self._frozen and self.recording.replay(admitted)) or gate.read(admitted, run)
        except CloudError:
            if self.preview:
                run.warn(
                    "A dry run makes nothing, so reading by name what an earlier step would make fails. "
                    "Use that step's own answer, or sdk.wait, which a dry run answers with placeholders."
                )
            raise
        if match := self._match(admitted):
            match.matcher.answered(match.step, answer.data)
        return answer

    def _match(self, admitted: Admitted) -> _Match | None:
        key = key_of(admitted) if self._plans else ""
        for matcher, prerequisites in self._plans:
            if step := matcher.take(key, admitted.turn.occurrence):
                return _Match(step, matcher, prerequisites)
        return None

    def _borrow(self, admitted: Admitted, copies: Copies) -> bool:
        ledger, run = self._ledger, self._run
        wanted = ledger.cipher.blind(run.caller, key_of(admitted))
        lenders = (each for each in ledger.offers.of(run.caller) if wanted in each.writes)
        for change in ledger.offered(lenders, run.caller):
            if change.state == "previewed":
                cleared = Clearance(self._gate, run, ledger.plan(change.id))
                may_use = not cleared.needs_approval and (self._has_written or copies.may_use(change))
                if may_use and self._job.claim(change):
                    self._adopt(cleared)
                    return True
        return False

    def _adopt(self, cleared: Clearance) -> None:
        cleared.check_targets()
        plan, deadline = cleared.plan, self._run.deadline
        self._plans = [*self._plans, (Matcher(plan, self._gate.library, deadline), Prerequisites(plan))]
