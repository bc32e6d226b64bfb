"""Scores operations against a query: all that share a term cheaply, then a shortlist with care."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from heapq import nlargest

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.search.language import QUESTION, Language
from cloud_pilot.catalog.search.query import Query
from cloud_pilot.catalog.search.tables import PRODUCT, Settings, Title, read_titles

# What each kind of evidence is worth, where having every term of the query at full strength is worth 1.
_TITLE_SAID = 0.3
_SAID_IN_TITLE = 0.2
_WHOLE_TITLE = 0.1
_VERB = 0.27
_PRIOR = 0.35
_PRIOR_IF_VAGUE = 0.2
_ROUGH_VERB = 0.3
_PAIR = 0.15
_UNASKED_REMOVAL = 0.15
_UNASKED_HARM = 0.07
_UNWANTED = 0.25
_UNASKED_CHANGE = 0.1

_LENDING = 1.5
_SURE_OF_HARM = 1.1
_SHORTLIST = 30
_WITHIN_REACH = 0.45
_UNKNOWN_WORD = 1.5
_LEAST_MATCH = 0.24

_Meanings = dict[str, tuple[float, float, str]]


def best_scores(
    catalog: Catalog, settings: Settings, query: Query, span: range, bonuses: Mapping[int, float], count: int
) -> list[tuple[float, int]]:
    """At most `count` ids within `span`, each after its score, best first."""
    language, priors, verb_groups, destructive = settings
    matches = _matches(query, span)
    best = max(matches.values(), default=0)
    if not _is_answerable(query, best):
        matches = {}
    for number, bonus in bonuses.items():
        if number in span:
            matches[number] = matches.get(number, 0) + bonus

    # The less of a query any one operation has, the more of it is talk, and the likelier a well-used operation is.
    per_prior = (_PRIOR + _PRIOR_IF_VAGUE * max(0, 1 - best)) / 100
    group_fits = [_ROUGH_VERB * language.group_fit(query.verb, group) for group in language.groups]
    floor = best * _WITHIN_REACH
    rough = {
        number: match + per_prior * priors[number] + group_fits[verb_groups[number]]
        for number, match in matches.items()
        if match >= floor
    }
    shortlist = sorted(rough, key=rough.__getitem__, reverse=True)[: max(_SHORTLIST, count)]
    if all(destructive[number] for number in shortlist):
        shortlist += nlargest(1, (number for number in matches if not destructive[number]), key=matches.__getitem__)

    closeness = partial(_closeness, _meanings(query), cache(partial(language.fit, query.verb)))
    asks_removal = not {"delete", "detach", "stop", "disable"}.isdisjoint(language.senses(query.verb.text))
    scores, unasked = [], set()
    for number, titles in read_titles(catalog, shortlist):
        score = matches[number] + closeness(titles) + (per_prior * priors[number] or -_UNWANTED)
        group = language.groups[verb_groups[number]]
        if not asks_removal and group in ("delete", "detach"):
            score -= _UNASKED_REMOVAL
        elif query.verb.text == "list" and group not in ("list", "get", "other"):
            score -= _UNASKED_CHANGE
        if destructive[number] and (
            score < _SURE_OF_HARM or not _is_asked_for(language, query, titles, is_named=number in bonuses)
        ):
            score -= _UNASKED_HARM
            unasked.add(number)
        scores.append((round(score, 4), number))
    scores.sort(key=lambda each: (-each[0], each[1]))
    # An agent may well call the first hit, so that place goes to the best one that does no unasked harm.
    if safe := next((at for at, (_, number) in enumerate(scores) if number not in unasked), 0):
        scores.insert(0, (scores[0][0], scores.pop(safe)[1]))
    return scores[:count]


def _closeness(meanings: _Meanings, fit: Callable[[str], float], titles: Sequence[Title]) -> float:
    """How nearly the query is one of an operation's titles."""
    own_fit = fit(titles[0][0])
    closest = _VERB * own_fit
    for verb, shares in titles:
        said: dict[str, float] = {}
        covered = 0.0
        for term in shares.keys() & meanings.keys():
            credit, share_of_query, source = meanings[term]
            covered += credit * shares[term] / 100
            # A word of the query counts once, however many of its synonyms the title has.
            said[source] = max(said.get(source, 0), credit * share_of_query)
        if not said:
            continue
        # A phrase lends its verb only as far as it was said, or an operation with many would serve every verb.
        lent = (fit(verb) if verb else max(own_fit, fit(verb))) - own_fit
        closeness = _VERB * (own_fit + lent * min(1, covered * _LENDING))
        closeness += _TITLE_SAID * covered + (_SAID_IN_TITLE + _WHOLE_TITLE * (covered > 0.97)) * sum(said.values())
        closest = max(closest, closeness)
    return closest


def _is_asked_for(language: Language, query: Query, titles: Sequence[Title], *, is_named: bool) -> bool:
    own = titles[0][0]
    if is_named:
        return query.verb.text != QUESTION
    if not language.is_verb(own) and own in query.orders:
        return True
    return (query.verb.certain or query.terse) and any(language.asks_for(query.verb, verb) for verb, _ in titles)


def _is_answerable(query: Query, best_match: float) -> bool:
    """Beside a cloud's own words, strange ones are likely the user's names for things; alone, another subject."""
    if any(term.kind for term in query.terms):
        return True
    return best_match * len(query.terms) > _LEAST_MATCH * (len(query.terms) + _UNKNOWN_WORD * query.unknown)


def _matches(query: Query, span: range) -> dict[int, float]:
    """By operation, the share of the query's weight that it has."""
    total = sum(term.weight for term in query.terms)
    weighted = [(term, term.weight / total) for term in query.terms]
    weighted += [(pair, _PAIR / len(query.terms)) for pair in query.pairs if query.terms]
    matches: dict[int, float] = {}
    so_far = matches.get
    for term, share in weighted:
        within = slice(bisect_left(term.ids, span.start), bisect_left(term.ids, span.stop))
        unit = share / 100
        for number, strength in zip(term.ids[within], term.strengths[within], strict=True):
            matches[number] = so_far(number, 0.0) + unit * strength
    return matches


def _meanings(query: Query) -> _Meanings:
    """For each term that a title may have, how surely the query means it, with what share, and by which word."""
    total = sum(term.weight for term in query.terms)
    meanings: _Meanings = {}
    for term in query.terms:
        # An operation belongs to its service no more for repeating the service's name.
        share = 0 if term.kind == PRODUCT else term.weight / total / (1 + term.key.count(" "))
        parts = term.key.split()
        for meaning, credit in term.meanings.items():
            # A phrase's own words each have their part of its share, and a synonym stands for all of it.
            source, whole = (meaning, 1) if credit == 1 else (term.key, len(parts))
            meanings[meaning] = max(meanings.get(meaning, (0, 0, "")), (credit, share * whole, source))
    return meanings
