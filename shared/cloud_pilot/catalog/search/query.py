"""Reads a query into a verb and the index's terms, mending typos on the way."""

from collections.abc import Sequence, Set
from itertools import islice, pairwise
from typing import NamedTuple

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.search.language import QUESTION, Language, Verb
from cloud_pilot.catalog.search.phrasing import Word
from cloud_pilot.catalog.search.tables import BORROWED, PRODUCT, Term, read_known, read_spellings, read_terms
from cloud_pilot.catalog.search.words import is_plural, name_words, near_spellings, stem

_MOST_WORDS = 48
_MOST_TERMS = 16
_LONGEST_PHRASE = 4
_CORRECTED_LENGTHS = range(3, 25)
_MUCH_USED = 2000

# A product named before the verb, as in "SQS: list queues", says where to look.
_OPENING_PRODUCT = 1.6
_PHRASE = 1.3
_VERB = 0.85
# In "list disks in my project" the project says little.
_SCOPE = 0.5
_ASIDE = 0.25
_CHATTER = 0.45
_STRANGE_WORDS = 1.2


class Query(NamedTuple):
    verb: Verb
    terms: Sequence[Term]
    pairs: Sequence[Term] = ()
    """Neighbouring words that are neighbours in some title too."""
    unknown: int = 0
    """How many of its words the catalog has never seen."""
    linked: bool = False
    """Whether it relates its words to each other, as a sentence does and a list does not."""
    strange: int = 0
    """How many of its words, as they were typed, name nothing in this catalog. Another's may know them."""
    subjects: int = 0
    """How many of its words, other than the verb, the catalog knows."""
    words: Sequence[str] = ()
    """As they were meant, without the user's own names."""
    terse: bool = True
    """Whether it is only keywords, among which a verb may stand anywhere."""
    orders: Set[str] = frozenset()
    """Its words that could be verbs which the language lacks, such as `reimage`."""
    clauses: Sequence["Query"] = ()
    """Its parts between commas and conjunctions."""

    @property
    def strangeness(self) -> float:
        """What to take from each score, or a catalog would match all the better for the words that it does not know."""
        return _STRANGE_WORDS * self.strange / (self.strange + len(self.terms) or 1)


def read_query(catalog: Catalog, language: Language, text: str) -> Query:
    typed, said = _words(catalog, language, text)
    stems = [stem(word) for word in said]
    runs = {
        range(at, at + size): " ".join(stems[at : at + size])
        for at in range(len(stems))
        for size in range(min(_LONGEST_PHRASE, len(stems) - at), 0, -1)
        if (size > 1 or said[at] not in language.filler) and not _is_noun_and_link(said[at : at + size], language)
    }
    pairs = [stem(a + b) for a, b in pairwise(word for word in said if word not in language.filler)]
    known = read_terms(catalog, {*runs.values(), *pairs})
    found = _longest_first({places: known[run] for places, run in runs.items() if run in known})

    plain = ["" if word.aside else meant for word, meant in zip(typed, said, strict=True)]
    names = {at for places, term in found.items() if term.kind in (PRODUCT, BORROWED) for at in places}
    starts = [at for at in range(1, len(typed)) if typed[at].clause != typed[at - 1].clause]
    verb = language.verb_of(plain, names, starts)
    if text.lstrip().removeprefix('resource "').startswith(language.resource_prefixes):
        verb = Verb("create", certain=False, otherwise="create")
    subject = next((places.start for places in found if places.start >= verb.places.stop), len(said))
    link = next((at for at in range(subject + 1, len(said)) if said[at] in language.links), len(said))
    if verb.certain and verb.text in language.showing and subject < len(said):
        verb = verb._replace(text="list" if is_plural(said[link - 1]) and said[link - 1] != "details" else "get")
    weighted = _weighted(language, found, plain, verb, link)
    weightiest = sorted(weighted.values(), key=lambda term: term.weight)[-_MOST_TERMS:]
    terms = {term.key: term for term in weighted.values() if term in weightiest}
    understood = {at for places in (*found, verb.places) for at in places}
    telling = [at for at, word in enumerate(plain) if word and word not in language.idle]
    is_reading = verb.certain and language.senses(verb.text)[0] in ("list", "get")
    return Query(
        verb,
        terms=[*terms.values()],
        pairs=[known[pair] for pair in dict.fromkeys(pairs) if pair in known][:_MOST_TERMS],
        unknown=sum(at not in understood and said[at].isalpha() for at in telling),
        linked=verb.text == QUESTION or not language.links.isdisjoint(said),
        strange=sum(said[at] != typed[at].text or not (at in understood or said[at].isdigit()) for at in telling)
        + sum(term.kind == BORROWED for term in terms.values()),
        subjects=sum(at in understood and at not in verb.places for at in telling),
        words=plain,
        terse=language.filler.isdisjoint(said[1:]),
        orders=set() if is_reading else {said[at] for at in telling if language.may_order(said, at, starts)},
        clauses=_clauses(language, plain, starts, weighted, verb),
    )


