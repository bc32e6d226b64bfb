"""Answers a tool call. Every interface goes through `Pilot.task`."""

from __future__ import annotations

import logging
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

from cloud_pilot import jsontext
from cloud_pilot.caller import Caller
from cloud_pilot.catalog.library import Progress
from cloud_pilot.catalog.readers import has_reader
from cloud_pilot.config.load import Settings
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import InputError, PilotError
from cloud_pilot.gate.policy import policy_of
from cloud_pilot.gate.roles import check_tool, role_of
from cloud_pilot.gate.run import Run
from cloud_pilot.parsing import parse
from cloud_pilot.parts import Parts
from cloud_pilot.tools.arguments import ARGUMENTS, Execute, Query, Search, Status
from cloud_pilot.tools.envelope import MAX_BYTES, Result
from cloud_pilot.tools.search import Searching
from cloud_pilot.tools.task import Task, Tasks

if TYPE_CHECKING:
    from cloud_pilot.changes.job import Job
    from cloud_pilot.changes.model import Change

log = logging.getLogger("cloud_pilot")

ANSWER_SECONDS = 24.0
"""When a call that is still at work is answered as a job, in time to arrive within 25 s."""
WAIT_SECONDS = 23.0


class Pilot:
    def __init__(self, settings: Settings) -> None:
        self.config = settings.config
        self.parts = Parts(settings, self._start_approved)
        self._searching = Searching(self.parts.library, self.config.providers, self.parts.audit)
        self._tasks = Tasks()

    def task(
        self, tool: str, arguments: Any, caller: Caller, *, progress: Progress | None = None, whole: bool = False
    ) -> Task:
        """`arguments` are JSON, or the tool's own type. Unless `whole`, a result over `MAX_BYTES` comes in pages."""
        run, job = Run(caller, None, Deadline(WAIT_SECONDS)), None
        if tool in ("query", "execute"):
            from cloud_pilot.changes.job import Job

            job = Job(lambda: self.parts.ledger, lambda: self.parts.heartbeat, run)
        work = partial(self._answer, tool, arguments, run, job, progress, whole)
        return Task(self._tasks, run, job, work, (lambda result: result) if whole else partial(self._fit, caller.name))

    def run_approved(self, change: Change) -> Result:
        """Runs it as its requester, unless another process already has."""
        return self.task("execute", Execute(change=change.id), Caller(change.owner, change.groups), whole=True).result()

    def check_policies(self, deadline: Deadline | None, progress: Progress | None = None) -> None:
        """Raises if a policy does not load. With no deadline, one whose catalog is not built yet is skipped."""
        library = self.parts.library
        for provider in filter(has_reader, dict.fromkeys(account.type for account in self.config.providers)):
            if catalog := library.get(provider, deadline, progress) if deadline else library.ready(provider):
                for account in self.config.providers:
                    if account.type == provider:
                        policy_of(account, catalog)

    def close(self) -> None:
        """Lets running work finish, then seals the audit log."""
        self._tasks.wait_until_idle()
        self.parts.audit.close()

    def _answer(
        self, tool: str, given: Any, run: Run, job: Job | None, progress: Progress | None, whole: bool
    ) -> Result:
        parts = self.parts
        try:
            run.role = role_of(self.config, run.asker)
            check_tool(run.role, tool)
            arguments = given if type(given) is ARGUMENTS[tool] else parse(ARGUMENTS[tool], given)
        except PilotError as error:
            parts.audit.record("tool", run.caller, {"tool": tool, "outcome": "refused", "error": error.as_json()})
            raise
        if isinstance(arguments, Search):
            return self._searching.run(arguments, run, progress)
        if isinstance(arguments, Status) and (arguments.id or arguments.cursor):
            return self._status(arguments, run, whole)
        self.check_policies(run.deadline, progress)
        if isinstance(arguments, Execute) and job:
            return parts.changing.execute(arguments, run, job)
        if isinstance(arguments, Query):
            from cloud_pilot.tools.execution import program_of

            return parts.execution.run(program_of(arguments), run)
        return {"status": "ok", "result": self._overview(run)}

    def _status(self, arguments: Status, run: Run, whole: bool) -> Result:
        from cloud_pilot.tools.standing import standing

        large = self.parts.large_results
        if not arguments.id:
            raise InputError("cursor needs the id that came with it.")
        if arguments.cursor or large.is_handle(arguments.id):
            return (
                large.whole(arguments.id, run.caller)
                if whole
                else large.page(arguments.id, arguments.cursor, run.caller)
            )
        return standing(self.parts.ledger, arguments.id, run.caller, min(arguments.wait, WAIT_SECONDS))

    def _overview(self, run: Run) -> Result:
        from cloud_pilot.changes.model import OPEN
        from cloud_pilot.tools.overview import overview
        from cloud_pilot.tools.standing import listed

        changes = [change for change in self.parts.ledger.recent(run.caller) if not change.ran_as]
        open_work = [listed(change) for change in changes if change.state in (*OPEN, "running")]
        return {
            **overview(self.parts.gate, run),
            "openWork": open_work + self.parts.large_results.open_work(run.caller),
            "recentWork": [listed(change) for change in changes if change.state in ("finished", "lost", "rejected")],
        }

    def _fit(self, caller: str, result: Result) -> Result:
        size = len(jsontext.encode(result))
        return result if size <= MAX_BYTES else self.parts.large_results.first_page(result, size, caller)

    def _start_approved(self, change: Change) -> None:
        def run() -> None:
            if error := self.run_approved(change).get("error"):
                log.warning("The approved change %s ended with %s: %s", change.id, error["code"], error["message"])

        threading.Thread(target=run, name="approved-change").start()
