"""Turns operations into what the index holds: their terms, their titles and how likely they are to be wanted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cache, partial
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple

from cloud_pilot.catalog.model import Operation, Service, ServiceSpec, Shape
from cloud_pilot.catalog.search.language import NO_VERB, Language
from cloud_pilot.catalog.search.names import Name, Naming
from cloud_pilot.catalog.search.tables import NAME, SERVICE, TASK, Title
from cloud_pilot.catalog.search.vocabulary import Resource, Vocabulary
from cloud_pilot.catalog.search.words import is_plural, key, name_words, stem, words

# How strongly a word speaks for an operation, by where it stands, on the scale of SERVICE, NAME and TASK.
_SERVICE_WORD = 60
_VARIANT = 70
_LENT = 60
_SUMMARY = 45
_FIELD = 28
_DESCRIPTION = 22

_DESCRIPTION_CHARACTERS = 300
_GIST_CHARACTERS = 120
_PURPOSE_TERMS = 16
_PARENT_WEIGHT = 2
_ENVELOPES = ("body", "properties")
_LISTS = ("list", "describe")
_TYPE_VERBS = {"create": 0, "insert": 0, "add": 0, "allocate": 0, "put": 0, "get": 1, "show": 1, "describe": 1}
_ACTIONS = {"GET": "read", "PUT": "write", "PATCH": "write", "DELETE": "delete", "POST": "action"}
_VERSION = re.compile(r"v?\d+")


class Document(NamedTuple):
    terms: dict[str, int]
    """Each term with its strength."""
    titles: list[Title]
    """The operation's name, then its task phrases."""
    prior: int
    """From 0 to about 100."""
    short_name: str
    """The same for all its variants."""
    is_usual: bool
    forms: list[tuple[str, int]]
    """The commands and resource types that stand for it, each with a rank among those of the same form."""
    gist: list[str]
    """The words that give its meaning, if the vocabulary lists it."""


