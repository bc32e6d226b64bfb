"""Decides, at a run's first write, whether the run is real or a dry run, and holds every write to that."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger, Offer
from cloud_pilot.changes.matching import Matcher
from cloud_pilot.changes.model import Plan, Step, key_of
from cloud_pilot.changes.observer import Observer, check_account, recipe_for, stale, target_state
from cloud_pilot.changes.preview import Preview
from cloud_pilot.changes.recording import Recording
from cloud_pilot.changes.writer import Writer
from cloud_pilot.errors import PilotError, RefusedError
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.request import Answer
from cloud_pilot.gate.run import Run

_CHECKS_AT_ONCE = 16


class Safeguard:
    def __init__(self, gate: Gate, ledger: Ledger, run: Run, job: Job) -> None:
        self._gate = gate
        self._ledger = ledger
        self._run = run
        self._job = job
        self._lock = threading.RLock()
        self._has_written = False
        self._frozen = False
        self._approved = False
        self.before_first_write: Callable[[], None] | None = None
        self.offers: list[Offer] = []
        """The caller's open previews, whose writes a different script may make too."""
        self.recording = Recording({})
        self.matchers: list[Matcher] = []
        self.preview: Preview | None = None
        self.writer = Writer(gate, ledger, run, job)

    @property
    def has_pretended(self) -> bool:
        return self.preview is not None and self._has_written

    def follow(self, plan: Plan, *, approved: bool) -> None:
        """Makes this the real run of a plan: it gets the preview's reads, and may make no other write."""
        self._frozen, self._approved = True, approved
        self.recording = Recording(plan.reads)
        self._adopt(plan)

    def call(self, admitted: Admitted) -> Answer:
        return self._write(admitted) if admitted.access.changes else self._read(admitted)

    def pretend_read(self, admitted: Admitted) -> Answer:
        assert self.preview
        return self.preview.read(admitted)

    def _read(self, admitted: Admitted) -> Answer:
        gate, run = self._gate, self._run
        if self.preview and admitted.pending:
            return self.preview.read(admitted)
        if not self._frozen and not self._has_written:
            return self.recording.keep(admitted, lambda: gate.read(admitted, run))
        answer = self.recording.replay(admitted) if self._frozen else None
        answer = answer or gate.read(admitted, run)
        if found := self._match(admitted):
            found[0].answered(found[1], answer.data)
        return answer

    def _write(self, admitted: Admitted) -> Answer:
        policy, access = admitted.policy, admitted.access
        found = None
        with self._lock:
            self._run.deadline.check()
            if not self.preview:
                self._gate.refuse_placeholders(admitted, self._run)
                found = self._match(admitted)
                unapproved = policy.needs_approval(access) and not (self._approved and found)
                if not found and not unapproved and not self._frozen and policy.needs_dry_run(access):
                    found = self._from_another_preview(admitted)
                if unapproved or (not found and (self._frozen or policy.needs_dry_run(access))):
                    if self._has_written or self._frozen:
                        self.writer.stop(
                            admitted,
                            _not_previewed(admitted, needs_approval=bool(found) or (not self._frozen and unapproved)),
                        )
                    self.preview = Preview(self._gate, self._run, asked_for=False)
            if self.before_first_write and not self.preview and not self._has_written:
                self.before_first_write()
            self._has_written = True
        if self.preview:
            return self.preview.write(admitted)
        answer = self.writer.write(admitted, found and found[1])
        if found:
            found[0].answered(found[1], answer.data)
        return answer

    def _match(self, admitted: Admitted) -> tuple[Matcher, Step] | None:
        key = key_of(admitted) if self.matchers else ""
        return next(((each, step) for each in self.matchers if (step := each.take(key, admitted.occurrence))), None)

    def _from_another_preview(self, admitted: Admitted) -> tuple[Matcher, Step] | None:
        """Uses up an open preview that has this very write, and needs no approval."""
        ledger, run = self._ledger, self._run
        wanted = ledger.cipher.blind(run.caller, key_of(admitted))
        for change in ledger.offered((offer for offer in self.offers if wanted in offer.writes), run.caller):
            if change.state == "previewed":
                plan = ledger.plan(change.id)
                check_accounts(self._gate, run, plan)
                if self._job.claim(change):
                    try:
                        self._adopt(plan)
                    except PilotError as error:
                        run.deadline.stop(error)
                        raise
                    return self._match(admitted)
        return None

    def _adopt(self, plan: Plan) -> None:
        """Checks every step against policy and its target first, so that a refusal leaves nothing half done."""
        gate, run = self._gate, self._run
        admitted = [
            (step, gate.admit(step.request(step.service, step.operation, step.params), run)) for step in plan.writes
        ]
        if watched := [pair for pair in admitted if pair[0].target_state]:
            with ThreadPoolExecutor(_CHECKS_AT_ONCE) as threads:
                list(threads.map(lambda pair: self._check_fresh(*pair), watched))
        self.matchers = [*self.matchers, Matcher(plan, gate.library, run.deadline)]

    def _check_fresh(self, step: Step, admitted: Admitted) -> None:
        recipe = recipe_for(self._gate, admitted)
        try:
            before = recipe.before(Observer(self._gate, self._run, step))
        except PilotError as error:
            self._run.deadline.check()
            self.writer.stop(admitted, stale(admitted, f"cannot be compared with the preview ({error.code})"))
        if target_state(recipe, before) != step.target_state:
            self.writer.stop(admitted, stale(admitted, "has changed since the preview"))


def check_accounts(gate: Gate, run: Run, plan: Plan) -> None:
    for step in {step.account: step for step in plan.writes if step.account in plan.account_ids}.values():
        check_account(gate, run, step, plan.account_ids[step.account])


def _not_previewed(admitted: Admitted, *, needs_approval: bool) -> RefusedError:
    lacking = (
        "needs an approval that this run does not have" if needs_approval else "was not previewed with these parameters"
    )
    return RefusedError(
        f"{admitted.action} in {admitted.call.actor.account.name}/{admitted.call.region} {lacking}, so it was not sent "
        "and the script was stopped. Make a dry run of what is left to do.",
        code="not_previewed",
    )
