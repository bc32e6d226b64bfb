"""The two connections that a person asks for: a test of a host's login, and a look at the key that it offers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.caller import Caller
from cloud_pilot.config.model import Config
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError, RefusedError
from cloud_pilot.gate.roles import has_host, role_of
from cloud_pilot.hosts.credentials import Credentials
from cloud_pilot.hosts.inventory import Inventory
from cloud_pilot.hosts.model import Host, fingerprint_of
from cloud_pilot.providers.ssh import keys, system
from cloud_pilot.providers.ssh.target import Target

_SECONDS = 15


class HostCheck:
    def __init__(self, config: Config, audit: AuditLog, caller: Caller) -> None:
        self._config = config
        self._audit = audit
        self._caller = caller

    def log_in(self, alias: str, inventory: Inventory, credentials: Callable[[], Credentials]) -> dict[str, Any]:
        with self._admitted("test", alias.strip().lower(), {}):
            host = inventory.get(alias)
            found = system.check_connection(Target(host, credentials().read), Deadline(_SECONDS))
        return {"alias": host.alias, "user": host.user, "ms": found.milliseconds, "warnings": list(found.warnings)}

    def offered_key(self, host: Host) -> str:
        """It reaches any address, so it takes the right to edit hosts."""
        facts: dict[str, Any] = {"address": host.address, "port": host.port}
        with self._admitted("fetch-host-key", host.alias, facts, edits=True):
            key = keys.fetch_host_key(host.address, host.port, Deadline(_SECONDS))
            facts["fingerprint"] = fingerprint_of(key)
        return key

    @contextmanager
    def _admitted(self, operation: str, alias: str, facts: dict[str, Any], *, edits: bool = False) -> Iterator[None]:
        """Audits the outcome, and nothing is answered without that record."""

        def record(outcome: str, error: dict[str, str] | None = None) -> None:
            about = {"account": f"host:{alias[:64]}", "service": "hosts", "operation": operation}
            self._audit.record("inventory", self._caller.name, {**about, **facts, "outcome": outcome, "error": error})

        try:
            role = role_of(self._config, self._caller)
            if role and not (role.approver and has_host(role, alias) and (role.edit_hosts or not edits)):
                raise RefusedError(f"This takes an approver's role with this host{' and editHosts' * edits}.")
            yield
        except PilotError as error:
            record("refused" if isinstance(error, RefusedError) else "error", error.as_json())
            raise
        record("ok")
