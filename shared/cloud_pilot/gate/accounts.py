"""The accounts that callers can name: those configured, and those discovered through them."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from cloud_pilot.config.model import Config
from cloud_pilot.errors import CredentialsError, LimitError, NotFoundError, PilotError
from cloud_pilot.gate.roles import has_account, narrowed
from cloud_pilot.gate.run import Run
from cloud_pilot.providers.contract import Account, Actor, Adapter, Identity, load_adapter
from cloud_pilot.providers.patience import holding
from cloud_pilot.providers.sources import Sources
from cloud_pilot.spelling import did_you_mean, quoted

__all__ = ["Account", "Accounts", "actor_of"]

_REMEMBER_SECONDS = 900
_ID = re.compile(r"\d+|[\da-f]{32}|[\da-f]{8}-[\da-f-]{27}")


def actor_of(run: Run, account: Account, *, writes: bool = False) -> Actor:
    return Actor(run.caller, account, run.deadline, writes, run.correlation)


class Accounts:
    def __init__(self, config: Config) -> None:
        self.configured = [Account(entry, entry.account_id) for entry in config.providers]
        self._entries: dict[str, list[Account]] = {}
        for each in self.configured:
            for name in {each.name.lower(), each.id} - {""}:
                self._entries.setdefault(name, []).append(each)
        self._sources = Sources(config.auth)
        self._adapters: dict[str, Adapter] = {}
        self._adapter_lock = threading.Lock()
        self._discovery_locks = {each.name: threading.Lock() for each in self.configured}
        self._ids: dict[str, str] = {}
        self._members: dict[str, tuple[float, list[Account]]] = {}
        self._regions: dict[str, tuple[float, list[str]]] = {}

    def adapter(self, provider: str) -> Adapter:
        if provider not in self._adapters:
            with self._adapter_lock:
                if provider not in self._adapters:
                    self._adapters[provider] = load_adapter(provider, self._sources)
        return self._adapters[provider]

    def find(self, provider: str | None, name: str | None, run: Run) -> Account:
        """By name or id, among those that the caller's role has. With no name, the first that can be reached."""
        for entry in self._entries.get(name.lower(), ()) if name else self.configured:
            if provider in (None, entry.config.type) and has_account(run.role, entry.name, entry.id):
                return entry
        candidates = [each for each in self.configured if provider in (None, each.config.type)]
        if not self.configured:
            raise NotFoundError("This server has no cloud account. Ask the operator for one.", code="unknown_account")
        if not candidates:
            types = ", ".join(dict.fromkeys(each.config.type for each in self.configured))
            raise NotFoundError(f"No {provider} account is configured. Use: {types}.", code="unknown_account")
        known, problems = [], list[str]()
        for account in self._open_to(candidates, run, lambda _, error: problems.append(f" {error}")):
            if not name:
                return account
            if name.lower() in (account.name.lower(), account.id):
                return account
            known.append(account.name)
        if not name:
            raise NotFoundError(
                f"You have no account that can be reached. Ask the operator.{''.join(problems)}", code="unknown_account"
            )
        if _ID.fullmatch(name):
            for account in (each for each in candidates if each.name in known):
                with suppress(PilotError):
                    if self._id_of(account, run) == name:
                        return account
        raise NotFoundError(
            f"There is no account {quoted(name)}.{did_you_mean(name, known)} "
            f"status lists the accounts that can be reached.{''.join(problems)}",
            code="unknown_account",
        )

    def all(self, provider: str | None, run: Run, failed: Callable[[Account, PilotError], None]) -> list[Account]:
        """`failed` is told of each entry whose organisation could not be listed."""
        return list(self._open_to([a for a in self.configured if provider in (None, a.config.type)], run, failed))

    def known(self) -> list[Account]:
        """Without asking any cloud."""
        return [*self.configured, *(each for _, members in list(self._members.values()) for each in members)]

    def identity(self, account: Account, run: Run) -> Identity:
        """Asks the cloud, which proves that the account's credentials work: for writes too, if the caller may write."""
        adapter = self.adapter(account.config.type)
        identity = adapter.identity(actor_of(run, account))
        if account.config.write_role_arn and narrowed(account.config, run.role).mode != "read-only":
            adapter.identity(actor_of(run, account, writes=True))
        if account.config.id.lower() not in ("", identity.account_id):
            raise CredentialsError(
                f"Account {account.name} has the id {account.config.id}, but its credentials belong to "
                f"{identity.account_id}. Correct its id or its credentials."
            )
        self._ids[account.name] = identity.account_id
        return identity

    def true_id(self, account: Account, run: Run) -> str:
        return self.adapter(account.config.type).account_id(actor_of(run, account))

    def enabled_regions(self, account: Account, run: Run) -> list[str]:
        until, regions = self._regions.get(account.name, (0.0, []))
        if until < time.monotonic():
            regions = self.adapter(account.config.type).regions(actor_of(run, account))
            self._regions[account.name] = (time.monotonic() + _REMEMBER_SECONDS, regions)
        return regions

    def _open_to(
        self, entries: list[Account], run: Run, failed: Callable[[Account, PilotError], None]
    ) -> Iterator[Account]:
        return (each for each in self._widening(entries, run, failed) if has_account(run.role, each.name, each.id))

    def _widening(
        self, entries: list[Account], run: Run, failed: Callable[[Account, PilotError], None]
    ) -> Iterator[Account]:
        """The entries, then their organisations' accounts, so that finding an entry asks no cloud."""
        yield from entries
        seen: set[str] = set()
        for entry in entries:
            if entry.config.organization:
                try:
                    members = self._members_of(entry, run)
                except PilotError as error:
                    message = f"The organisation of account {entry.name} cannot be listed: {error}"
                    failed(entry, PilotError(message, code=error.code))
                    continue
                yield from (member for member in members if member.id not in seen)
                seen.update(member.id for member in members)

    def _members_of(self, entry: Account, run: Run) -> list[Account]:
        busy = LimitError("Another call is still listing it. Try again.", code="timeout")
        with holding(self._discovery_locks[entry.name], run.deadline, busy):
            until, members = self._members.get(entry.name, (0.0, []))
            if until < time.monotonic():
                members = self._discover(entry, run)
                self._members[entry.name] = (time.monotonic() + _REMEMBER_SECONDS, members)
            return members

    def _discover(self, entry: Account, run: Run) -> list[Account]:
        rules = entry.config.organization
        assert rules
        found = self.adapter(entry.config.type).members(actor_of(run, entry))
        # An account with an entry of its own is reached only through that, so its own policy holds.
        listed = {self._id_of(each, run) for each in self.configured if each.config.type == entry.config.type}
        members = [
            member
            for member in found
            if member.id not in listed
            and (not rules.include or _matches(member, rules.include))
            and not _matches(member, rules.exclude)
        ]
        others = [each for each in self.known() if each.parent is None or each.parent.name != entry.name]
        uses = Counter(each.name.lower() for each in (*others, *members))
        # A member chooses its own name, so one that is taken, or that looks like an id, gives way to its id.
        return [
            each
            if uses[each.name.lower()] == 1 and not _ID.fullmatch(each.name)
            else replace(each, config=replace(each.config, name=each.id))
            for each in members
        ]

    def _id_of(self, account: Account, run: Run) -> str:
        try:
            return account.id or self._ids.get(account.name) or self.identity(account, run).account_id
        except PilotError as error:
            raise PilotError(
                f"The id of account {account.name} is unknown, so it could be taken for a member and lose its own "
                f"policy. Give its entry an `id`, or repair it: {error}",
                code=error.code,
            ) from None


def _matches(account: Account, patterns: Sequence[str]) -> bool:
    # YAML reads an unquoted id as a number, which drops its leading zeros.
    return any(
        pattern.lstrip("0") == account.id.lstrip("0")
        or fnmatchcase(account.name.lower(), pattern.lower().replace(" ", "-"))
        for pattern in patterns
    )
