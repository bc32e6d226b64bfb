"""A client may send a call many times, also at once. Here each copy learns of the others, so they make one change."""

from itertools import filterfalse

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change
from cloud_pilot.changes.offers import Offer, offer_in

_UNDER_WAY = ("awaiting", "approved", "running")


class Copies:
    """What one caller's copies of one call had left when this one began.

    Only the offer at the front runs without its id. A copy takes the front only if no other has since it began.
    """

    def __init__(self, ledger: Ledger, owner: str, call: str) -> None:
        """`call` is a digest of what is asked for."""
        self._ledger = ledger
        self._owner = owner
        self._name = ledger.cipher.blind(owner, call)
        offers, self._front = ledger.offers.of_program(owner, self._name)
        self._earlier = ledger.offered(offers, owner)
        self._ran = list(filter(self._may_have_written, self._earlier))
        self._under_way = next((each for each in self._earlier if each.state in _UNDER_WAY), None)
        previewed = {each.id: each for each in self._earlier if each.state == "previewed"}
        self._chosen = next((previewed[each.id] for each in offers if each.is_lent and each.id in previewed), None)
        self.is_repeat = bool(self._ran or self._chosen)
        front = offer_in(self._front) if self._front else None
        self.ongoing = self._under_way or (previewed.get(front.id) if front and not front.by_id_only else None)
        """The change that this copy has to go on with, in place of making its own."""

    def cautions(self, what: str, *, repeat_matters: bool = True) -> list[str]:
        """For the requester and the approver of another."""
        found, twice = [], "Run this one only to do it twice."
        if other := self._under_way or (None if self._ran else self._chosen):
            found.append(f"The same {what} is already under way, as {other.id}. {twice}")
        elif self._ran and repeat_matters:
            if done := next(filterfalse(self._has_only_failed, self._ran), None):
                found.append(f"The same {what} has already been run, as {done.id}. {twice}")
            else:
                found.append(f"The same {what} was tried as {self._ran[0].id}, and failed.")
        decided = next((each for each in self._earlier if each.approver), None)
        if decided and decided.state == "rejected":
            found.append(f"{decided.approver} rejected the same {what}, as {decided.id}.")
        return found

    def offer(self, change: Change, writes: list[str]) -> Change:
        """As `offer_once`, for a dry run that was asked for. It always gives a preview.

        Beside a copy that has got further than that meanwhile, this one runs only by its id.
        """
        ledger, owner = self._ledger, self._owner
        ongoing = ledger.get(self.ongoing.id, owner) if self.ongoing else None
        if not ongoing or ongoing.state in ("previewed", "expired"):
            if not (front := self._overtaker(Offer(change.id, self._name, writes))):
                return change
            if not front.is_lent and ledger.get(front.id, owner).state == "previewed":
                return ledger.give_way(change, front.id)
        ledger.offers.add(owner, Offer(change.id, self._name, by_id_only=True))
        return change

    def offer_once(self, change: Change, *, by_id_only: bool = False) -> Change:
        """Gives the change that stands for all copies. That is another copy's, if it came first."""
        if not (front := self._overtaker(Offer(change.id, self._name, by_id_only=by_id_only))):
            return change
        # By now the front may be a repeat of the change that this copy was sent for.
        offers, _ = self._ledger.offers.of_program(self._owner, self._name)
        known = {each.id for each in self._earlier}
        since = self._ledger.offered((offer for offer in offers if offer.id not in known), self._owner)
        ran = next(filter(self._may_have_written, since), None)
        return self._ledger.give_way(change, ran.id if ran else front.id)

    def may_use(self, lent: Change) -> bool:
        """Whether this copy is the one that may run on another call's dry run. Later ones then count as repeats."""
        return not self._overtaker(Offer(lent.id, self._name, by_id_only=True, is_lent=True))

    def _overtaker(self, offer: Offer) -> Offer | None:
        """Puts the offer in front, or else gives the one that another copy has put there meanwhile."""
        front, is_ours = self._ledger.offers.put_in_front(self._owner, offer, self._front)
        if not is_ours:
            return offer_in(front)
        self._front = front
        return None

    def _may_have_written(self, change: Change) -> bool:
        if change.state == "finished":
            return bool(change.ran_as or self._ledger.journal(change.id))
        return change.state in ("running", "lost")

    def _has_only_failed(self, change: Change) -> bool:
        outcomes = {entry.view["outcome"] for entry, _ in self._ledger.journal(change.id)}
        return bool(outcomes) and outcomes <= {"failed", "refused"}
