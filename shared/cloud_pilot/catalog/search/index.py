"""Writes the search index into a catalog file as it is compiled."""

import math
import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.catalog.model import Access, ServiceSpec
from cloud_pilot.catalog.search.documents import Describer
from cloud_pilot.catalog.search.language import Language
from cloud_pilot.catalog.search.meaning import pack_vectors, vector_of
from cloud_pilot.catalog.search.tables import BORROWED, NAME, PRODUCT, SCHEMA, TASK, THING, pack_ids, pack_meanings
from cloud_pilot.catalog.search.vocabulary import read_vocabulary
from cloud_pilot.catalog.search.words import form_key, key, near_spellings, slips, stem, words

_SYNONYM = 0.85
_WORDS_APART = 0.85
_COMMON = 1000
_STRONG = 50
_WELL_USED = 70
_MOST_IN_A_FORM = 3
_MUCH_USED = 2000
_MOST_MISPRINTS = 5

_Postings = dict[int, int]
"""Strengths by operation id."""


class IndexWriter:
    def __init__(self, db: sqlite3.Connection, provider: str) -> None:
        self._db = db
        self._vocabulary = read_vocabulary(provider)
        self._language = Language(**self._vocabulary.language)
        self._describer = Describer(self._vocabulary, self._language)
        self._postings: defaultdict[str, _Postings] = defaultdict(dict)
        self._ids: dict[tuple[str, str], int] = {}
        self._forms: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
        self._things: set[str] = set()
        self._vectors: dict[int, list[int]] = {}
        # Ids start at 1.
        self._priors = bytearray(1)
        self._verb_groups = bytearray(1)
        self._destructive = bytearray(1)
        self._families = array("I", [0])
        for statement in SCHEMA:
            db.execute(statement)

    def add(self, spec: ServiceSpec, first_id: int) -> None:
        """Indexes one service, whose operations have the ids from `first_id` on, in order."""
        postings, titles = self._postings, []
        families: dict[str, int] = {}
        for number, document in enumerate(self._describer.documents(spec), first_id):
            for term, strength in document.terms.items():
                postings[term][number] = strength
            verb, name = document.titles[0]
            if document.prior >= _WELL_USED:
                self._things.add(" ".join(term for term, share in name.items() if share))
            self._ids[spec.service.name, spec.operations[number - first_id].name] = number
            if document.is_usual:
                self._ids.setdefault((spec.service.name, document.short_name), number)
            self._families.append(families.setdefault(document.short_name, number))
            for form, place in document.forms:
                self._forms[form_key(form)].append((place, -document.prior, number))
            if vector := vector_of(document.gist):
                self._vectors[number] = vector
            self._priors.append(document.prior)
            self._verb_groups.append(self._language.groups.index(self._language.senses(verb)[0]))
            titles.append((number, jsontext.dumps(document.titles)))
        self._destructive.extend(op.access is Access.DESTRUCTIVE for op in spec.operations)
        self._db.executemany("INSERT INTO search_titles VALUES (?, ?)", titles)

    def finish(self) -> None:
        """Writes whatever needs the whole catalog."""
        by_id = self._priors, self._verb_groups, self._destructive, self._families.tobytes()
        language = jsontext.dumps(self._vocabulary.language)
        self._db.execute("INSERT INTO search_settings VALUES (?, ?, ?, ?, ?)", (language, *by_id))
        vectors = jsontext.dumps([*self._vectors]), pack_vectors(self._vectors.values())
        self._db.execute("INSERT INTO search_vectors VALUES (?, ?)", vectors)
        self._db.executemany("INSERT INTO search_terms VALUES (?, ?, ?, ?, ?, ?)", self._term_rows())
        self._db.executemany("INSERT INTO search_spellings VALUES (?, ?, ?)", self._spelling_rows())
        commands = {form: [each[-1] for each in sorted(found)[:_MOST_IN_A_FORM]] for form, found in self._forms.items()}
        for form, targets in self._vocabulary.commands.items():
            commands[form_key(form)] = [self._ids[target] for target in targets if target in self._ids]
        rows = ((form, jsontext.dumps(ids)) for form, ids in sorted(commands.items()))
        self._db.executemany("INSERT INTO search_commands VALUES (?, ?)", rows)

    def _term_rows(self) -> Iterator[tuple[Any, ...]]:
        synonyms = defaultdict(list)
        for said, meant in self._vocabulary.synonyms:
            synonyms[key(words(said))].append(key(words(meant)))
        foreign = set()
        for said, meant in self._vocabulary.borrowed:
            # `ecs` is a container service in one cloud and virtual machines in two others.
            if not self._kind(term := key(words(said)), []):
                synonyms[term].append(key(words(meant)))
                if max(self._postings.get(term, {}).values(), default=0) < NAME:
                    foreign.add(term)
        frequencies = {term: sum(postings.values()) for term, postings in self._postings.items()}
        self._postings.update({term: _pruned(postings) for term, postings in self._postings.items()})
        for term in sorted({*self._postings.keys() - self._misprints(), *self._describer.phrases}):
            postings = self._literal(term)
            meanings: dict[str, float] = {}
            for synonym in dict.fromkeys(synonyms.get(term, ())):
                _merge(postings, self._postings.get(synonym, {}), _SYNONYM)
                meanings |= dict.fromkeys(self._words(synonym), _SYNONYM)
            meanings |= dict.fromkeys([*self._words(term), *self._describer.joined.get(term, ())], 1)
            if not postings:
                continue
            weight = self._weight(max(frequencies.get(term, 0), sum(postings.values())), max(postings.values()))
            ids = sorted(_pruned(postings))
            kind = BORROWED if term in foreign else self._kind(term, synonyms.get(term, []))
            yield (
                term,
                weight,
                kind,
                pack_meanings(term, meanings),
                pack_ids(ids),
                bytes(map(postings.__getitem__, ids)),
            )

    def _misprints(self) -> set[str]:
        """The specs' own typos. Kept as terms, they would stop the same typos in a query from being mended."""
        common = (word for word, use in self._describer.spellings.items() if use >= _MUCH_USED and len(word) > 5)
        rare = {stem(slip) for word in common for slip in slips(word)} & self._postings.keys()
        return {
            term
            for term in rare
            if len(self._postings[term]) <= _MOST_MISPRINTS and max(self._postings[term].values()) < TASK
        }

    def _weight(self, frequency: int, strongest: int) -> float:
        """Inverse document frequency, less for a term that is nowhere more than mentioned."""
        return math.log(1 + len(self._priors) / (frequency / 100 + 20)) * math.sqrt(strongest / 100)

    def _kind(self, term: str, synonyms: list[str]) -> str:
        if term in self._describer.products:
            return PRODUCT
        is_thing = not (self._things.isdisjoint([term, *synonyms]) and self._describer.products.isdisjoint(synonyms))
        return THING if is_thing else ""

    def _words(self, term: str) -> list[str]:
        if term not in self._describer.phrases:
            return [term]
        return [stem(word) for word in self._describer.phrases[term] if word not in self._language.filler]

    def _literal(self, term: str) -> _Postings:
        """A query treats a phrase as one term, so the phrase must also find what its words would have found."""
        postings = dict(self._postings.get(term, {}))
        if len(parts := self._words(term)) > 1:
            sums: Counter[int] = Counter()
            for part in parts:
                sums.update(self._postings.get(part, {}))
            _merge(postings, sums, _WORDS_APART / len(parts))
        return postings

    def _spelling_rows(self) -> list[tuple[str, str, int]]:
        uses = self._describer.spellings.copy()
        uses.update({word: 500 for phrase in self._describer.phrases.values() for word in phrase})
        return sorted((near, word, use) for word, use in uses.items() if len(word) > 2 for near in near_spellings(word))


def _pruned(postings: _Postings) -> _Postings:
    """A common term keeps only the operations that it speaks for most strongly, which bounds the cost of a query."""
    if len(postings) <= _COMMON:
        return postings
    least = min(_STRONG, max(postings.values()))
    return {number: strength for number, strength in postings.items() if strength >= least}


def _merge(postings: _Postings, more: _Postings, factor: float) -> None:
    for number, strength in more.items():
        if strength * factor > postings.get(number, 0):
            postings[number] = int(strength * factor)
