"""Scores operations against a query: all that share a term cheaply, then a shortlist with care."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from heapq import nlargest

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.search.language import QUESTION
from cloud_pilot.catalog.search.query import Query
from cloud_pilot.catalog.search.tables import PRODUCT, Settings, Title, read_titles

# What each kind of evidence is worth, where having every term of the query at full strength is worth 1.
_TITLE_SAID = 0.25
_SAID_IN_TITLE = 0.2
_WHOLE_TITLE = 0.1
_VERB = 0.33
_PRIOR = 0.4
_PAIR = 0.15
_UNASKED_REMOVAL = 0.15
_UNASKED_HARM = 0.07
_UNASKED_CHANGE = 0.1
_UNWANTED = 0.25

# The further the best score is below _SURE, the more meaning counts. Below _SURE_OF_HARM, nothing destructive is first.
_SURE = 1.8
_MEANING = 2.5
_SURE_OF_HARM = 1.15
# Nor is it first by less than this, unless the query asks for a removal.
_CLEAR_LEAD = 0.06

# A score below _MAY_BE_CHANCE loses _CHANCE if no well-used operation has a cosine of _ON_SUBJECT with the query.
_MAY_BE_CHANCE = 1.4
_CHANCE = 0.4
_ON_SUBJECT = 0.6
_MENTION = 60

_MOST_VARIANTS = 2
_FURTHER_VARIANT = 0.5

_SHORTLIST = 30
_NEWCOMERS = 10
_WITHIN_REACH = 0.45
_LENDING = 1.5
_UNKNOWN_WORD = 1.5
_LEAST_MATCH = 0.18
_REMOVALS = frozenset(["delete", "detach", "stop", "disable"])

_Meanings = dict[str, tuple[float, float, str]]


def best_scores(
    catalog: Catalog, settings: Settings, query: Query, span: range, bonuses: Mapping[int, float], count: int
) -> list[tuple[float, int]]:
    """At most `count` ids within `span`, each after its score, best first."""
    language, vectors, priors, verb_groups, destructive, families = settings
    matches = _matches(query, span)
    best = max(matches.values(), default=0)
    if not _is_answerable(query, best):
        matches = {}
    for number, bonus in bonuses.items():
        if number in span:
            matches[number] = matches.get(number, 0) + bonus

    group_fits = [_VERB * fit for fit in language.group_fits(query.verb)]
    floor, per_prior = best * _WITHIN_REACH, _PRIOR / 100
    rough = {
        number: match + per_prior * priors[number] + group_fits[verb_groups[number]]
        for number, match in matches.items()
        if match >= floor
    }
    shortlist = sorted(rough, key=rough.__getitem__, reverse=True)[: max(_SHORTLIST, count)]
    if all(destructive[number] for number in shortlist):
        shortlist += nlargest(1, (number for number in matches if not destructive[number]), key=matches.__getitem__)

    judge = _Judge(catalog, settings, query, matches, named=bonuses.keys())
    scores, is_chance = judge.scores(shortlist), False
    if scores and not bonuses and (doubt := _SURE - max(scores.values())) > 0:
        cosines = vectors.nearest(query.words)
        least = min(cosines.values(), default=0)
        near = {number: cosine - least for number, cosine in cosines.items() if number in span}
        scores = _lifted(scores, judge.scores([*near][:_NEWCOMERS] - scores.keys()), near, _MEANING * doubt)
        is_chance = max(scores.values()) - query.strangeness < _MAY_BE_CHANCE and _is_off_subject(query, cosines)
    scores = _varied(scores, families, named=bonuses.keys())
    hits = sorted(((round(score, 4), number) for number, score in scores.items()), key=lambda hit: (-hit[0], hit[1]))
    # An agent may well call the first hit, so that place goes to the best one that does no unasked harm.
    is_guess = is_chance or (bool(hits) and hits[0][0] < _SURE_OF_HARM)
    if not bonuses and _REMOVALS.isdisjoint(language.senses(query.verb.text)):
        is_guess |= any(not destructive[number] and score > hits[0][0] - _CLEAR_LEAD for score, number in hits)
    harms = (destructive[number] if is_guess else number in judge.unasked for _, number in hits)
    if safe := next((at for at, is_harm in enumerate(harms) if not is_harm), 0):
        hits.insert(0, (hits[0][0], hits.pop(safe)[1]))
    return [(score - _CHANCE * is_chance, number) for score, number in hits[:count]]


class _Judge:
    """The careful step."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        query: Query,
        matches: Mapping[int, float],
        named: Collection[int],
    ) -> None:
        self._catalog, self._settings, self._query = catalog, settings, query
        self._matches, self._named = matches, named
        self._closeness = partial(_closeness, _meanings(query), partial(settings.language.fit, query.verb))
        self.unasked: set[int] = set()
        """The destructive operations among those scored that the query does not clearly ask for."""

    def scores(self, ids: Collection[int]) -> dict[int, float]:
        return {number: self._score(number, titles) for number, titles in read_titles(self._catalog, ids)}

    def _score(self, number: int, titles: Sequence[Title]) -> float:
        settings, verb = self._settings, self._query.verb.text
        score = self._matches.get(number, 0) + self._closeness(titles)
        score += _PRIOR / 100 * settings.priors[number] or -_UNWANTED
        group = settings.language.groups[settings.verb_groups[number]]
        if group in ("delete", "detach") and _REMOVALS.isdisjoint(settings.language.senses(verb)):
            score -= _UNASKED_REMOVAL
        elif verb == "list" and group not in ("list", "get", "other"):
            score -= _UNASKED_CHANGE
        if settings.destructive[number] and not self._is_asked_for(number, titles):
            score -= _UNASKED_HARM
            self.unasked.add(number)
        return score

    def _is_asked_for(self, number: int, titles: Sequence[Title]) -> bool:
        language, query, own = self._settings.language, self._query, titles[0][0]
        if number in self._named:
            return query.verb.text != QUESTION
        if not language.is_verb(own) and own in query.orders:
            return True
        # In "dataform set iam policy" the verb could be a noun, but it is this operation's own and has an object.
        if query.terse and query.verb.text == own and query.verb.places.stop < len(query.words):
            return True
        return (query.verb.certain or query.terse) and any(language.asks_for(query.verb, verb) for verb, _ in titles)


