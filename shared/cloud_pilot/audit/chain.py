"""The chain of seals. Each seal lists some records, names the seal before it, and is signed."""

import hashlib
import hmac
import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from cloud_pilot import jsontext
from cloud_pilot.audit.trail import Damage, Report
from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.formats import too_new
from cloud_pilot.store.ports import Record
from cloud_pilot.store.stores import Stores

FORMAT = 1
RECORDS_PER_SEAL = 5_000


@dataclass(frozen=True)
class Seal:
    number: int
    previous: str
    first: int
    """The number of the first record in `entries`."""
    entries: list[str]
    position: dict[str, Any]
    """Where sealing goes on from, in the log's own terms."""


@dataclass(frozen=True)
class Head:
    """The end of the chain. It is kept apart from the log, so that cutting the log and its seals alike shows."""

    seal: int = 0
    hash: str = ""
    records: int = 0
    position: dict[str, Any] = field(default_factory=dict)
    base_seal: int = 0
    base_hash: str = ""
    base_records: int = 0
    follows: str = ""

    def after(self, seal: Seal, text: bytes) -> "Head":
        records = seal.first + len(seal.entries) - 1
        return replace(self, seal=seal.number, hash=hash_of(text), records=records, position=seal.position)

    def archived_as(self, name: str, position: dict[str, Any]) -> "Head":
        return Head(self.seal, self.hash, self.records, position, self.seal, self.hash, self.records, name)


@dataclass(frozen=True)
class Verification:
    began: float
    by: str
    follows: str
    """The archive that the log continued. After another archiving, this says nothing of the current log."""
    records: int = 0
    damage: str = ""
    place: dict[str, Any] = field(default_factory=dict)
    """Where to go on, if it is not finished."""

    @property
    def is_resumable(self) -> bool:
        """What was checked over an hour ago says too little of the log as it is now."""
        return bool(self.place) and self.began > time.time() - 3_600


Signed = TypeVar("Signed", Seal, Head, Verification)


def hash_of(text: bytes) -> str:
    return hashlib.sha256(text.removesuffix(b"\n")).hexdigest()


def digest(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()[:32]


def damaged(cause: str) -> UnavailableError:
    return UnavailableError(
        f"The audit log is no longer sealed, because {cause}. Run `cloud-pilot audit verify`, then restore "
        "what is damaged or go on with `cloud-pilot audit archive --accept-damage`.",
        code="audit_damaged",
    )


class Chain:
    """Signs and checks one log's seals, and keeps its head in records."""

    def __init__(self, stores: Stores, log: str) -> None:
        self._records, self._log, self._key = stores.records, log, stores.key("audit-seal")

    def sign(self, value: Seal | Head | Verification) -> bytes:
        body = jsontext.encode({"v": FORMAT, "type": type(value).__name__, **vars(value)})
        return self._signature(body) + body[1:] + b"\n"

    def open(self, kind: type[Signed], text: bytes) -> Signed | None:
        """None unless the text is exactly what `sign` made of such a value, with this store's key."""
        signature, comma, rest = text.removesuffix(b"\n").partition(b",")
        if not hmac.compare_digest(signature + comma, self._signature(b"{" + rest)):
            return None
        fields = json.loads(b"{" + rest)
        if fields.pop("v") > FORMAT:
            raise too_new("A seal of the audit log")
        return kind(**fields) if fields.pop("type") == kind.__name__ else None

    def next_after(self, head: Head, text: bytes) -> Seal | None:
        seal = self.open(Seal, text)
        return seal if seal and (seal.number, seal.previous) == (head.seal + 1, head.hash) else None

    def load(self) -> tuple[Head | None, str | None]:
        """The head and its record's version. A version without a head means that the record is not genuine."""
        record = self._records.get("audit", self._log)
        if record is None:
            return None, None
        return self.open(Head, str(record.value.get("head")).encode()), record.version

    def save(self, head: Head, version: str | None) -> str | None:
        """The new version, or None if another process was first."""
        saved = self._records.put("audit", self._log, {"head": self.sign(head).decode()}, ttl=None, replaces=version)
        return saved.version if saved else None

    def verification(self, which: str) -> Verification | None:
        return self._verification_in(self._records.get(f"audit/verified/{which}", self._log))

    def _verification_in(self, record: Record | None) -> Verification | None:
        return self.open(Verification, str(record.value.get("signed")).encode()) if record else None

    def keep(self, which: str, verification: Verification) -> None:
        """Finding no damage does not replace damage that was found after this one began."""
        group, value = f"audit/verified/{which}", {"v": FORMAT, "signed": self.sign(verification).decode()}
        while True:
            earlier = self._records.get(group, self._log)
            kept = self._verification_in(earlier)
            if kept and kept.damage and not verification.damage and verification.began < kept.began <= time.time():
                return
            if self._records.put(group, self._log, value, ttl=None, replaces=earlier.version if earlier else None):
                return

    def follow(
        self, texts: Iterable[tuple[dict[str, Any], bytes]], head: Head | None, report: Report
    ) -> Iterator[Seal]:
        """The genuine seals among `texts`, in order. Each text comes with its place, for what `report` gains."""
        at = Head(head.base_seal, head.base_hash, head.base_records) if head else None
        place: dict[str, Any] = {}
        for place, text in texts:
            seal = self.open(Seal, text)
            if seal is None or (at and seal.number <= at.seal):
                problem = "repeats or is out of order" if seal else "was changed, or signed with another store key"
                report.damage.append(Damage("seal", f"This seal {problem}.", **place))
                continue
            if at and seal.number > at.seal + 1:
                report.damage.append(_missing(at, seal.number - 1, seal.first - 1, "before this one", place))
            elif (at and seal.previous != at.hash) or (
                head and seal.number == head.seal and hash_of(text) != head.hash
            ):
                report.damage.append(Damage("seal", f"Seal {seal.number} is of another chain.", **place))
            at = Head().after(seal, text)
            yield seal
        if head and at and at.seal < head.seal:
            report.damage.append(_missing(at, head.seal, head.records, "from the end of the chain", place))
            at = head
        if at:
            report.last_seal, report.head = at.seal, at.hash
        if head:
            report.follows, report.sealed = head.follows, (at or head).records - head.base_records

    def _signature(self, body: bytes) -> bytes:
        return b'{"signature":"%s",' % hmac.digest(self._key, body, "sha256").hex().encode()


HEAD_LOST = "the chain's head is missing, was changed, or was signed with another store key"


def lost_head() -> Damage:
    return Damage("head", f"Nothing shows where the log should end: {HEAD_LOST}.")


def _missing(at: Head, last_seal: int, last_record: int, where: str, place: dict[str, Any]) -> Damage:
    seals = f"Seal {last_seal} is" if last_seal == at.seal + 1 else f"Seals {at.seal + 1} to {last_seal} are"
    detail = f"{seals} missing {where}, so these records cannot be checked."
    return Damage("seal", detail, record=at.records + 1, count=last_record - at.records, **place)
