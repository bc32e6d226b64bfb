"""What can be done with a stored log, wherever it is, and what verifying it finds."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from cloud_pilot.audit.reading import Filter, Matches

Kind = Literal["edit", "deletion", "insertion", "reordering", "truncation", "seal", "head"]


@dataclass(frozen=True)
class Damage:
    kind: Kind
    detail: str
    file: str | None = None
    line: int | None = None
    object: str | None = None
    record: int | None = None
    """The first record concerned. Records are numbered from 1 in the order in which they were sealed."""
    count: int = 1


@dataclass
class Report:
    sealed: int = 0
    unsealed: int = 0
    last_seal: int = 0
    head: str = ""
    follows: str = ""
    """The archive that this log continues."""
    damage: list[Damage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Trail(Protocol):
    def select(self, wanted: Filter, limit: int) -> Matches:
        """The latest `limit` records that match, oldest first. A limit of 0 keeps all."""

    def seal(self) -> int:
        """Adds seals and never changes one, so damage to what is sealed stays visible."""

    def verify(self, archive: str = "") -> Report:
        """Checks the current log, or the archive of that name."""

    def archive(self) -> str:
        """Closes the log as it is, damaged or not, and goes on with the chain. Returns the archive's name."""
