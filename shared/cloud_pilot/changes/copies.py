"""A client may send a call many times, also at once. Here each copy learns of the others, so they make one change."""

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import OPEN, Change
from cloud_pilot.changes.offers import Offer


class Copies:
    """What one caller's copies of one call had left when this one began."""

    def __init__(self, ledger: Ledger, owner: str, call: str) -> None:
        """`call` is a digest of what is asked for."""
        self._ledger = ledger
        self._owner = owner
        self._name = ledger.cipher.blind(owner, call)
        offers, self._front = ledger.offers.of_program(owner, self._name)
        self._earlier = ledger.offered(offers, owner)
        self._ran = next(filter(self._may_have_written, self._earlier), None)
        by_id_only = {offer.id for offer in offers if offer.by_id_only}
        held = {change.id for change in self._earlier if change.id in by_id_only and change.state in OPEN}
        # One that is held back is a repeat itself, or a dry run that another copy is about to use.
        self.is_repeat = bool(self._ran or held)
        last = next(iter(self._earlier), None)
        self.ongoing = last if last and last.state in (*OPEN, "running") and last.id not in held else None
        """The change that this copy has to go on with, in place of making its own."""

    def cautions(self, what: str, *, repeat_matters: bool = True) -> list[str]:
        """For the requester and the approver of another."""
        found = []
        if self._ran and repeat_matters:
            found.append(f"The same {what} has already been run, as {self._ran.id}. Run this one only to do it twice.")
        decided = next((each for each in self._earlier if each.approver), None)
        if decided and decided.state == "rejected":
            found.append(f"{decided.approver} rejected the same {what}, as {decided.id}.")
        return found

    def offer(self, change: Change, writes: list[str]) -> None:
        """For a dry run that was asked for, which stands beside any other."""
        self._ledger.offers.add(self._owner, Offer(change.id, self._name, writes))

    def offer_once(self, change: Change, *, by_id_only: bool = False) -> Change:
        """Gives the change that stands for all copies. That is another copy's, if it came first."""
        if not (front := self._overtaker(change, by_id_only=by_id_only)):
            return change
        # By now the front may be a repeat of the change that this copy was sent for.
        offers, _ = self._ledger.offers.of_program(self._owner, self._name)
        known = {each.id for each in self._earlier}
        since = self._ledger.offered((offer for offer in offers if offer.id not in known), self._owner)
        ran = next(filter(self._may_have_written, since), None)
        return self._ledger.give_way(change, ran.id if ran else front)

    def may_use(self, lent: Change) -> bool:
        """Whether this copy is the one that may run on another call's dry run. Later ones then count as repeats."""
        return not self._overtaker(lent, by_id_only=True)

    def _overtaker(self, change: Change, *, by_id_only: bool) -> str:
        """Puts the change in front, or else gives the id of the one that another copy has put there meanwhile."""
        offer = Offer(change.id, self._name, by_id_only=by_id_only)
        front, is_ours = self._ledger.offers.put_in_front(self._owner, offer, self._front)
        if not is_ours:
            return str(front.value["id"])
        self._front = front
        return ""

    def _may_have_written(self, change: Change) -> bool:
        if change.state == "finished":
            return bool(change.ran_as or self._ledger.journal(change.id))
        return change.state in ("running", "lost")
