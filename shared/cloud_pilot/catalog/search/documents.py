"""Turns operations into what the index holds: their terms, their titles and how likely they are to be wanted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import filterfalse, pairwise
from typing import NamedTuple

from cloud_pilot.catalog.model import Operation, Service, ServiceSpec
from cloud_pilot.catalog.search.language import Language
from cloud_pilot.catalog.search.tables import NAME, SERVICE, TASK, Title
from cloud_pilot.catalog.search.vocabulary import Vocabulary
from cloud_pilot.catalog.search.words import key, name_words, stem, words

# How strongly a word speaks for an operation, by where it stands, on the scale of SERVICE, NAME and TASK.
_SERVICE_WORD = 60
_SUMMARY = 45
_FIELD = 28
_DESCRIPTION = 22

_DESCRIPTION_CHARACTERS = 300
_PURPOSE_TERMS = 16
_VERSION = re.compile(r"v?\d+")


class Document(NamedTuple):
    terms: dict[str, int]
    """Each term with its strength."""
    titles: list[Title]
    """The operation's name, then its task phrases."""
    prior: int
    """From 0 to about 100."""


class Describer:
    """Makes documents, and notes what it learns of words on the way."""

    def __init__(self, vocabulary: Vocabulary, language: Language) -> None:
        self._vocabulary = vocabulary
        self._language = language
        self._stem = cache(stem)
        self._field_terms = cache(lambda name: self._terms(name_words(name)))
        self._placeholders = set(self._terms(vocabulary.placeholders))
        self._vague = self._placeholders.union(self._terms(language.plain_verbs))
        self.phrases = {key(words(text)): words(text) for pair in vocabulary.synonyms for text in pair}
        """Everything that the vocabulary names, by key."""
        self.products: set[str] = set()
        """The keys that name a service or a part of one."""
        self.joined: dict[str, list[str]] = {}
        """Neighbours in a title written as one word, such as `loadbalancer`, with their two terms."""
        self.spellings: Counter[str] = Counter()
        """The words that a typo may be corrected to, by how much they matter."""

    def documents(self, spec: ServiceSpec) -> Iterator[Document]:
        service = spec.service.name
        shared = self._service_terms(spec.service)
        purpose = self._terms(words(spec.service.summary))[:_PURPOSE_TERMS]
        parts = [(self._product(words(name)), text) for name, text in self._vocabulary.parts.get(service, {}).items()]
        counts = Counter(term for op in spec.operations for term in set(self._field_terms(op.name)))
        # A word in many of a service's names, such as `bucket`, is one that people leave out.
        weights = {term: max(4, 10 - 20 * count // (len(spec.operations) + 20)) for term, count in counts.items()}
        weights |= {term: 3 for term, strength in shared.items() if strength == SERVICE}
        for op in spec.operations:
            tasks = self._vocabulary.tasks.get((service, op.name))
            name, phrases = name_words(op.name), [words(task) for task in tasks or ()]
            # Weakest first, so that a term keeps its greatest strength.
            terms = dict.fromkeys(purpose + self._terms(words(op.description[:_DESCRIPTION_CHARACTERS])), _DESCRIPTION)
            for field in spec.shapes[op.input].members if op.input else ():
                terms |= dict.fromkeys(self._field_terms(field), _FIELD)
            terms |= dict.fromkeys(self._terms(words(op.summary)), _SUMMARY)
            for phrase in phrases:
                terms |= dict.fromkeys(self._title_terms(phrase), TASK)
            terms |= {term: TASK for term, pattern in parts if re.search(pattern, op.name)}
            terms |= dict.fromkeys(self._title_terms(name), NAME)
            terms |= {term: strength for term, strength in shared.items() if strength > terms.get(term, 0)}
            verb = self._verb(op)
            titles = [self._title(name, verb, weights)]
            for phrase in phrases:
                own = self._language.verb_of(phrase)
                titles.append(self._title(phrase, own.text if own.certain else verb, weights))
            prior = self._prior(op, tasks)
            for word in set(name).union(*phrases):
                self.spellings[word] += 1 + prior
            yield Document(terms, titles, prior)

    def _terms(self, text: Iterable[str]) -> list[str]:
        return [*map(self._stem, filterfalse(self._language.filler.__contains__, text))]

    def _title_terms(self, title: Sequence[str]) -> list[str]:
        """Its words, its pairs of neighbours, and the vocabulary's phrases that it holds."""
        found = self._terms(title)
        for pair in pairwise(word for word in title if word not in self._language.filler):
            found.append(self._stem("".join(pair)))
            self.joined[found[-1]] = self._terms(pair)
        stems = [self._stem(word) for word in title]
        runs = (" ".join(stems[at : at + size]) for size in (2, 3) for at in range(len(stems) - size + 1))
        return found + [run for run in runs if run in self.phrases]

    def _title(self, title: Sequence[str], verb: str, weights: dict[str, int]) -> Title:
        terms = {term: weights.get(term, 10) for term in self._terms(title) if not _VERSION.fullmatch(term)}
        if terms.keys() - self._vague:
            terms = {term: weight for term, weight in terms.items() if term not in self._placeholders}
        # The verb is judged by its group, so it counts as a word only where there is no other.
        action = self._terms(verb.split())
        if terms.keys() - action:
            terms |= {term: 0 for term in action if term in terms}
        total = sum(terms.values())
        return verb, {term: round(100 * weight / total) for term, weight in terms.items()}

    def _service_terms(self, service: Service) -> dict[str, int]:
        """A whole name speaks for the service more strongly than any word of it."""
        names = [service.name, *self._vocabulary.names.get(service.name, ())]
        phrases = [words(name) for name in (*names, *service.aliases)] + [["".join(words(service.name))]]
        for title in words(service.title), name_words(service.title):
            phrases.append([word for word in title if word not in self._language.filler and word != "service"])
        terms = dict.fromkeys(self._terms(words(" ".join(names))), _SUMMARY)
        terms |= dict.fromkeys(self._terms(words(f"{service.name} {service.title}")), _SERVICE_WORD)
        return terms | {self._product(phrase): SERVICE for phrase in phrases if phrase}

    def _product(self, phrase: list[str]) -> str:
        term = key(phrase)
        self.phrases[term] = phrase
        self.products.add(term)
        return term

    def _verb(self, op: Operation) -> str:
        """Of `BatchGetItem`, `instances.setLabels` or `Disks_GrantAccess`."""
        action = name_words(re.split(r"[._]", op.name)[-1]) or [op.name]
        return next(filter(self._language.is_verb, action[:2]), action[0])

    def _prior(self, op: Operation, tasks: Sequence[str] | None) -> int:
        popularity = 10 + 10 * self._vocabulary.popularity.get(op.service, 1)
        if popularity == 10 or op.deprecated:
            return 0
        return popularity + (0 if tasks is None else 22 + 4 * min(5, len(tasks)))
