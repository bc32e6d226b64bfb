"""How a later call finds a caller's previews without their ids."""

from dataclasses import dataclass, field

from cloud_pilot.config.model import LONGEST_SECONDS
from cloud_pilot.store.formats import FORMAT, without_format
from cloud_pilot.store.ports import Record, Records

REMEMBERED_SECONDS = 1_800
"""How long, at least, a call is known to be a repeat after its change has run."""
_FRONT = "front"


@dataclass(frozen=True)
class Offer:
    """A preview, as a later run finds it: by what was asked for, or by any of its writes."""

    id: str
    program: str
    writes: list[str] = field(default_factory=list)
    by_id_only: bool = False
    is_lent: bool = False
    """Whether it is another program's dry run, which a copy of this one has chosen to use up."""


class Offers:
    """One offer of a program is at its front. Calls that overlap all try to replace that, and only one can."""

    def __init__(self, records: Records, longest_open: float) -> None:
        self._records = records
        self._ttl = longest_open + LONGEST_SECONDS + REMEMBERED_SECONDS

    def of(self, owner: str) -> list[Offer]:
        return [offer_in(record) for record in self._records.scan(f"previews/{owner}")]

    def of_program(self, owner: str, program: str) -> tuple[list[Offer], Record | None]:
        """With the record of the one at the front."""
        found = self._records.scan(f"previews/{owner}", prefix=program)
        front = next((record for record in found if record.key == f"{program}/{_FRONT}"), None)
        return [offer_in(record) for record in found], front

    def add(self, owner: str, offer: Offer) -> None:
        self._put(owner, offer, offer.id, None)

    def put_in_front(self, owner: str, offer: Offer, seen: Record | None) -> tuple[Record, bool]:
        """Unless another has replaced the one that was `seen` there. Gives the front, and whether this wrote it."""
        if seen:
            self.add(owner, offer_in(seen))
        replaces = seen.version if seen else None
        while not (ours := self._put(owner, offer, _FRONT, replaces)):
            if theirs := self._records.get(f"previews/{owner}", f"{offer.program}/{_FRONT}"):
                return theirs, False
            replaces = None
        return ours, True

    def _put(self, owner: str, offer: Offer, place: str, replaces: str | None) -> Record | None:
        key, value = f"{offer.program}/{place}", {"v": FORMAT, **vars(offer)}
        return self._records.put(f"previews/{owner}", key, value, ttl=self._ttl, replaces=replaces)


def offer_in(record: Record) -> Offer:
    return Offer(**without_format(record.value))
