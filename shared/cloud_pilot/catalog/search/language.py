"""Finds the verb of a request, and says how well one verb serves another."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from cloud_pilot.catalog.search.phrasing import Phrasing
from cloud_pilot.catalog.search.words import is_plural

NO_VERB = ""
QUESTION = "?"

_OTHER_VERB = 0.9
_OTHER_SENSE = 0.9
_UNSURE = 0.85
_SERVES = 0.54
_READING = ("list", "get", "none")
_DETERMINERS = frozenset(["a", "an", "the", "my", "our", "its", "their", "this", "these", "those", "it", "them"])
_REACH_OF_NEGATION = 3


class Verb(NamedTuple):
    text: str
    places: range = range(0)
    """Which words of the request it is."""
    certain: bool = True
    """False where it may as well be a noun, as in "ec2 launch template"."""
    otherwise: str = "none"
    """The sense of the request if it is one."""


class Language:
    """The part of the vocabulary that every query needs. Its arguments are kept in the catalog as JSON."""

    def __init__(
        self,
        filler: Sequence[str],
        links: Sequence[str],
        questions: Sequence[str],
        plain_verbs: Sequence[str],
        final_verbs: Sequence[str],
        showing: Sequence[str],
        verbs: Mapping[str, Sequence[str]],
        near: Mapping[str, Mapping[str, float]],
        resource_prefixes: Sequence[str],
        scopes: Sequence[str],
        chatter: Sequence[str],
        negations: Sequence[str],
        also_nouns: Sequence[str],
        compounds: Sequence[str],
        phrasing: Mapping[str, Any],
    ) -> None:
        self.phrasing = Phrasing(**phrasing)
        self.chatter = frozenset(chatter)
        self.filler = frozenset(filler)
        self.idle = self.filler | self.chatter
        self.links = frozenset(links)
        self.plain_verbs = frozenset(plain_verbs)
        self.showing = frozenset(showing)
        self.resource_prefixes = tuple(resource_prefixes)
        self.scopes = frozenset(scopes)
        """Terms for what every resource is within, such as a project."""
        self.groups = [*verbs, "other"]
        self._questions = tuple(question + " " for question in questions)
        self._final_verbs = frozenset(final_verbs)
        self._negations = frozenset(negations)
        self._also_nouns = frozenset(also_nouns)
        self._compounds = frozenset(compounds)
        self._near = near
        self._senses: dict[str, list[str]] = {NO_VERB: ["none"], QUESTION: ["list", "get"]}
        for group, members in verbs.items():
            for verb in members:
                self._senses.setdefault(verb, []).append(group)
        self.fit = lru_cache(8192)(self._fit)
        self.group_fits = lru_cache(1024)(self._group_fits)

    def is_verb(self, text: str) -> bool:
        return text in self._senses

    def knows(self, word: str) -> bool:
        return word in self.idle or word in self._senses

    def senses(self, verb: str) -> Sequence[str]:
        """The groups that a verb is in, the usual one first."""
        return self._senses.get(verb, ["other"])

    def verb_of(self, words: Sequence[str], names: Collection[int] = (), clauses: Collection[int] = ()) -> Verb:
        """`names` are the places of words that name a product, and `clauses` those at which a clause begins."""
        if self._is_question(words, 0):
            return Verb(QUESTION)
        found = [*self._verbs(words, names, clauses)]
        if found and words[-1] in self._final_verbs and self.links.isdisjoint(words):
            found = [verb for verb in found if verb.text in self.plain_verbs]
        for verb in found:
            if verb.certain or (verb.text in self.plain_verbs and verb.text not in self._also_nouns):
                return verb._replace(certain=True)
        if any(self._is_question(words, at) for at in clauses):
            return Verb(QUESTION)
        verb = min(found, key=lambda each: each.text in self._also_nouns, default=Verb(NO_VERB, certain=False))
        return verb._replace(otherwise="plural") if words and is_plural(words[-1]) else verb

    def _is_question(self, words: Sequence[str], at: int) -> bool:
        return " ".join(words[at : at + 4]).startswith(self._questions)

    def _verbs(self, words: Sequence[str], names: Collection[int], clauses: Collection[int]) -> Iterator[Verb]:
        leading = True
        for at, word in enumerate(words):
            pair = " ".join(words[at : at + 2])
            text = pair if pair in self._senses else word
            leading = leading or at in clauses
            if text and text in self._senses and self.is_meant(words, at, clauses):
                places = range(at, at + 1 + text.count(" "))
                # "Tag it" is a request wherever it stands. "The tag" and "ec2 tag" are things.
                has_object = not _DETERMINERS.isdisjoint(words[places.stop : places.stop + 1])
                is_thing = at and (words[at - 1] in _DETERMINERS or (at - 1 in names and text in self._also_nouns))
                opens = leading and at not in names and (at in clauses or not is_thing)
                yield Verb(text, places, opens or (has_object and not is_thing))
            leading = leading and word not in _DETERMINERS and (word in self.idle or at in names or not word)

    def is_meant(self, words: Sequence[str], at: int, clauses: Collection[int] = ()) -> bool:
        """False for the verb in "do not delete" and in "soft delete"."""
        start = max([0, at - _REACH_OF_NEGATION, *(each for each in clauses if each <= at)])
        pairs = " ".join(words[max(0, at - 1) : at + 1]), " ".join(words[at : at + 2])
        return self._negations.isdisjoint(words[start:at]) and self._compounds.isdisjoint(pairs)

    def may_order(self, words: Sequence[str], at: int, clauses: Collection[int]) -> bool:
        """Whether a word stands where a verb could: after no article, and after no refusal."""
        return _DETERMINERS.isdisjoint(words[max(0, at - 2) : at]) and self.is_meant(words, at, clauses)

    def asks_for(self, asked: Verb, offered: str) -> bool:
        """Whether the request is for a change of this kind, and does not merely mention its subject."""
        if self.senses(asked.text)[0] in _READING or (not asked.certain and asked.text in self._also_nouns):
            return False
        return self.fit(asked._replace(certain=True), offered) >= _SERVES

    def _fit(self, asked: Verb, offered: str) -> float:
        """From 0 to 1: how well an operation or a task phrase with the verb `offered` does what was asked."""
        if offered == asked.text:
            return 1.0
        if offered == NO_VERB:
            return 0.0 if asked.certain and asked.text != QUESTION else _UNSURE
        senses = self.senses(offered)
        return max(self._group_fit(asked, sense) * (_OTHER_SENSE if at else 1) for at, sense in enumerate(senses))

    def _group_fits(self, asked: Verb) -> Sequence[float]:
        """For each of `groups`."""
        return [self._group_fit(asked, group) for group in self.groups]

    def _group_fit(self, asked: Verb, group: str) -> float:
        fit = max(
            _OTHER_VERB if sense == group else self._near[sense].get(group, 0) for sense in self.senses(asked.text)
        )
        return fit if asked.certain else max(fit * _UNSURE, self._near[asked.otherwise].get(group, 0))
