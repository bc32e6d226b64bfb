"""What an operation's name says about its access class, in any cloud. A reader weighs it against its other signals."""

from collections.abc import Sequence
from functools import cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from cloud_pilot.catalog.model import Access
from cloud_pilot.catalog.naming import words
from cloud_pilot.data_files import toml_beside

_LONGEST_PHRASE = 3


@cache
def vocabulary() -> dict[str, frozenset[str]]:
    data = toml_beside(__file__)
    return {name: frozenset(entry.replace("-", " ") for entry in text.split()) for name, text in data.items()}


class Name(NamedTuple):
    """An operation's name as a verb and what it acts on."""

    verb: str
    subject: Sequence[str]

    @classmethod
    def parse(cls, name: str) -> "Name":
        """Also of names that end in their verb: `Disks_GrantAccess`, `compute.disks.setIamPolicy`."""
        *groups, own = name.split("." if "." in name or name.islower() else "_")
        verb, *subject = list(dropwhile(vocabulary()["qualifiers"].__contains__, words(own))) or [""]
        return cls(verb, [*words("".join(groups[-1:])), *subject])

    def reads(self, *, confirmed: bool) -> bool:
        """`confirmed` is whether the vendor's own data calls the operation a read."""
        known = vocabulary()
        return self.verb in known["read"] or (confirmed and self.verb in known["read_if_confirmed"])

    @property
    def also_changes(self) -> bool:
        """Whether a name that starts as a read goes on to a change, as `GetOrCreate` and `CheckAndRepair` do."""
        known = vocabulary()
        later = (verb for link, verb in pairwise(self.subject) if link in ("and", "or"))
        return any(verb in known["write"] or verb in known["second_verbs"] for verb in later)

    @property
    def yields_secret(self) -> bool:
        """Whether a read of this name is after a credential. A listing of credentials shows only their metadata."""
        return self.verb not in vocabulary()["inventory"] and self._ends_in("secret_subjects")

    @property
    def only_tags(self) -> bool:
        """Whether it adds tags, which is ordinary even on a resource that is otherwise guarded."""
        known = vocabulary()
        return self.verb == "tag" or (self.verb in known["write"] and not known["tags"].isdisjoint(self.subject))

    @property
    def as_change(self) -> Access:
        """The class of the operation, given that it is not a read. An unknown verb is destructive."""
        known = vocabulary()
        if not any(self.verb in known[kind] for kind in ("write", "read", "read_if_confirmed")):
            return Access.DESTRUCTIVE
        if self.only_tags:
            return Access.WRITE
        phrases = self._phrases()
        risky = (
            self.verb in known["risky"]
            or not phrases.isdisjoint(known["risky"])
            or self._ends_in("principals")
            or (self.verb in known["alter"] and not phrases.isdisjoint(known["safeguards"]))
        )
        return Access.DESTRUCTIVE if risky else Access.WRITE

    def _ends_in(self, kind: str) -> bool:
        return any(" ".join(self.subject[-size:]) in vocabulary()[kind] for size in range(1, _LONGEST_PHRASE + 1))

    def _phrases(self) -> set[str]:
        """Every short run of the subject's words, leaving out those that are part of a harmless phrase."""
        runs = [
            (start, start + size, " ".join(self.subject[start : start + size]))
            for size in range(1, _LONGEST_PHRASE + 1)
            for start in range(len(self.subject) - size + 1)
        ]
        harmless = [(start, end) for start, end, phrase in runs if phrase in vocabulary()["harmless"]]
        return {phrase for start, end, phrase in runs if not any(a <= start and end <= b for a, b in harmless)}
