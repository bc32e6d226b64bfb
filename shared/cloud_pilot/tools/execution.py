"""`query` and `execute`: one call, or a script of them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.config.model import SandboxConfig
from cloud_pilot.errors import InputError, LimitError, PilotError, RefusedError
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.request import Request
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.selection import selector
from cloud_pilot.tools.arguments import Execute, Query
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.script_sdk import CALLS_AT_ONCE, ScriptSdk

if TYPE_CHECKING:
    from cloud_pilot.sandbox.script import Sandbox

SCRIPTS_PER_CALLER = 16
SCRIPTS_AT_ONCE = 64


class Execution:
    def __init__(self, gate: Gate, sandbox: Callable[[], "Sandbox"], audit: AuditLog, config: SandboxConfig) -> None:
        self._gate = gate
        self._sandbox = sandbox
        self._audit = audit
        self._config = config
        # Enough for every lane of every script, so none waits for another's. Threads start only when needed.
        self._threads = ThreadPoolExecutor(SCRIPTS_AT_ONCE * CALLS_AT_ONCE * 2, "cloud-call")
        self._running: Counter[str] = Counter()
        self._lock = threading.Lock()

    def run(self, arguments: Query, run: Run) -> Result:
        a = arguments
        if bool(a.code.strip()) == bool(a.service or a.action or a.params) or (
            not a.code and not (a.service and a.action)
        ):
            raise InputError("Give either code, or service and action with any params.")
        if isinstance(a, Execute) and a.dry_run:
            raise RefusedError("This version cannot make a dry run, so nothing was run.", code="needs_dry_run")
        request = Request(a.service, a.action, a.params, a.provider, a.account, a.region, a.select)
        try:
            result = (
                self._script(a, request, run)
                if a.code
                else {"status": "ok", "result": self._gate.call(request, run).data}
            )
        except PilotError as error:
            result = failure(error)
        if run.changes:
            result["changes"] = [dict(change) for change in run.changes]
        if warnings := run.warnings():
            result["warnings"] = warnings
        return result

    def _script(self, arguments: Query, defaults: Request, run: Run) -> Result:
        select = selector(arguments.select or "@")
        # The text is not recorded: it may hold a secret in any form. Each call that it makes has a record of its own.
        facts = {"run": run.id, "sha256": sha256(arguments.code.encode(errors="replace")).hexdigest()}
        self._audit.record("script", run.caller, facts)
        sdk = ScriptSdk(self._gate, run, defaults, self._threads, self._config.max_calls)
        with self._slot(run.caller):
            try:
                outcome = self._sandbox().run(arguments.code, sdk, run.deadline)
            finally:
                sdk.close()
        for warning in outcome.warnings:
            run.warn(warning)
        result: dict[str, Any] = failure(outcome.error) if outcome.error else {"status": "ok", "result": outcome.result}
        if not outcome.error:
            try:
                result["result"] = select(outcome.result)
            except InputError as error:
                run.warn(f"The script's whole result is given because {error}")
        if outcome.logs:
            result["logs"] = outcome.logs
        return result

    @contextmanager
    def _slot(self, caller: str) -> Iterator[None]:
        with self._lock:
            if self._running[caller] >= SCRIPTS_PER_CALLER or self._running.total() >= SCRIPTS_AT_ONCE:
                raise LimitError("Too many scripts are running. Try again when one has finished.", code="busy")
            self._running[caller] += 1
        try:
            yield
        finally:
            with self._lock:
                self._running -= Counter([caller])
