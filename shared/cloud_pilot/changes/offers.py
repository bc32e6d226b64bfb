"""How a later call finds a caller's previews without their ids."""

from collections.abc import Container
from dataclasses import dataclass

from cloud_pilot.store.formats import FORMAT, without_format
from cloud_pilot.store.ports import Records


@dataclass(frozen=True)
class Offer:
    """A preview, as a later run finds it: by what was asked for, or by any of its writes."""

    id: str
    program: str
    writes: list[str]
    by_id_only: bool


class Offers:
    def __init__(self, records: Records, longest_open: float) -> None:
        self._records = records
        self._longest_open = longest_open

    def of(self, owner: str, program: str = "") -> list[Offer]:
        found = self._records.scan(f"previews/{owner}", prefix=program)
        return [Offer(**without_format(record.value)) for record in found]

    def add(self, owner: str, offer: Offer) -> None:
        self._put(owner, offer, offer.id)

    def add_unless_overtaken(self, owner: str, offer: Offer, known: Container[str]) -> str:
        """Gives the id of the program's first offer since the `known` ones: this one's, unless another came first.

        These are numbered, so that calls which overlap try to write the same key, and only one of them can.
        """
        while True:
            found = self._records.scan(f"previews/{owner}", prefix=offer.program)
            if newer := [record.value["id"] for record in found if record.value["id"] not in known]:
                return str(newer[0])
            places = (record.key.rpartition("/")[2] for record in found)
            last = max((int(place) for place in places if place.isdigit()), default=0)
            if self._put(owner, offer, f"{last + 1:09}"):
                return offer.id

    def _put(self, owner: str, offer: Offer, place: str) -> bool:
        key, value = f"{offer.program}/{place}", {"v": FORMAT, **vars(offer)}
        return self._records.put(f"previews/{owner}", key, value, ttl=self._longest_open, replaces=None) is not None
