"""Changes the catalog of hosts, for a person. No tool leads here."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cloud_pilot.errors import InputError, LimitError, PilotError, RefusedError
from cloud_pilot.hosts import entered
from cloud_pilot.hosts.credentials import Credentials
from cloud_pilot.hosts.inventory import GROUP, Inventory, stored
from cloud_pilot.hosts.model import Attached, Credential, Host, fingerprint_of
from cloud_pilot.parsing import camel
from cloud_pilot.store.ports import Records

MAX_HOSTS = 1000
LISTS = ("services", "log_roots", "allowed_paths")
SWITCHES = ("docker", "sudo", "auto_approve_reads")
# Further than any two instances' clocks differ.
_LONG_AGO = -86_400


def conflict() -> RefusedError:
    return RefusedError("The host was changed meanwhile, so this was not done. Look at it again.", code="conflict")


def new_host(alias: str, fields: Mapping[str, Any]) -> Host:
    return _checked({"alias": alias.strip().lower(), **_tidied(fields)})


def edited(host: Host, fields: Mapping[str, Any]) -> Host:
    """Another address or port loses the pinned key, unless one is given. Another destination loses the credential."""
    fields = _tidied(fields)
    if any(fields.get(name, getattr(host, name)) != getattr(host, name) for name in ("address", "port")):
        fields.setdefault("host_key", "")
    after = _checked({**vars(host), **fields})
    return after if after.destination == host.destination else replace(after, credential=None)


def shown(host: Host) -> dict[str, Any]:
    """For people, their programs and the audit log."""
    facts = {camel(name): list(value) if name in LISTS else value for name, value in vars(host).items()}
    if host.credential:
        facts["credential"] = {camel(name): value for name, value in asdict(host.credential).items() if name != "id"}
    return {**facts, "fingerprint": host.fingerprint, "ready": host.is_ready}


class Editor:
    """Each change is audited before it is made, and is made only if the host still is as the person saw it."""

    def __init__(
        self,
        records: Records,
        credentials: Callable[[], Credentials],
        audit: Callable[[dict[str, Any]], None],
        person: str,
        in_use: Path | None,
        confirm: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        """`confirm` sees each change before the audit log does, and raises to stop the change."""
        self._records = records
        self._inventory = Inventory(records)
        self._credentials = credentials
        self._audit = audit
        self._person = person
        self._in_use = in_use
        self._confirm = confirm
        self.warnings: list[str] = []

    def check_new(self, alias: str) -> None:
        aliases = [record.key for record in self._records.scan(GROUP)]
        if alias in aliases:
            raise InputError(f"There already is a host {alias}. Edit it, or choose another alias.", code="exists")
        if len(aliases) >= MAX_HOSTS:
            raise LimitError(f"The catalog takes at most {MAX_HOSTS} hosts. Remove one first.")

    def add(self, host: Host, credential: Credential | None = None) -> Host:
        self.check_new(host.alias)
        return self._save("add", None, host, credential)

    def edit(self, seen: Host, fields: Mapping[str, Any], credential: Credential | None = None) -> Host:
        if (after := edited(seen, fields)) == seen and not credential:
            return seen
        return self._save("pin" if set(fields) == {"host_key"} else "edit", seen, after, credential)

    def set_credential(self, seen: Host, credential: Credential) -> Host:
        return self._save("set-credential", seen, seen, credential)

    def forget_credential(self, seen: Host) -> Host:
        return self._save("forget-credential", seen, replace(seen, credential=None)) if seen.credential else seen

    def remove(self, seen: Host) -> None:
        version = self._version(seen)
        self._record("remove", seen, None)
        with self._failure_audited("remove", seen):
            # A delete has no condition. A write has, and a record that has expired is gone.
            if not self._records.put(GROUP, seen.alias, stored(seen), ttl=_LONG_AGO, replaces=version):
                raise conflict()
        self._discard(seen)
        if self._in_use and not self._records.scan(GROUP, limit=1):
            self._in_use.unlink(missing_ok=True)
            # Another process may have added one just now.
            if self._records.scan(GROUP, limit=1):
                self._in_use.touch()

    def _save(self, action: str, before: Host | None, after: Host, credential: Credential | None = None) -> Host:
        version = self._version(before) if before else None
        if credential:
            require_pinned(after)
            after = replace(after, credential=self._attached(credential))
        self._record(action, before, after)
        with self._failure_audited(action, after):
            if credential:
                self._credentials().keep(after, credential)
            if not self._records.put(GROUP, after.alias, stored(after), ttl=None, replaces=version):
                if credential:
                    self._discard(after)
                raise conflict()
        if self._in_use:
            self._in_use.touch()
        if before and before.credential != after.credential:
            self._discard(before)
        return after

    @contextmanager
    def _failure_audited(self, action: str, host: Host) -> Iterator[None]:
        try:
            yield
        except PilotError as error:
            self._audit({**_about(action, host), "outcome": "error", "error": error.as_json()})
            raise

    def _version(self, seen: Host) -> str:
        current, version = self._inventory.versioned(seen.alias)
        if current != seen:
            raise conflict()
        return version

    def _attached(self, credential: Credential) -> Attached:
        fingerprint = fingerprint_of(entered.public_half(credential)) if credential.kind == "key" else ""
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return Attached(os.urandom(8).hex(), credential.kind, fingerprint, now, self._person)

    def _record(self, action: str, before: Host | None, after: Host | None) -> None:
        old, new = (shown(host) if host else {} for host in (before, after))
        differing = [key for key in {**old, **new} if old.get(key) != new.get(key) and key not in ("hostKey", "ready")]
        sides = {
            side: {key: facts[key] for key in differing} for side, facts in (("before", old), ("after", new)) if facts
        }
        host = after or before
        assert host
        facts = {**_about(action, host), **sides}
        if self._confirm:
            self._confirm(facts)
        self._audit(facts)

    def _discard(self, host: Host) -> None:
        try:
            if host.credential:
                self._credentials().discard(host)
        except PilotError as error:
            assert host.credential
            warning = f"The secret {host.alias}.{host.credential.id} is out of use, but was not deleted. {error}"
            self.warnings.append(warning)
            failure = {"code": error.code, "message": warning}
            self._audit({**_about("delete-secret", host), "outcome": "error", "error": failure})


def require_pinned(host: Host) -> None:
    if not host.host_key:
        raise InputError(
            f"A credential is tied to one machine, so the host key of {host.alias} has to be pinned first. "
            "Confirm its fingerprint, or give the key.",
            code="not_pinned",
        )


def _about(action: str, host: Host) -> dict[str, Any]:
    return {"account": f"host:{host.alias}", "service": "hosts", "operation": action}


def _tidied(fields: Mapping[str, Any]) -> dict[str, Any]:
    tidied = {name: value.strip() if isinstance(value, str) else value for name, value in fields.items()}
    for name in set(LISTS).intersection(fields):
        items = (item.strip() for item in fields[name])
        tidied[name] = tuple(dict.fromkeys(item.rstrip("/") or item for item in items if item))
    if "address" in tidied:
        tidied["address"] = tidied["address"].removeprefix("[").removesuffix("]").lower()
    if tidied.get("host_key"):
        tidied["host_key"] = entered.host_key(tidied["host_key"])
    return tidied


def _checked(fields: Mapping[str, Any]) -> Host:
    try:
        return Host(**fields)
    except ValueError as error:
        raise InputError(f"The {error}.") from None
