"""`query` and `execute`: one call, or a script of them."""

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.changes.model import Program
from cloud_pilot.config.model import LONGEST_SECONDS, SandboxConfig
from cloud_pilot.errors import InputError, LimitError, PilotError
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.selection import selector
from cloud_pilot.sandbox.script import Replay, Sandbox
from cloud_pilot.tools.arguments import Execute, Query
from cloud_pilot.tools.envelope import Result, failure
from cloud_pilot.tools.script_sdk import CALLS_AT_ONCE, ScriptSdk

if TYPE_CHECKING:
    from cloud_pilot.changes.safeguard import Safeguard

_USUAL_SECONDS = 30
SCRIPTS_PER_CALLER = 16
SCRIPTS_AT_ONCE = 64


def program_of(arguments: Query, *, undo: str = "") -> Program:
    a, code = arguments, arguments.code.rstrip()
    is_call = bool(a.service or a.action or a.params)
    if bool(code) + is_call + bool(undo) != 1 or (is_call and not (a.service and a.action)):
        others = ", or change, or undo" * isinstance(a, Execute)
        raise InputError(f"Give either code, or service and action with any params{others}.")
    return Program(a.provider, a.account, a.region, a.select, a.service, a.action, a.params, code, undo)


class Execution:
    def __init__(self, gate: Gate, sandbox: Sandbox, audit: AuditLog, config: SandboxConfig) -> None:
        self._gate = gate
        self._sandbox = sandbox
        self._audit = audit
        self._config = config
        # Enough for every lane of every script, so none waits for another's. Threads start only when needed.
        self._threads = ThreadPoolExecutor(SCRIPTS_AT_ONCE * CALLS_AT_ONCE * 2, "cloud-call")
        self._running: Counter[str] = Counter()
        self._lock = threading.Lock()

    def run(
        self,
        program: Program,
        run: Run,
        safeguard: "Safeguard | None" = None,
        replay: Replay | None = None,
        *,
        previewed: bool = False,
    ) -> Result:
        """Without a safeguard it can only read."""
        # A script's waits take no time in its preview, and stopping its real run would leave a change half made.
        usual = LONGEST_SECONDS if previewed and program.code else _USUAL_SECONDS
        seconds = self._config.timeout_ms / 1000 if self._config.timeout_ms else usual
        run.deadline.restart(seconds if program.code else max(seconds, _USUAL_SECONDS))
        try:
            if program.code:
                return self._script(program, run, safeguard, replay)
            answer = safeguard.call(program.request) if safeguard else self._gate.call(program.request, run)
        except PilotError as error:
            return failure(error)
        result: Result = {"status": "ok", "result": answer.data}
        if rest := answer.metadata.get("nextParams"):
            # select may have dropped the token, and a warning has no room for a long one.
            result["nextParams"] = rest
        if (wait := answer.metadata.get("wait")) and not answer.preview:
            advice = "The cloud is still at work, and may yet fail. For the outcome, pass wait to sdk.wait in a query."
            result.update(wait=wait, next=advice)
        return result

    def _script(self, program: Program, run: Run, safeguard: "Safeguard | None", replay: Replay | None) -> Result:
        select = selector(program.select or "@")
        # The text is not recorded: it may hold a secret in any form. Each call that it makes has a record of its own.
        facts = {"run": run.id, **run.tags, "sha256": sha256(program.code.encode(errors="replace")).hexdigest()}
        self._audit.record("script", run.caller, facts)
        sdk = ScriptSdk(self._gate, safeguard, run, program.request, self._threads, self._config.max_calls)
        with self._slot(run.caller):
            try:
                outcome = self._sandbox.run(program.code, sdk, run.deadline, replay=replay)
            finally:
                sdk.close()
        for warning in outcome.warnings:
            run.warn(warning, quotes_data=True)
        result: dict[str, Any] = failure(outcome.error) if outcome.error else {"status": "ok", "result": outcome.result}
        if not outcome.error:
            try:
                result["result"] = select(outcome.result)
            except InputError as error:
                run.warn(f"The script's whole result is given because {error}", quotes_data=True)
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
