"""Orders a catalog's operations by how well they answer a query."""

from bisect import bisect_left
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from cloud_pilot.catalog.file import Catalog, Entry
from cloud_pilot.catalog.search.exact import exact_matches
from cloud_pilot.catalog.search.query import Query, read_query
from cloud_pilot.catalog.search.scoring import best_scores
from cloud_pilot.catalog.search.tables import PRODUCT, TASK, Settings, Term, read_settings, read_span

WEAK = 1.05
"""A hit that scores less is a guess."""

_GUESS = 0.9
_MOST_TOPICS = 6
_LONGEST_TOPIC = 3
_TOPICS_IN_A_LIST = 0.75

_settings: WeakKeyDictionary[Catalog, Settings] = WeakKeyDictionary()


def rank(catalog: Catalog, query: str, *, service: str | None, limit: int) -> list[tuple[float, Entry]]:
    """The best matches with their scores, best first; empty if nothing fits. `service` is a canonical name."""
    hits = scored_ids(catalog, query, service=service, limit=limit)
    entries = catalog.entries_by_id([number for _, number in hits])
    return [(score, entry) for (score, _), entry in zip(hits, entries, strict=True)]


def scored_ids(catalog: Catalog, query: str, *, service: str | None, limit: int) -> list[tuple[float, int]]:
    """Scores are alike in every catalog: 2 for a perfect match, more for an exact name, under `WEAK` for a guess."""
    settings = _settings.get(catalog) or _settings.setdefault(catalog, read_settings(catalog))
    span = read_span(catalog, service) if service else range(len(settings.priors))
    parsed = read_query(catalog, settings.language, query)
    exact = exact_matches(catalog, query)
    hits = best_scores(catalog, settings, parsed, span, exact, limit)
    if hits and hits[0][1] not in exact:
        hits = _with_every_topic(catalog, settings, parsed, span, hits)[:limit]
    doubt = parsed.strangeness
    if hits and hits[0][1] not in exact and parsed.unknown > parsed.subjects:
        doubt = max(doubt, hits[0][0] - _GUESS)
    return [(score - doubt, number) for score, number in hits]


def _with_every_topic(
    catalog: Catalog, settings: Settings, query: Query, span: range, hits: list[tuple[float, int]]
) -> list[tuple[float, int]]:
    """If the query lists things that no one operation is about, brings the best operation for each to the front."""
    score, first = hits[0]
    topics = _topics(query)
    if all(_strength(term, first) >= TASK for topic in topics for term in topic.terms if term.kind):
        return hits
    has = [all(_strength(term, first) > TASK for term in topic.terms if term.kind) for topic in topics]
    leaders = [first] if sum(has) > 1 else []
    for topic in topics:
        things = [term for term in topic.terms if term.kind]
        if all(any(_strength(thing, leader) <= TASK for thing in things) for leader in leaders):
            alone = topic._replace(verb=topic.verb._replace(otherwise="plural"))
            leaders += [number for _, number in best_scores(catalog, settings, alone, span, {}, 1)]
    return [(score, number) for number in dict.fromkeys(leaders)] + [hit for hit in hits if hit[1] not in leaders]


def _topics(query: Query) -> Sequence[Query]:
    """The things that a query lists, with commas and "and" or just one after another."""
    about_things = (len(each.terms) <= _LONGEST_TOPIC and any(t.kind for t in each.terms) for each in query.clauses)
    if len(query.clauses) > 1 and all(about_things):
        return query.clauses[:_MOST_TOPICS]
    things = [term for term in query.terms if term.kind]
    if query.linked or len(things) < max(2, _TOPICS_IN_A_LIST * len(query.terms)):
        return []
    # Things go first because they account for their products, as in "iam role".
    return [Query(query.verb, [term]) for term in sorted(things[:_MOST_TOPICS], key=lambda term: term.kind == PRODUCT)]


def _strength(term: Term, number: int) -> int:
    at = bisect_left(term.ids, number)
    return term.strengths[at] if at < len(term.ids) and term.ids[at] == number else 0
