"""Finds the verb of a request, and says how well one verb serves another."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

NO_VERB = ""
QUESTION = "?"

_OTHER_VERB = 0.9
_OTHER_SENSE = 0.9


class Verb(NamedTuple):
    text: str
    places: range = range(0)
    """Which words of the request it is."""
    certain: bool = True
    """False where it may as well be a noun, as in "ec2 launch template"."""


class Language:
    """The part of the vocabulary that every query needs. Its arguments are kept in the catalog as JSON."""

    def __init__(
        self,
        filler: Sequence[str],
        questions: Sequence[str],
        plain_verbs: Sequence[str],
        verbs: Mapping[str, Sequence[str]],
        near: Mapping[str, Mapping[str, float]],
        resource_prefixes: Sequence[str],
    ) -> None:
        self.filler = frozenset(filler)
        self.plain_verbs = frozenset(plain_verbs)
        self.resource_prefixes = tuple(resource_prefixes)
        self.groups = [*verbs, "other"]
        self._questions = tuple(question + " " for question in questions)
        self._near = near
        self._senses: dict[str, list[str]] = {NO_VERB: ["none"], QUESTION: ["list", "get"]}
        for group, members in verbs.items():
            for verb in members:
                self._senses.setdefault(verb, []).append(group)

    def is_verb(self, text: str) -> bool:
        return text in self._senses

    def senses(self, verb: str) -> Sequence[str]:
        """The groups that a verb is in, the usual one first."""
        return self._senses.get(verb, ["other"])

    def verb_of(self, words: Sequence[str], names: Collection[int] = ()) -> Verb:
        """`names` are the places of words that name a product, which a request may put before its verb."""
        if " ".join(words).startswith(self._questions):
            return Verb(QUESTION)
        found = []
        leading = True
        for at, word in enumerate(words):
            pair = " ".join(words[at : at + 2])
            text = pair if pair in self._senses else word
            if text in self._senses:
                found.append(Verb(text, range(at, at + 1 + text.count(" ")), leading and at not in names))
            leading = leading and (word in self.filler or at in names)
        certain = [verb for verb in found if verb.certain or verb.text in self.plain_verbs]
        return certain[0]._replace(certain=True) if certain else found[0] if found else Verb(NO_VERB)

    def fit(self, asked: Verb, offered: str) -> float:
        """From 0 to 1: how well an operation or a task phrase with the verb `offered` does what was asked."""
        if offered == asked.text != NO_VERB:
            return 1.0
        senses = self.senses(offered)
        return max(self.group_fit(asked, sense) * (_OTHER_SENSE if at else 1) for at, sense in enumerate(senses))

    def group_fit(self, asked: Verb, group: str) -> float:
        fit = max(_OTHER_VERB if sense == group else self._near[sense].get(group, 0) for sense in self.senses(asked.text))
        return fit if asked.certain else max(fit * _OTHER_SENSE, self._near["none"].get(group, 0))
