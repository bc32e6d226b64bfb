"""The gate. Every call to a cloud, from any tool or script, goes through `Gate.admit`."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.catalog.library import Library
from cloud_pilot.config.model import Config
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.errors import CloudError, InputError, OutcomeUnknownError, PilotError, RefusedError, UnavailableError
from cloud_pilot.gate import disclosure
from cloud_pilot.gate.accounts import Accounts
from cloud_pilot.gate.admission import READING, Admitted, Terms, admit
from cloud_pilot.gate.completion import with_wait
from cloud_pilot.gate.own_stores import touched
from cloud_pilot.gate.request import ALONE, Answer, Request, Turn
from cloud_pilot.gate.run import Run
from cloud_pilot.gate.selection import selector
from cloud_pilot.gate.sending import send

log = logging.getLogger("cloud_pilot")

_LOGGED = ("outcome", "run", "account", "region", "operation", "requestId", "ms")


class Gate:
    """`read`, `validate` and `write` are for a safeguard, which decides what becomes of an admitted call."""

    def __init__(self, config: Config, library: Library, audit: AuditLog, wiring: Wiring | None = None) -> None:
        self.accounts = Accounts(config)
        self.library = library
        self._config = config
        self._audit = audit
        self._wiring = wiring

    def call(self, request: Request, run: Run) -> Answer:
        """Only reads. Raises a `PilotError` for a refusal or a failure. Either way the call has its audit record."""
        admitted = self.admit(request, run)
        return as_requested(self.read(admitted, run), admitted, request.select, run)

    def admit(self, request: Request, run: Run, turn: Turn = ALONE, terms: Terms = READING) -> Admitted:
        facts = asked(request)
        try:
            run.deadline.check()
            if request.select:
                selector(request.select)
            admitted = admit(request, run, self.accounts, self.library, facts, turn, terms)
            operation = admitted.call.operation
            if own := touched(self._config, operation.service, admitted.call.params, self._wiring, operation.name):
                raise RefusedError(
                    f"This call would reach {own}, which is cloud-pilot's own. No mode allows that.",
                    code="own_resource",
                )
        except PilotError as error:
            self.refuse(facts, run, error)
            raise
        return admitted

    def refuse(self, facts: dict[str, Any], run: Run, error: PilotError) -> None:
        run.rejected_writes |= error.code == "unknown_operation" or (
            error.code == "invalid_params" and facts.get("access") in ("write", "destructive")
        )
        self.record(facts, run, "refused", error=error.as_json())

    def stop(self, admitted: Admitted, run: Run, error: PilotError) -> NoReturn:
        """Refuses a write and ends its run, since what follows it was not meant to run without it."""
        run.deadline.stop(error)
        self.refuse(admitted.facts, run, error)
        raise error

    def read(self, admitted: Admitted, run: Run, *, reveal: bool = False) -> Answer:
        assert not admitted.access.changes
        self.refuse_placeholders(admitted, run)
        return self.audited_read(admitted.facts, run, lambda: send(admitted, run, reveal=reveal))

    def audited_read(self, facts: dict[str, Any], run: Run, read: Callable[[], Answer]) -> Answer:
        started = time.monotonic()
        try:
            answer = read()
        except PilotError as error:
            self.record(facts, run, outcome_of(error), started, **failure_facts(error))
            raise
        # If this cannot be recorded it raises, and the data is not given out.
        self.record(facts, run, "ok", started, requestId=answer.metadata.get("requestId"))
        return answer

    def validate(self, admitted: Admitted, run: Run, *, ask_cloud: bool) -> bool:
        """Records a previewed write. True if the cloud's own dry run passed it; its objection is raised."""
        self.record(admitted.facts, run, "previewed")
        if admitted.pending or not ask_cloud:
            return False
        try:
            return admitted.adapter.validate(admitted.call)
        except PilotError as error:
            disclosure.clean_error(error, admitted)
            self.record(admitted.facts, run, outcome_of(error), purpose="dry run", **failure_facts(error))
            raise

    def write(self, admitted: Admitted, run: Run) -> Answer:
        """The answer still has its secrets."""
        self.refuse_placeholders(admitted, run)
        return self.audited_write(admitted.facts, run, admitted.action, lambda: send(admitted, run, reveal=True))

    def audited_write(self, facts: dict[str, Any], run: Run, action: str, write: Callable[[], Answer]) -> Answer:
        self.record(facts, run, "intent", durable=True)
        started = time.monotonic()
        try:
            answer = write()
        except PilotError as error:
            with suppress(UnavailableError):
                self.record(facts, run, outcome_of(error), started, **failure_facts(error))
            raise
        try:
            self.record(facts, run, "ok", started, requestId=answer.metadata.get("requestId"))
        except UnavailableError as error:
            run.warn(f"{action} succeeded, but only its intent is in the audit log. {error}")
        return answer

    def refuse_placeholders(self, admitted: Admitted, run: Run) -> None:
        if admitted.pending:
            error = RefusedError(
                "The parameters hold a placeholder from a dry run, which stands for something that does not exist "
                "yet. Put the dependent steps in one script, or use the real value.",
                code="placeholder",
            )
            self.refuse(admitted.facts, run, error)
            raise error

    def record(
        self, facts: dict[str, Any], run: Run, outcome: str, started: float = 0, *, durable: bool = False, **more: Any
    ) -> None:
        params = disclosure.recordable(facts.get("params"))
        fields = {"run": run.id, **run.tags, **facts, "params": params, "outcome": outcome, **more}
        if started:
            fields["ms"] = round((time.monotonic() - started) * 1000)
        self._audit.record("call", run.caller, fields, durable=durable)
        log.debug("Cloud call", extra={key: fields.get(key) for key in _LOGGED})


def as_requested(answer: Answer, admitted: Admitted, select: str | None, run: Run) -> Answer:
    """What was selected of the answer, and how to wait for work that goes on."""
    answer = with_wait(answer, admitted)
    if not select:
        return answer
    try:
        selected = selector(select)(answer.data)
    except InputError as error:
        if not admitted.access.changes:
            raise
        run.warn(f"The whole answer of {admitted.action} is given, because {error}", quotes_data=True)
        return answer
    if selected is None:
        run.warn(f"select matched nothing in {admitted.action}, whose answer has: {', '.join(answer.data)}.")
    return replace(answer, data=selected)


def asked(request: Request) -> dict[str, Any]:
    """The facts of a request that is not checked yet. There is no telling which value is secret, so none is kept."""
    return {
        "provider": request.provider,
        "account": request.account and request.account[:100],
        "region": request.region and request.region[:100],
        "service": request.service[:100],
        "operation": request.action[:100],
        "params": {name[:100]: "?" for name in list(request.params)[:100]},
    }


def outcome_of(error: PilotError) -> str:
    if isinstance(error, RefusedError):
        return "refused"
    return "unknown" if isinstance(error, OutcomeUnknownError) else "failed"


def failure_facts(error: PilotError) -> dict[str, Any]:
    return {"error": error.as_json(), "requestId": error.request_id if isinstance(error, CloudError) else None}
