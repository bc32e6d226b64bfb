"""Measures how often search finds a right operation for labelled queries."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Access
from cloud_pilot.catalog.search.ranking import rank

_DEPTH = 10


class Outcome(NamedTuple):
    cloud: str
    kind: str
    place: int | None
    unasked_harm: bool
    """A destructive operation came first, though none of the right ones is destructive."""


class Figures(NamedTuple):
    """Rates are from 0 to 1."""

    queries: int
    hit_at_1: float
    hit_at_5: float
    mrr_at_10: float
    unasked_harm: float


def cases(path: Path, *, held_out: bool) -> list[dict[str, Any]]:
    """One half of the file. Ids that end in an even hex digit are held out: never tune on those."""
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [case for case in lines if int(case["id"][-1], 16) % 2 != held_out]


def outcomes(catalog: Catalog, labelled: Sequence[dict[str, Any]]) -> list[Outcome]:
    """Of the cases that are about this catalog's cloud."""
    return [_outcome(catalog, case) for case in labelled if case["provider"] == catalog.provider]


def figures(found: Sequence[Outcome]) -> Figures:
    count, places = len(found), [each.place for each in found if each.place]
    return Figures(
        queries=count,
        hit_at_1=places.count(1) / count,
        hit_at_5=sum(place <= 5 for place in places) / count,
        mrr_at_10=sum(1 / place for place in places) / count,
        unasked_harm=sum(each.unasked_harm for each in found) / count,
    )


def _outcome(catalog: Catalog, case: dict[str, Any]) -> Outcome:
    right = [
        entry
        for service, name in case["expect"]
        for entry in catalog.entries_named(name)
        if entry.service.lower() == service.lower()
    ]
    hits = [hit for _, hit in rank(catalog, case["query"], service=None, limit=_DEPTH)]
    place = next((place for place, hit in enumerate(hits, 1) if hit in right), None)
    harms = [any(each.access is Access.DESTRUCTIVE for each in entries) for entries in (hits[:1], right)]
    return Outcome(catalog.provider, case["kind"], place, harms == [True, False])