def _weighted(
    language: Language, found: dict[range, Term], said: Sequence[str], verb: Verb, link: int
) -> dict[int, Term]:
    """By place, each term with the weight that it has there. `link` is where the request's subject ends."""
    terms = {}
    for places, term in found.items():
        if not any(said[at] for at in places):
            terms[places.start] = term._replace(weight=term.weight * _ASIDE, kind="")
        elif places.start not in verb.places or places.stop > verb.places.stop:
            opens = term.kind == PRODUCT and places.stop <= verb.places.start
            emphasis = _OPENING_PRODUCT if opens else _PHRASE if len(places) > 1 else 1
            if places.start > link and term.key in language.scopes:
                emphasis *= _SCOPE
            if len(places) == 1 and said[places.start] in language.chatter:
                emphasis, term = _CHATTER, term._replace(kind="")
            terms[places.start] = term._replace(weight=term.weight * emphasis)
        elif verb.text not in language.plain_verbs or len(found) == 1:
            terms[places.start] = term._replace(weight=term.weight * (_VERB if verb.certain else 1), kind="")
    return terms


def _clauses(
    language: Language, said: Sequence[str], starts: Sequence[int], terms: dict[int, Term], verb: Verb
) -> list[Query]:
    """One without a verb has that of the one before, as in "list vpcs and subnets"."""
    clauses = []
    for start, stop in pairwise([0, *starts, len(said)] if starts else ()):
        # The placeholder stands for what came before, after which not every verb is a request.
        own = language.verb_of(["_", *said[start:stop]], clauses=[1])
        if start and own.certain:
            verb = own
        within = [term for at, term in terms.items() if start <= at < stop and said[at] not in language.plain_verbs]
        clauses += [Query(verb, within)] if within else []
    return clauses


def _is_noun_and_link(run: Sequence[str], language: Language) -> bool:
    """By their stems, "logs in" would be "log in"."""
    return len(run) == 2 and is_plural(run[0]) and run[1] in language.links


def _longest_first(runs: dict[range, Term]) -> dict[range, Term]:
    """From the left, the longest run at each place that overlaps none before it."""
    chosen = {}
    free = 0
    for places, term in runs.items():
        if places.start >= free:
            chosen[places] = term
            free = places.stop
    return chosen


def _words(catalog: Catalog, language: Language, text: str) -> tuple[list[Word], list[str]]:
    """As typed, and as meant. `DynamoDB` is known and stays whole; `DescribeInstnaces` is split, then corrected."""
    splits = [
        (word, word.text.lower(), name_words(word.text)[:_MOST_WORDS])
        for word in islice(language.phrasing.words(text), _MOST_WORDS)
    ]
    known = read_known(catalog, {stem(word) for _, whole, parts in splits for word in (whole, *parts)})
    typed: list[Word] = []
    for word, whole, parts in splits:
        is_name = len(parts) > 1 and (language.is_verb(parts[0]) or stem(whole) not in known)
        pieces = parts if is_name and not any(map(str.isdigit, parts)) else [whole]
        typed += [Word(piece, word.clause, word.aside) for piece in pieces]
    del typed[_MOST_WORDS:]
    return typed, [
        word if aside or stem(word) in known or language.knows(word) else _corrected(catalog, word)
        for word, _, aside in typed
    ]


def _corrected(catalog: Catalog, word: str) -> str:
    """The likeliest word that is one slip away, or the word itself."""
    if len(word) not in _CORRECTED_LENGTHS:
        return word
    uses = read_spellings(catalog, near_spellings(word))
    if len(word) == _CORRECTED_LENGTHS.start:
        # So short a word is near to many, and more often an abbreviation than a slip.
        uses = {meant: use for meant, use in uses.items() if use >= _MUCH_USED and meant[0] == word[0]}
    odds, meant = max(((use * _likelihood(word, meant), meant) for meant, use in uses.items()), default=(0, word))
    return meant if odds else word


def _likelihood(typed: str, meant: str) -> float:
    """Swapped and dropped letters are the usual slips. Other changes to a short word more often make another word."""
    if len(typed) < len(meant) or sorted(typed) == sorted(meant):
        return 1
    if len(typed) > len(meant):
        return 0.3 if len(typed) > 4 and typed[0] == meant[0] else 0
    changed = sum(a != b for a, b in zip(typed, meant, strict=True))
    return 0.1 if len(typed) > (5 if changed == 1 else 7) and typed[0] == meant[0] else 0
