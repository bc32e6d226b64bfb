"""The gate's side for hosts: who may ask what of which, with every refusal and call in the audit log."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn

from cloud_pilot.errors import CredentialsError, LimitError, NotFoundError, PilotError, RefusedError
from cloud_pilot.gate.disclosure import clean_message
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.host_order import MAX_FILE_BYTES, Order
from cloud_pilot.gate.masking import contains_mask
from cloud_pilot.gate.request import Answer
from cloud_pilot.gate.roles import has_host
from cloud_pilot.gate.run import Run
from cloud_pilot.hosts.credentials import Credentials
from cloud_pilot.hosts.inventory import Inventory
from cloud_pilot.hosts.model import Host
from cloud_pilot.spelling import did_you_mean, quoted

if TYPE_CHECKING:
    from cloud_pilot.gate.host_sending import Sending


@dataclass(frozen=True)
class Passed:
    """An order that this caller may give, with its host as the catalog has it now."""

    order: Order
    host: Host
    sending: "Sending"

    @property
    def needs_approval(self) -> bool:
        """No mode lifts this."""
        return self.order.changes or not self.host.auto_approve_reads


class HostGate:
    def __init__(self, gate: Gate, inventory: Inventory, credentials: Credentials) -> None:
        self._gate = gate
        self._inventory = inventory
        self._credentials = credentials

    def hosts(self, run: Run) -> list[Host]:
        return [host for host in self._inventory.list() if has_host(run.role, host.alias)]

    def host(self, alias: str, run: Run) -> Host:
        """One that the role does not have is as if it did not exist."""
        try:
            if has_host(run.role, alias.strip()):
                return self._inventory.get(alias)
        except NotFoundError:
            pass
        hint = did_you_mean(alias, [host.alias for host in self.hosts(run)])
        raise NotFoundError(f"You have no host {quoted(alias)}.{hint or ' host_list lists yours.'}")

    def admit(self, order: Order, run: Run, *, restores: bool = False) -> Passed:
        """Nothing is sent. What an undo `restores` is what the file held, whatever that looks like."""
        from cloud_pilot.gate.host_sending import Sending

        try:
            host = self.host(order.host, run)
            _check(order, host, run)
            if not restores and contains_mask(order.after):
                raise RefusedError(
                    "The content holds the mask of a secret, and writing it would destroy that secret. "
                    "Ask a person to edit this file, or to move its secrets to another.",
                    code="masked_value",
                )
        except PilotError as error:
            self.refuse(replace(order, host=order.host[:100]), run, error)
        return Passed(replace(order, host=host.alias), host, Sending(host, self._credentials, run))

    def refuse(self, order: Order, run: Run, error: PilotError) -> NoReturn:
        self._gate.refuse(_facts(order), run, error)
        raise error

    def preview(self, passed: Passed, run: Run) -> Order:
        """The order, bound to what it would act on now."""
        facts = {**_facts(passed.order), "purpose": "preview"}
        bound: Order = self._gate.audited_read(facts, run, _cleanly(passed.sending.bound, passed.order)).data
        return bound

    def send(self, passed: Passed, run: Run) -> dict[str, Any]:
        order = passed.order
        facts, send = _facts(order), _cleanly(passed.sending.send, order)
        if order.changes:
            return dict(self._gate.audited_write(facts, run, order.operation, send).data)
        return dict(self._gate.audited_read(facts, run, send).data)


def may_write(run: Run) -> bool:
    return run.asker.may_write and (run.role is None or run.role.mode != "read-only")


def _check(order: Order, host: Host, run: Run) -> None:
    if order.changes and not may_write(run):
        raise RefusedError(
            "Your role or token is read-only, so it cannot change a host. Ask the operator for one that can.",
            code="read_only",
        )
    if order.destination and order.destination != list(host.destination):
        raise RefusedError(
            f"The address, user or pinned key of {host.alias} has changed since the preview, so nothing was done. "
            "Make the call again.",
            code="stale",
        )
    if not host.is_ready:
        raise CredentialsError(
            f"{host.alias} has no {'key or password' if host.host_key else 'pinned host key'} yet. "
            "A person can add that on the console's Hosts page, or with `cloud-pilot hosts`."
        )
    if order.operation.startswith("Docker") and not host.docker:
        raise RefusedError(f"Docker is not switched on for {host.alias}. Ask the operator to allow it.")
    if len(order.after or b"") > MAX_FILE_BYTES:
        raise LimitError(f"A file may have {MAX_FILE_BYTES:,} bytes at most. Ask a person to copy this one.")


def _facts(order: Order) -> dict[str, Any]:
    return {"provider": "ssh", **order.facts, "resolved": order.resolved or None}


def _cleanly(work: Callable[[Order], Any], order: Order) -> Callable[[], Answer]:
    """Errors quote what the host's programs said."""

    def attempt() -> Answer:
        try:
            return Answer(work(order), {})
        except PilotError as error:
            clean_message(error, (), ())
            raise

    return attempt
