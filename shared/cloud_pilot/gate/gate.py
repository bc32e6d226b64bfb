"""The gate. Every call to a cloud, from any tool or script, goes through `Gate.call`."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.catalog.library import Library
from cloud_pilot.errors import CloudError, InputError, OutcomeUnknownError, PilotError, RefusedError, UnavailableError
from cloud_pilot.gate import disclosure
from cloud_pilot.gate.accounts import Accounts
from cloud_pilot.gate.admission import Admitted, admit
from cloud_pilot.gate.request import Answer, Request
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.selection import selector
from cloud_pilot.gate.sending import send


class Gate:
    def __init__(self, accounts: Accounts, library: Library, audit: AuditLog) -> None:
        self.accounts = accounts
        self.library = library
        self._audit = audit

    def call(self, request: Request, run: Run) -> Answer:
        """Raises a `PilotError` for a refusal or a failure. Either way the call has its audit record."""
        # Until the parameters are checked there is no telling which is secret, so only their names are recorded.
        facts: dict[str, Any] = {
            "run": run.id,
            "provider": request.provider,
            "account": request.account and request.account[:100],
            "region": request.region and request.region[:100],
            "service": request.service[:100],
            "operation": request.action[:100],
            "params": {name[:100]: "?" for name in list(request.params)[:100]},
        }
        try:
            run.deadline.check()
            select = selector(request.select) if request.select else None
            admitted = admit(request, run, self.accounts, self.library, facts)
            self._check_safeguards(admitted)
        except PilotError as error:
            self._record(run, facts, "refused", error=error.as_json())
            raise
        answer = self._write(admitted, run, facts) if admitted.access.changes else self._read(admitted, run, facts)
        if select is None:
            return answer
        try:
            selected = select(answer.data)
        except InputError as error:
            if not admitted.access.changes:
                raise
            run.warn(f"{admitted.action} succeeded, and its whole answer is given because {error}")
            return answer
        if selected is None:
            run.warn(f"select matched nothing in {admitted.action}, whose answer has: {', '.join(answer.data)}.")
        return replace(answer, data=selected)

    def _check_safeguards(self, admitted: Admitted) -> None:
        where = f"{admitted.action} in account {admitted.call.actor.account.name}"
        if admitted.policy.needs_approval(admitted.access):
            raise RefusedError(
                f"{where} needs a person's approval, which this version cannot ask for. See `approval`.",
                code="needs_approval",
            )
        if admitted.policy.needs_dry_run(admitted.access):
            raise RefusedError(
                f"{where} needs a dry run, which this version cannot make. See `dryRunPolicy`.",
                code="needs_dry_run",
            )

    def _read(self, admitted: Admitted, run: Run, facts: dict[str, Any]) -> Answer:
        started = time.monotonic()
        try:
            answer = send(admitted, run)
        except PilotError as error:
            self._record(run, facts, _outcome(error), started, **_failure(error))
            raise
        # If this cannot be recorded it raises, and the data is not given out.
        self._record(run, facts, "ok", started, requestId=answer.metadata.get("requestId"))
        return answer

    def _write(self, admitted: Admitted, run: Run, facts: dict[str, Any]) -> Answer:
        self._record(run, facts, "intent", durable=True)
        started = time.monotonic()
        change = {key: facts[key] for key in ("provider", "account", "region", "service", "operation", "access")}
        change.update(params=disclosure.recordable(facts["params"]), outcome="unknown")
        run.changes.append(change)
        try:
            answer = send(admitted, run)
        except PilotError as error:
            change.update(outcome=_outcome(error), error=error.as_json())
            with suppress(UnavailableError):
                self._record(run, facts, _outcome(error), started, **_failure(error))
            raise
        change["outcome"] = "ok"
        try:
            self._record(run, facts, "ok", started, requestId=answer.metadata.get("requestId"))
        except UnavailableError as error:
            run.warn(f"{admitted.action} succeeded, but only its intent is in the audit log. {error}")
        return answer

    def _record(
        self, run: Run, facts: dict[str, Any], outcome: str, started: float = 0, *, durable: bool = False, **more: Any
    ) -> None:
        fields = {**facts, "params": disclosure.recordable(facts["params"]), "outcome": outcome, **more}
        if started:
            fields["ms"] = round((time.monotonic() - started) * 1000)
        self._audit.record("call", run.caller, fields, durable=durable)


def _outcome(error: PilotError) -> str:
    if isinstance(error, RefusedError):
        return "refused"
    return "unknown" if isinstance(error, OutcomeUnknownError) else "failed"


def _failure(error: PilotError) -> dict[str, Any]:
    return {"error": error.as_json(), "requestId": error.request_id if isinstance(error, CloudError) else None}
