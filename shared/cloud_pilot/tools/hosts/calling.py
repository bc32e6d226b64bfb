"""A call to a host on its way from preview, through approval, to running once."""

from dataclasses import replace

from cloud_pilot.changes import host_journal
from cloud_pilot.changes.copies import Copies
from cloud_pilot.changes.host_preview import plan_of
from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change, Plan, digest
from cloud_pilot.errors import PilotError, RefusedError
from cloud_pilot.gate.host_order import Order
from cloud_pilot.gate.hosts import HostGate, Passed
from cloud_pilot.gate.run import Run
from cloud_pilot.tools.arguments import Execute
from cloud_pilot.tools.course import Checked, Course
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.execution import program_of
from cloud_pilot.tools.standing import standing
from cloud_pilot.tools.tickets import attach_ticket

# systemd gives a service 90 s to stop, and as long to start.
_WRITE_SECONDS = 200
_READ_SECONDS = 60


class HostCalling:
    def __init__(self, gate: HostGate, ledger: Ledger, course: Course) -> None:
        self.gate = gate
        self._ledger = ledger
        self._course = course

    def call(self, order: Order, run: Run, job: Job) -> Result:
        passed = self.gate.admit(order, run)
        if not passed.needs_approval:
            return {"status": "ok", "result": self.gate.send(passed, run)}
        return self.carry_on(self._keep(self.gate.preview(passed, run), passed, run), run, job)

    def execute(self, arguments: Execute, run: Run, job: Job) -> Result:
        """For the `change` or `undo` of a host's change."""
        attach_ticket(arguments.ticket, run)
        if arguments.change:
            arguments.check_only_change()
            change = self._ledger.get(arguments.change, run.caller)
        else:
            change = self._undo(program_of(arguments, undo=arguments.undo).undo, run)
        if arguments.dry_run:
            return standing(self._ledger, change.id, run.caller, 0)
        return self.carry_on(change, run, job)

    def carry_on(self, change: Change, run: Run, job: Job) -> Result:
        def check(change: Change, plan: Plan) -> Checked:
            passed = self.gate.admit(Order.from_json(plan.host["order"]), run, restores=bool(plan.program.undo))
            return Checked(plan, needs_approval=True, perform=lambda: self._run(passed, plan, change, run, job))

        return self._course.carry_on(change, run, job, check)

    def _undo(self, change_id: str, run: Run) -> Change:
        undone, reverse = host_journal.reverse_of(self._ledger, change_id, run)
        run.tags["undoes"] = undone.id
        # A key that was pinned anew since is no obstacle: the approver of the undo is shown it.
        passed = self.gate.admit(replace(reverse, destination=[]), run, restores=True)
        is_same_machine = list(passed.host.destination[:2]) == reverse.destination[:2]
        order = self.gate.preview(passed, run) if is_same_machine else None
        if order is None or (order.resolved, order.before) != (reverse.resolved, reverse.before):
            what = "The file does not hold what this change wrote" if order else "The host has another address now"
            error = RefusedError(
                f"{what}, so nothing was undone. Undo the later change first, or write the file anew.",
                code="later_change",
            )
            self.gate.refuse(reverse, run, error)
        return self._keep(order, passed, run, undone.id)

    def _keep(self, order: Order, passed: Passed, run: Run, undoes: str = "") -> Change:
        """The same call again finds the change that is still open, so that a person is asked once."""
        copies = Copies(self._ledger, run.caller, digest([order.as_json(), undoes]))
        if ongoing := copies.ongoing:
            return ongoing
        # A write is bound to what the file holds, so the same one again is no repeat.
        cautions = copies.cautions("call", repeat_matters=order.operation == "RestartService")
        return copies.offer_once(self._course.begin(plan_of(order, passed, cautions, undoes), run, int(order.changes)))

    def _run(self, passed: Passed, plan: Plan, change: Change, run: Run, job: Job) -> Result:
        run.deadline.restart(_WRITE_SECONDS if passed.order.changes else _READ_SECONDS)
        if plan.program.undo:
            run.tags["undoes"] = plan.program.undo
        try:
            if passed.order.changes:
                result = {"status": "ok", **host_journal.write(self.gate, self._ledger, passed, plan, run, job)}
            else:
                result = {"status": "ok", "result": self.gate.send(passed, run)}
        except PilotError as error:
            result = failure(error)
        self._course.announce(change, result, run)
        return result
