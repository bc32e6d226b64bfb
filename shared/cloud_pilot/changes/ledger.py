"""Where changes and jobs are kept. Any process that shares the stores can serve any step of one."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.changes.cipher import Cipher
from cloud_pilot.changes.console_address import ConsoleAddress
from cloud_pilot.changes.listing import Listing, newest_first, read_each
from cloud_pilot.changes.model import LEASE_SECONDS, OPEN, Change, Entry, Plan, tags
from cloud_pilot.changes.offers import Offer, Offers
from cloud_pilot.changes.open_previews import OpenPreviews
from cloud_pilot.changes.views import described
from cloud_pilot.config.model import Config
from cloud_pilot.errors import NotFoundError, UnavailableError
from cloud_pilot.store.formats import FORMAT, without_format
from cloud_pilot.store.ports import Record
from cloud_pilot.store.stores import Stores

ID = re.compile(r"(chg|job|plan)_[0-9a-f]{16}")
_DAY = 86_400
_RECENT = 20
_UNSETTLED = "unsettled"


class _ConflictError(UnavailableError):
    code = "conflict"


class Ledger:
    """Each change is a group of records: its state, plan, journal and result. All but the state are encrypted."""

    def __init__(self, stores: Stores, audit: AuditLog, config: Config, *, trusts_clock: bool = True) -> None:
        """A process whose clock may be ahead of the back end's, as on a laptop, must not end a run by it."""
        self._trusts_clock = trusts_clock
        self._first_seen = lru_cache(1024)(lambda version: time.monotonic())
        self._records = stores.records
        self._audit = audit
        self._ended: dict[str, set[str]] = {}
        self.cipher = Cipher(stores)
        self._keep = config.changes.keep_days * _DAY
        self.longest_open = config.changes.preview_seconds + 2 * config.approvals.expiry_seconds
        self.listing = Listing(stores.records, self.find, self._keep)
        self._previews = OpenPreviews(stores.records, self.find, self.longest_open)
        self.offers = Offers(stores.records, self.longest_open)
        self.console = ConsoleAddress(stores.records, config)

    def create(self, change: Change) -> Change:
        created = self._save(change, durable=False)
        assert created
        self._list(created)
        return created

    def create_previewed(self, change: Change, plan: Plan) -> Change:
        """Raises if its owner has too many that are open."""
        self._previews.admit(change)
        self._seal(change.id, "plan", plan.as_json(), self.longest_open + 60)
        return self.create(described(change, plan))

    def enqueue(self, job: Change, request: dict[str, Any]) -> Change | None:
        """None if its id is taken. After a crash, calling it again with the same request finishes the work."""
        with suppress(_ConflictError):
            self._seal(job.id, f"request/{job.content}", request, job.until - job.created + 60)
        created = self._save(job, durable=True)
        with suppress(_ConflictError):
            self._list(created or self.get(job.id, job.owner))
        return created

    def request(self, job: Change) -> dict[str, Any] | None:
        stored: dict[str, Any] | None = self._unseal(job.id, self._records.get(job.id, f"request/{job.content}"))
        return stored

    def unsettled(self) -> list[str]:
        """The ids of all that were created, and of which `settle` has not been told."""
        return [record.key for record in self._records.scan(_UNSETTLED)]

    def settle(self, change_id: str) -> None:
        self._records.delete(_UNSETTLED, change_id)

    def move(self, change: Change, *, durable: bool = True, **to: Any) -> Change | None:
        """None if someone else moved it since it was read, or if it has expired since."""
        if change.state in OPEN and change.until <= time.time() and to.get("state") != "expired":
            return None
        return self._save(replace(change, **to), durable=durable)

    def get(self, change_id: str, owner: str | None) -> Change:
        """As it stands now: one whose time has passed is expired, or lost. `owner` is None only for an approver."""
        while True:
            record = self._records.get(change_id, "state") if ID.fullmatch(change_id) else None
            if record is None or owner not in (None, record.value["owner"]):
                raise NotFoundError("You have no change or job with that id. status lists yours.")
            change = Change(**without_format(record.value), version=record.version)
            if change.until > time.time() or change.state not in (*OPEN, "running"):
                return change
            if change.state == "running" and not self._is_silent(change):
                return change
            if ended := self.move(change, state="lost" if change.state == "running" else "expired"):
                if change.state != "previewed":
                    self.record(ended, ended.state)
                return ended

    def find(self, change_id: str, owner: str | None = None) -> Change | None:
        with suppress(NotFoundError):
            return self.get(change_id, owner)
        return None

    def record(self, change: Change, outcome: str, *, by: str = "", durable: bool = False, **facts: Any) -> None:
        fields = {"change": change.id, "outcome": outcome, **tags(change), **facts}
        self._audit.record("change", by or change.owner, {**fields, "requester": change.owner}, durable=durable)

    def recent(self, owner: str) -> list[Change]:
        """The latest, and any older one that has not ended."""
        latest = [record.value["id"] for record in self._records.scan(f"recent/{owner}", limit=_RECENT)]
        older = {offer.id for offer in self.offers.of(owner)}.difference(latest)
        # What has ended stays so, and need not be read again.
        unknown = sorted(older - self._ended.get(owner, set()))
        found = filter(None, read_each(lambda change_id: self.find(change_id, owner), unknown))
        unended = [change for change in found if change.state in (*OPEN, "running")]
        self._ended[owner] = older.difference(change.id for change in unended)
        return [*self._existing(latest, owner), *unended]

    def give_way(self, change: Change, first: str) -> Change:
        """Ends a preview that nobody has seen, for the one that a copy of its call has left. Gives that."""
        if self.move(change, state="expired", durable=False):
            self.record(change, "expired", sameAs=first)
        return self.get(first, change.owner)

    def offered(self, offers: Iterable[Offer], owner: str) -> list[Change]:
        """Their changes, newest first."""
        return sorted(self._existing({offer.id for offer in offers}, owner), key=lambda change: -change.created)

    def plan(self, change_id: str) -> Plan:
        if (stored := self._unseal(change_id, self._records.get(change_id, "plan"))) is None:
            raise NotFoundError(f"The preview of {change_id} has expired. Make the dry run again.", code="expired")
        return Plan.from_json(stored)

    def save_entry(self, change_id: str, entry: Entry, *, replaces: str | None, durable: bool) -> str:
        return self._seal(change_id, f"write/{entry.number:06}", vars(entry), self._keep, replaces, durable=durable)

    def journal(self, change_id: str) -> list[tuple[Entry, str]]:
        """Each entry with its version, in the order in which the writes were started."""
        found = self._records.scan(change_id, prefix="write/")
        return [(Entry(**self._unseal(change_id, record)), record.version) for record in found]

    def note(self, change_id: str, key: str, value: Any, ttl: float) -> None:
        """Keeps a value with the change, in place of any that the key had."""
        earlier = self._records.get(change_id, f"note/{key}")
        self._seal(change_id, f"note/{key}", value, ttl, earlier.version if earlier else None, durable=False)

    def noted(self, change_id: str, key: str) -> Any:
        return self._unseal(change_id, self._records.get(change_id, f"note/{key}"))

    def notes(self, change_id: str, prefix: str) -> list[Any]:
        return [self._unseal(change_id, record) for record in self._records.scan(change_id, prefix=f"note/{prefix}")]

    def save_result(self, change_id: str, result: dict[str, Any]) -> None:
        ttl = self._keep if "changes" in result or "plan" in result else min(_DAY, self._keep)
        self._seal(change_id, "result", result, ttl, durable=False)

    def result(self, change_id: str) -> dict[str, Any] | None:
        result: dict[str, Any] | None = self._unseal(change_id, self._records.get(change_id, "result"))
        return result

    def _is_silent(self, running: Change) -> bool:
        return self._trusts_clock or time.monotonic() - self._first_seen(running.version) > LEASE_SECONDS

    def _list(self, change: Change) -> None:
        self._records.put(_UNSETTLED, change.id, {"v": FORMAT}, ttl=self._keep, replaces=None, durable=False)
        self.listing.add(change)
        self._put(f"recent/{change.owner}", newest_first(change), {"id": change.id}, self._keep, durable=False)

    def _existing(self, ids: Iterable[str], owner: str) -> list[Change]:
        return [change for change_id in ids if (change := self.find(change_id, owner))]

    def _save(self, change: Change, *, durable: bool) -> Change | None:
        value = {"v": FORMAT, **vars(change)}
        del value["version"]
        # An open change outlives its expiry, so that a late caller hears "expired" and not "no such change".
        ttl = self.longest_open + _DAY if change.state in (*OPEN, "expired") else self._keep
        # A submitted job's record is what remembers its key.
        ttl = max(ttl, self._keep) if change.key else ttl
        saved = self._records.put(change.id, "state", value, ttl=ttl, replaces=change.version, durable=durable)
        return replace(change, version=saved.version) if saved else None

    def _seal(
        self, group: str, key: str, value: Any, ttl: float, replaces: str | None = None, *, durable: bool = True
    ) -> str:
        return self._put(
            group, key, {"sealed": self.cipher.seal(f"{group}/{key}", value)}, ttl, replaces, durable=durable
        )

    def _unseal(self, group: str, record: Record | None) -> Any:
        return record and self.cipher.open(f"{group}/{record.key}", record.value["sealed"])

    def _put(
        self,
        group: str,
        key: str,
        value: dict[str, Any],
        ttl: float,
        replaces: str | None = None,
        *,
        durable: bool = True,
    ) -> str:
        saved = self._records.put(group, key, {"v": FORMAT, **value}, ttl=ttl, replaces=replaces, durable=durable)
        if saved is None:
            raise _ConflictError(f"Another process wrote {group}/{key} first. Ask status for it.")
        return saved.version
