"""Wires the parts together. Each is made on first use, so that a search does not import what a call needs."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from cloud_pilot.audit.log import open_audit
from cloud_pilot.calls.messages import Work
from cloud_pilot.config.hosts import IN_USE
from cloud_pilot.config.load import Settings
from cloud_pilot.editions.settings import library_of
from cloud_pilot.tools.envelope import MAX_BYTES, Result, sendable, shallow

if TYPE_CHECKING:
    from cloud_pilot.calls.forwarding import Forwarding
    from cloud_pilot.changes.approval import Approval
    from cloud_pilot.changes.job import Heartbeat
    from cloud_pilot.changes.ledger import Ledger
    from cloud_pilot.changes.model import Change
    from cloud_pilot.changes.people import People
    from cloud_pilot.gate.gate import Gate
    from cloud_pilot.gate.hcp import HcpGate
    from cloud_pilot.hosts.credentials import Credentials
    from cloud_pilot.hosts.editing import Editor
    from cloud_pilot.hosts.inventory import Inventory
    from cloud_pilot.jobs.events import Publish
    from cloud_pilot.jobs.intake import Intake
    from cloud_pilot.jobs.outcomes import Outcomes
    from cloud_pilot.jobs.queues import WorkQueue
    from cloud_pilot.store.stores import Stores
    from cloud_pilot.tofu.context import Context
    from cloud_pilot.tools.changing import Changing
    from cloud_pilot.tools.course import Course
    from cloud_pilot.tools.execution import Execution
    from cloud_pilot.tools.hosts.calling import HostCalling
    from cloud_pilot.tools.large_results import LargeResults

T = TypeVar("T")

_making = threading.RLock()


class _Part(cached_property[T]):
    """Made once, even if many threads ask at the same moment."""

    def __set_name__(self, owner: type[Any], name: str) -> None:
        super().__set_name__(owner, name)
        # Python 3.11 has a lock for each property, which two parts that need each other would take in either order.
        self.lock = _making

    def __get__(self, instance: Any, owner: type[Any] | None = None) -> T:  # type: ignore[override]
        with _making:
            return super().__get__(instance, owner)  # type: ignore[no-any-return]


class Parts:
    def __init__(self, settings: Settings, start_approved: Callable[[Change], None], *, trusts_clock: bool) -> None:
        self._settings = settings
        self._trusts_clock = trusts_clock
        self._wiring = settings.wiring
        self._config = settings.config
        self._start_approved = start_approved
        self.library = library_of(settings)
        self.audit = open_audit(settings, lambda: self.stores)

    @_Part
    def stores(self) -> Stores:
        from cloud_pilot.store.stores import open_stores

        return open_stores(self._settings)

    @_Part
    def large_results(self) -> LargeResults:
        from cloud_pilot.tools.large_results import LargeResults

        return LargeResults(self.stores)

    @_Part
    def gate(self) -> Gate:
        from cloud_pilot.gate.gate import Gate

        return Gate(self._config, self.library, self.audit, self._wiring)

    @_Part
    def hcp(self) -> HcpGate:
        from cloud_pilot.gate.hcp import HcpGate

        return HcpGate(self._config.hcp_terraform, self._wiring, self.gate)

    @_Part
    def execution(self) -> Execution:
        from cloud_pilot.sandbox.script import Sandbox
        from cloud_pilot.tools.execution import Execution

        sandbox = Sandbox(self._settings.cache_dir, memory_bytes=self._config.sandbox.memory_limit_mb << 20)
        return Execution(self.gate, sandbox, self.audit, self._config.sandbox)

    @_Part
    def ledger(self) -> Ledger:
        from cloud_pilot.changes.ledger import Ledger

        return Ledger(self.stores, self.audit, self._config, trusts_clock=self._trusts_clock)

    @_Part
    def people(self) -> People:
        from cloud_pilot.changes.people import People

        return People(self.stores.records)

    @_Part
    def heartbeat(self) -> Heartbeat:
        from cloud_pilot.changes.job import Heartbeat

        return Heartbeat()

    @_Part
    def approval(self) -> Approval:
        from cloud_pilot.changes.approval import Approval

        if self._wiring is None:
            return Approval(self.ledger, self._config.approvals, "", _nothing)

        def decided(change_id: str) -> None:
            self.queue.send(Work(change_id, correlation=change_id))

        return Approval(self.ledger, self._config.approvals, self._wiring.stage, decided)

    @_Part
    def changing(self) -> Changing:
        from cloud_pilot.changes.managed import Managed
        from cloud_pilot.tools.changing import Changing

        managed = Managed(self.stores.records) if self._config.tofu.enabled else None
        return Changing(self.gate, self.ledger, self.course, self.execution, managed)

    @_Part
    def course(self) -> Course:
        from cloud_pilot.tools.course import Course

        return Course(self.ledger, self.approval, self._config.changes, self.watch)

    @_Part
    def watch(self) -> Callable[[str], None]:
        """Has a change run once it is approved. A deployment hears of a decision through its queue."""
        from cloud_pilot.changes.watcher import Watcher

        return _nothing if self._wiring else Watcher(self.ledger, self._start_approved).watch

    @_Part
    def tofu(self) -> Context:
        from cloud_pilot.changes.managed import Managed
        from cloud_pilot.tofu.context import Context
        from cloud_pilot.tofu.jobs import Jobs
        from cloud_pilot.tofu.state.backends import open_backend
        from cloud_pilot.tofu.workspaces import Workspaces

        settings, stores = self._settings, self.stores
        return Context(
            settings=settings,
            stores=stores,
            audit=self.audit,
            gate=self.gate,
            ledger=self.ledger,
            approval=self.approval,
            publish=self.publish,
            heartbeat=self.heartbeat,
            outcomes=self.outcomes,
            fit=self.fit,
            managed=Managed(stores.records),
            workspaces=Workspaces(stores),
            jobs=Jobs(settings, stores.records, self.ledger, self.queue),
            backend=open_backend(settings, stores),
        )

    @_Part
    def inventory(self) -> Inventory:
        from cloud_pilot.hosts.inventory import Inventory

        return Inventory(self.stores.records)

    @_Part
    def host_credentials(self) -> Credentials:
        from cloud_pilot.hosts.credentials import Credentials
        from cloud_pilot.store.secret_stores import open_secrets

        return Credentials(open_secrets(self._settings), self.stores)

    @_Part
    def host_calling(self) -> HostCalling:
        from cloud_pilot.gate.hosts import HostGate
        from cloud_pilot.tools.hosts.calling import HostCalling

        gate = HostGate(self.gate, self.inventory, self.host_credentials)
        return HostCalling(gate, self.ledger, self.course)

    def host_editor(
        self, person: str, principal: str = "", confirm: Callable[[dict[str, Any]], None] | None = None
    ) -> Editor:
        """`principal` is the identity with which the person reached a deployment."""
        from cloud_pilot.hosts.editing import Editor

        def record(facts: dict[str, Any]) -> None:
            self.audit.record("inventory", person, {**facts, "principal": principal or None}, durable=True)

        in_use = self._settings.home / IN_USE if self._config.store.type == "embedded" else None
        return Editor(self.stores.records, lambda: self.host_credentials, record, person, in_use, confirm)

    @_Part
    def forwarding(self) -> Forwarding:
        from cloud_pilot.calls.forwarding import Forwarding

        assert self._wiring
        return Forwarding(self._wiring, self.stores, self._config)

    @_Part
    def queue(self) -> WorkQueue:
        from cloud_pilot.jobs.queues import ChildProcesses, SqsQueue

        return SqsQueue(self._wiring) if self._wiring else ChildProcesses(self._settings)

    @_Part
    def intake(self) -> Intake:
        from cloud_pilot.jobs.intake import Intake

        return Intake(self.ledger, self.queue)

    @_Part
    def publish(self) -> Publish:
        from cloud_pilot.jobs.events import EventBus

        return EventBus(self._wiring).publish if self._wiring else _nothing

    @_Part
    def outcomes(self) -> Outcomes:
        from cloud_pilot.jobs.outcomes import Outcomes

        return Outcomes(self.ledger, self.stores.records, self.publish, self.fit)

    def fit(self, owner: str, result: Result) -> Result:
        """The result, or the first page of one that is over `MAX_BYTES`."""
        result, size = sendable(result)
        return shallow(result if size <= MAX_BYTES else self.large_results.first_page(result, size, owner))


def _nothing(*_: object) -> None:
    pass