def _lifted(
    scores: dict[int, float], newcomers: dict[int, float], near: dict[int, float], weight: float
) -> dict[int, float]:
    """Meaning reorders the hits, but leaves the best score as it was: that says how well the words matched."""
    least = min(scores.values())
    known = {number: max(score, least) for number, score in newcomers.items()} | scores
    lifted = {number: score + weight * near.get(number, 0) for number, score in known.items()}
    excess = max(lifted.values()) - max(scores.values())
    return {number: score - excess for number, score in lifted.items()}


def _is_off_subject(query: Query, cosines: Mapping[int, float]) -> bool:
    """As is "order a pizza", which has a word of some operation's name but is near to none in meaning."""
    has_odd_word = query.unknown or any(max(term.strengths) < _MENTION for term in query.terms)
    is_plainly_cloud = any(term.kind for term in query.terms) and not has_odd_word
    return not is_plainly_cloud and max(cosines.values(), default=1) < _ON_SUBJECT


def _varied(scores: Mapping[int, float], families: Sequence[int], named: Collection[int]) -> dict[int, float]:
    """One operation at five scopes would leave no place for another answer."""
    seen: Counter[int] = Counter()
    varied = {}
    for number in sorted(scores, key=lambda number: (-scores[number], number)):
        seen[families[number]] += 1
        is_surplus = seen[families[number]] > _MOST_VARIANTS and number not in named
        varied[number] = scores[number] - _FURTHER_VARIANT * is_surplus
    return varied


def _closeness(meanings: _Meanings, fit: Callable[[str], float], titles: Sequence[Title]) -> float:
    """How nearly the query is one of an operation's titles."""
    own_fit = fit(titles[0][0])
    closest = _VERB * own_fit
    for verb, shares in titles:
        if not (shared := shares.keys() & meanings.keys()):
            continue
        said: dict[str, float] = {}
        covered = 0.0
        for term in shared:
            credit, share_of_query, source = meanings[term]
            covered += credit * shares[term] / 100
            # A word of the query counts once, however many of its synonyms the title has.
            said[source] = max(said.get(source, 0), credit * share_of_query)
        # A phrase lends its verb only as far as it was said, or an operation with many would serve every verb.
        lent = (fit(verb) if verb else max(own_fit, fit(verb))) - own_fit
        closeness = _VERB * (own_fit + lent * min(1, covered * _LENDING))
        closeness += _TITLE_SAID * covered + (_SAID_IN_TITLE + _WHOLE_TITLE * (covered > 0.97)) * sum(said.values())
        closest = max(closest, closeness)
    return closest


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