class Describer:
    """Makes documents, and notes what it learns of words on the way."""

    def __init__(self, vocabulary: Vocabulary, language: Language) -> None:
        self._vocabulary = vocabulary
        self._language = language
        self._joined = cache(self._join)
        self._step_terms = cache(lambda step: self._title_terms(name_words(step)))
        self._naming = Naming(vocabulary, language)
        self._field_terms = cache(lambda name: dict.fromkeys(self._terms(name_words(name)), _FIELD))
        self._placeholders = set(self._terms(vocabulary.placeholders))
        self._vague = self._placeholders.union(self._terms(language.plain_verbs))
        named = dict.fromkeys(chain(*vocabulary.synonyms, *vocabulary.borrowed))
        self.phrases = {key(words(text)): words(text) for text in named}
        """Everything that the vocabulary names, by key."""
        self.products: set[str] = set()
        """The keys that name a service or a part of one."""
        self.joined: dict[str, list[str]] = {}
        """Neighbours in a title written as one word, such as `loadbalancer`, with their two terms."""
        self.spellings: Counter[str] = Counter()
        """The words that a typo may be corrected to, by how much they matter."""

    def documents(self, spec: ServiceSpec) -> Iterator[Document]:
        service, vocabulary = spec.service.name, self._vocabulary
        shared = self._service_terms(spec.service)
        purpose = dict.fromkeys(self._terms(words(spec.service.summary))[:_PURPOSE_TERMS], _DESCRIPTION)
        parts = [(self._product(words(name)), text) for name, text in vocabulary.parts.get(service, {}).items()]
        names = [self._naming.parse(op.name) for op in spec.operations]
        usual = self._naming.usual(service, zip((op.name for op in spec.operations), names, strict=True))
        counts = Counter(term for name in names for term in set(self._terms(name.words)))
        # A word in many of a service's names, such as `bucket`, is one that people leave out.
        weights = {term: max(4, 10 - 20 * count // (len(spec.operations) + 20)) for term, count in counts.items()}
        weights |= {term: 3 for term, strength in shared.items() if strength == SERVICE}
        fields = cache(partial(self._fields, spec.shapes))
        for op, name in zip(spec.operations, names, strict=True):
            is_usual = usual[name.short] == op.name
            tasks = vocabulary.tasks.get((service, op.name))
            if tasks is None and is_usual:
                tasks = vocabulary.tasks.get((service, name.short))
            lent = vocabulary.lent.get((service, op.name)) or vocabulary.lent.get((service, name.short * is_usual), ())
            resource = vocabulary.resources.get((service, name.resource))
            phrases = [words(task) for task in tasks or ()]
            renamed = [[*name.lead, *words(noun), *name.rest] for noun in resource.nouns] if resource else []
            # Weakest first, so that a term keeps its greatest strength.
            terms = purpose | dict.fromkeys(self._terms(words(op.description[:_DESCRIPTION_CHARACTERS])), _DESCRIPTION)
            terms |= fields(op.input)
            terms |= dict.fromkeys(self._terms(words(op.summary)), _SUMMARY)
            terms |= self._path_terms(op.path)
            if name.short != op.name:
                own = self._terms(name_words(op.name))
                terms |= dict.fromkeys(own, _SUMMARY)
                if not is_usual:
                    common = self._terms(name_words(usual[name.short]))
                    terms |= {term: _VARIANT for term in self._title_terms(name_words(op.name)) if term not in common}
            borrowed = [phrase.split() for phrase in dict.fromkeys(lent)]
            for phrase in borrowed:
                terms |= dict.fromkeys(self._title_terms(phrase), _LENT)
            for phrase in phrases:
                terms |= dict.fromkeys(self._title_terms(phrase), TASK)
            terms |= {term: TASK for term, pattern in parts if re.search(pattern, op.name)}
            for title in (name.words, *renamed):
                terms |= dict.fromkeys(self._title_terms(title), NAME)
            terms |= {term: strength for term, strength in shared.items() if strength > terms.get(term, 0)}
            parents = set(self._terms(name.parents)).difference(self._terms(name.thing))
            titles = [self._title(t, verb, weights, parents) for t in (name.words, *renamed) for verb in name.verbs]
            for phrase in (*phrases, *borrowed):
                verb = self._language.verb_of(phrase)
                titles.append(self._title(phrase, verb.text if verb.certain else NO_VERB, weights))
            prior = self._prior(op, name, tasks, is_known=resource is not None, is_usual=is_usual)
            for word in set(name.words).union(*phrases, *renamed):
                self.spellings[word] += 1 + prior
            forms = self._forms(name, resource) + _provider_actions(op)
            about = f"{service} {op.summary[:_GIST_CHARACTERS]}"
            gist = [] if tasks is None else [*chain(words(about), name.words, *phrases, *borrowed)]
            yield Document(terms, titles, prior, name.short, is_usual, forms, gist)

    def _terms(self, text: Iterable[str]) -> list[str]:
        return [*map(stem, filterfalse(self._language.filler.__contains__, text))]

    def _fields(self, shapes: Mapping[str, Shape], shape: str, depth: int = 0) -> dict[str, int]:
        """The terms of an input's fields, looking through the envelopes that REST APIs put around them."""
        terms: dict[str, int] = {}
        for field, member in shapes[shape].members.items() if shape else ():
            if field in _ENVELOPES and depth < len(_ENVELOPES):
                terms |= self._fields(shapes, member.shape, depth + 1)
            elif not member.output_only:
                terms |= self._field_terms(field)
        return terms

    def _path_terms(self, path: str) -> dict[str, int]:
        """A URL names what its resource is within, which a name may leave out."""
        steps = [step for step in path.rpartition("/providers/")[2].split("/") if step.isalpha()]
        return {term: _SUMMARY for step in steps for term in self._step_terms(step)}

    def _forms(self, name: Name, resource: Resource | None) -> list[tuple[str, int]]:
        if not resource:
            return []
        verb = name.verbs[0]
        action = " ".join([self._vocabulary.command_verbs.get(verb, verb), *name.rest])
        forms = [(f"{group} {action}", 0) for group in resource.commands]
        if not name.rest and verb in _TYPE_VERBS:
            forms += [(each, _TYPE_VERBS[verb]) for each in resource.types]
        return forms

    def _title_terms(self, title: Sequence[str]) -> list[str]:
        """Its words, its pairs of neighbours, and the vocabulary's phrases that it holds."""
        found = self._terms(title)
        found += map(self._joined, pairwise(filterfalse(self._language.filler.__contains__, title)))
        stems = [*map(stem, title)]
        runs = map(" ".join, chain(pairwise(stems), zip(stems, stems[1:], stems[2:], strict=False)))
        return [*found, *filter(self.phrases.__contains__, runs)]

    def _join(self, pair: tuple[str, str]) -> str:
        term = stem("".join(pair))
        self.joined[term] = self._terms(pair)
        return term

    def _title(
        self, title: Sequence[str], verb: str, weights: dict[str, int], parents: Set[str] = frozenset()
    ) -> Title:
        terms = {term: weights.get(term, 10) for term in self._terms(title) if not _VERSION.fullmatch(term)}
        if parents:
            terms |= dict.fromkeys(parents & terms.keys(), _PARENT_WEIGHT)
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
        own = words(service.name)
        phrases = [self._plain(words(name)) for name in (*names, *service.aliases)] + [
            ["".join(own)],
            ["".join(self._plain(own))],
        ]
        for title in words(service.title), name_words(service.title):
            named = title[:-1] if title[-1:] == ["api"] else title
            phrases.append([word for word in named if word not in self._language.filler and word != "service"])
        terms = dict.fromkeys(self._terms(words(" ".join(names))), _SUMMARY)
        terms |= dict.fromkeys(self._terms(words(f"{service.name} {service.title}")), _SERVICE_WORD)
        return terms | {self._product(phrase): SERVICE for phrase in phrases if phrase}

    def _plain(self, name: list[str]) -> list[str]:
        """Without the vendor's name in front, as in `Microsoft.Compute`."""
        return name[1:] if len(name) > 1 and name[0] in self._language.filler else name

    def _product(self, phrase: list[str]) -> str:
        term = key(phrase)
        self.phrases[term] = phrase
        self.products.add(term)
        return term

    def _prior(self, op: Operation, name: Name, tasks: Sequence[str] | None, *, is_known: bool, is_usual: bool) -> int:
        popularity = 10 + 10 * self._vocabulary.popularity.get(op.service, 1)
        if popularity == 10 or op.deprecated:
            return 0
        use = 0 if not is_known else 8 if name.rest else 26 + 5 * is_plural(name.thing[-1]) * (name.verbs[0] in _LISTS)
        if tasks is not None:
            return popularity + max(use, 22 + 4 * min(5, len(tasks)))
        if self._naming.is_lesser(op.service, op.name):
            return popularity // 4
        return popularity + use if is_usual else (popularity + use) * 2 // 3


def _provider_actions(op: Operation) -> list[tuple[str, int]]:
    """Azure's permissions and types, such as `Microsoft.Compute/disks/read`, are paths without the names in them."""
    _, provider, path = op.path.partition("?")[0].rpartition(f"/providers/{op.service}/")
    if not provider or op.method not in _ACTIONS:
        return []
    kind = "/".join([op.service, *(step for step in path.split("/") if step[:1] != "{" and step != "default")])
    action = (f"{kind}/{_ACTIONS[op.method]}", int(op.method == "PATCH"))
    return [action, (kind, int(op.method == "GET"))] if op.method in ("PUT", "GET") else [action]
