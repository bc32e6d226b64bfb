"""Answers a tool call. Every interface goes through `Pilot.task`."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from cloud_pilot.caller import Caller
from cloud_pilot.catalog.library import Progress
from cloud_pilot.catalog.supply.sourcing import INSTALLED
from cloud_pilot.config.load import Settings
from cloud_pilot.config.model import LONGEST_SECONDS, AccountConfig
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import InputError, PilotError, RefusedError
from cloud_pilot.gate.policy import policy_of
from cloud_pilot.gate.roles import HOST, check_tool, role_of
from cloud_pilot.gate.run import Run
from cloud_pilot.parsing import parse
from cloud_pilot.parts import Parts
from cloud_pilot.timing import WAIT_SECONDS
from cloud_pilot.tools.arguments import ARGUMENTS, Execute, Query, Search, Status, Tofu
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.search import Searching
from cloud_pilot.tools.task import Task, Tasks
from cloud_pilot.toolsets import set_of

if TYPE_CHECKING:
    from cloud_pilot.catalog.file import Catalog
    from cloud_pilot.changes.job import Job
    from cloud_pilot.changes.model import Change

log = logging.getLogger("cloud_pilot")

_BUSY_SECONDS = 3
_HOST_CHANGE = "host_resume"
# A submitted job's preview and real run together have to end before Lambda ends them.
_SUBMITTED_SECONDS = LONGEST_SECONDS + 30


class Pilot:
    def __init__(self, settings: Settings, *, is_back_end: bool = False) -> None:
        """In a deployment only the back end calls a cloud. Every other process forwards to its functions."""
        self.settings = settings
        self.config = settings.config
        self.wiring = settings.wiring
        self._forwards = bool(settings.wiring) and not is_back_end
        self.parts = Parts(settings, self._start_approved, trusts_clock=not self._forwards)
        self._searching = Searching(
            self._find, self.config.providers, self.parts.audit, self.config.persona, has_tofu=self.config.tofu.enabled
        )
        self._clouds = () if self._forwards else tuple(dict.fromkeys(each.type for each in self.config.providers))
        self._tasks = Tasks()
        self._seeing_through: set[threading.Thread] = set()

    def task(
        self,
        tool: str,
        arguments: Any,
        caller: Caller,
        *,
        progress: Progress | None = None,
        whole: bool = False,
        correlation: str = "",
    ) -> Task:
        """`arguments` are JSON, or the tool's own type. Unless `whole`, a result over `MAX_BYTES` comes in pages."""
        run = Run(caller, None, Deadline(WAIT_SECONDS), correlation)
        may_go_on = tools.changes if (tools := set_of(tool)) else tool in ("query", "execute")
        job = self._job(run) if may_go_on and not self._forwards else None
        work = partial(self._answer, tool, arguments, run, job, progress, whole)
        return Task(self._tasks, run, job, work, _as_it_is if whole else partial(self.parts.fit, caller.name))

    def is_quick(self, tool: str) -> bool:
        """Whether a call waits for nothing but the processor and a local disk, so that a thread would only slow it."""
        config, library = self.config, self.parts.library
        return (
            tool == "search"
            and (config.store.type, config.audit.type) == ("embedded", "file")
            and bool(not library.awaited or library.ready(library.awaited))
        )

    def run_approved(self, change: Change, correlation: str = "") -> Result:
        """Runs it as its requester, unless another process already has."""
        requester = Caller(change.owner, change.groups)
        tool, arguments = _call_that_runs(change)
        while True:
            result = self.task(tool, arguments, requester, whole=True, correlation=correlation).result()
            # Such as by a drift check. The approval's own expiry ends the wait.
            if result.get("error", {}).get("code") != "workspace_busy":
                break
            time.sleep(_BUSY_SECONDS)
        # A refusal does not use the change up: it may be this process's configuration that is at fault.
        if "error" in result and (unstarted := self.parts.ledger.get(change.id, None)).state == "approved":
            self.parts.ledger.move(unstarted, reason=result["error"]["message"])
        return result

    def see_through(self, change_id: str) -> None:
        """Has a change that was approved here run even if the process that asked has gone. It returns at once."""
        from cloud_pilot.changes.watcher import SERVERS_TURN_SECONDS, wait_for_start

        def stand_by() -> None:
            try:
                change = wait_for_start(self.parts.ledger, change_id, SERVERS_TURN_SECONDS)
                if change.state == "approved" and not change.reason:
                    self._run_and_log(change)
            finally:
                self._seeing_through.discard(thread)

        # A deployment has been told through its queue.
        if not self.wiring:
            self._seeing_through.add(thread := threading.Thread(target=stand_by, name="approved-change"))
            thread.start()

    def run_submitted(self, queued: Change, tool: str, arguments: Any, correlation: str) -> Result | None:
        """Runs it as its sender, unless another process already has. The result is kept with the job."""
        deadline = partial(Deadline, WAIT_SECONDS, latest=time.monotonic() + _SUBMITTED_SECONDS)
        run = Run(Caller(queued.owner), None, deadline(), correlation)
        job = self._job(run)

        def work() -> Result:
            result = self._answer(tool, arguments, run, job, None, False)
            if result["status"] != "needs_dry_run" or tool != "execute":
                return result
            # Nobody is there to read the preview. It has passed, and the run is held to it.
            run.start_again(deadline())
            return self._answer("execute", Execute(change=result["id"]), run, job, None, False)

        return Task(self._tasks, run, job, work, _as_it_is).result() if job.claim(queued) else None

    def check_policies(self, deadline: Deadline | None, progress: Progress | None = None) -> None:
        """Raises if a policy does not load. One whose catalog is not here yet is checked when a call needs it.

        With a deadline, the catalog that calls wait for is waited for.
        """
        library = self.parts.library
        for provider in self._clouds:
            if self.wiring and provider not in INSTALLED:
                # Only some instances have its edition, so its policy holds up its own calls alone.
                continue
            if deadline and provider == library.awaited and provider not in library.on_demand:
                library.get(provider, deadline, progress)
            if catalog := library.at_hand(provider):
                catalog.remember(self._load_policies, catalog)

    def stop(self, reason: PilotError) -> None:
        """No call in this process sends anything more. Each ends with this error, and says what it had done."""
        self._tasks.stop(reason)

    def close(self) -> None:
        """Lets running work finish, then seals the audit log, unless a deployment's schedule does that."""
        for thread in self._seeing_through.copy():
            thread.join()
        self._tasks.wait_until_idle()
        if not self.wiring:
            self.parts.audit.close()

    def _load_policies(self, catalog: Catalog) -> None:
        for account in self.config.providers:
            if account.type == catalog.provider:
                policy_of(account, catalog)

    def _job(self, run: Run) -> Job:
        from cloud_pilot.changes.job import Job

        return Job(lambda: self.parts.ledger, lambda: self.parts.heartbeat, run)

    def _find(self, search: Search, accounts: Sequence[AccountConfig], run: Run, progress: Progress | None) -> Result:
        if self._forwards:
            return self.parts.forwarding.search(search, accounts, run)
        from cloud_pilot.tools.finding import find

        return find(self.parts.library, search, accounts, run.deadline, progress)

    def _answer(
        self, tool: str, given: Any, run: Run, job: Job | None, progress: Progress | None, whole: bool
    ) -> Result:
        parts, tools = self.parts, set_of(tool)
        try:
            run.role = role_of(self.config, run.asker)
            self._check_tool(tool, run)
            kind = (tools.load().ARGUMENTS if tools else ARGUMENTS)[tool]
            arguments = given if type(given) is kind else parse(kind, given)
        except PilotError as error:
            facts = {**run.tags, "tool": tool, "outcome": "refused", "error": error.as_json()}
            parts.audit.record("tool", run.caller, facts)
            raise
        if isinstance(arguments, Search):
            return self._searching.run(arguments, run, progress)
        if isinstance(arguments, Status) and (arguments.id or arguments.cursor):
            return self._status(arguments, run, whole)
        if self._forwards:
            return parts.forwarding.call(tool, vars(arguments), run)
        if tools:
            return tools.load().answer(parts, tool, arguments, run, job)
        if isinstance(arguments, Execute) and job and self._is_on_host(arguments.change or arguments.undo, run):
            self._check_tool(_HOST_CHANGE, run)
            return parts.host_calling.execute(arguments, run, job)
        self.check_policies(run.deadline, progress)
        if isinstance(arguments, Execute) and job:
            return parts.changing.execute(arguments, run, job)
        if isinstance(arguments, Tofu):
            from cloud_pilot.tofu.tool import TofuTool

            return TofuTool(parts.tofu, parts.watch).run(arguments, run)
        if isinstance(arguments, Query):
            from cloud_pilot.tools.execution import program_of

            return parts.execution.run(program_of(arguments), run)
        return {"status": "ok", "result": self._overview(run)}

    def _check_tool(self, tool: str, run: Run) -> None:
        check_tool(run.role, tool)
        if tool == "tofu" and not self.config.tofu.enabled:
            raise RefusedError("OpenTofu is off. The operator can set tofu.enabled.", code="tool_not_allowed")
        if (tools := set_of(tool)) and not tools.is_on(self.settings):
            raise RefusedError(tools.when_off, code="tool_not_allowed")

    def _is_on_host(self, change_id: str, run: Run) -> bool:
        """A job that ran a host's change says so only in its journal."""
        if not change_id or not (change := self.parts.ledger.find(change_id, run.caller)):
            return False
        journal = self.parts.ledger.journal(change.ran_as or change.id) if change.id.startswith("job_") else ()
        return change.is_on_host or any(entry.account.startswith(HOST) for entry, _ in journal)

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
        from cloud_pilot.tools.overview import beside_clouds, overview
        from cloud_pilot.tools.standing import listed

        changes = [change for change in self.parts.ledger.recent(run.caller) if not change.ran_as]
        open_work = [listed(change) for change in changes if change.state in (*OPEN, "running")]
        return {
            **overview(self.parts.gate, run),
            **beside_clouds(self.settings, lambda: (host.alias for host in self.parts.inventory.list()), run),
            "openWork": open_work + self.parts.large_results.open_work(run.caller),
            "recentWork": [listed(change) for change in changes if change.state in ("finished", "lost", "rejected")],
        }

    def _start_approved(self, change: Change) -> None:
        threading.Thread(target=self._run_and_log, args=(change,), name="approved-change").start()

    def _run_and_log(self, change: Change) -> None:
        if error := self.run_approved(change).get("error"):
            log.warning("The approved change %s ended with %s: %s", change.id, error["code"], error["message"])


def _call_that_runs(change: Change) -> tuple[str, Any]:
    if change.is_on_host:
        return _HOST_CHANGE, {"change": change.id}
    return ("tofu", Tofu("apply", plan=change.id)) if change.workspace else ("execute", Execute(change=change.id))


def _as_it_is(result: Result) -> Result:
    return result
