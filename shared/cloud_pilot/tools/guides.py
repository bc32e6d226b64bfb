"""Guides and workflows through `search`, for clients that ignore prompts and resources."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from cloud_pilot.catalog.search.mentions import clouds_named
from cloud_pilot.catalog.search.words import key, stem, words
from cloud_pilot.config.model import Persona
from cloud_pilot.errors import NotFoundError
from cloud_pilot.persona.shelf import CLOUD_NAMES, guide, guide_title, guided_clouds, workflows
from cloud_pilot.spelling import did_you_mean, quoted
from cloud_pilot.tools.arguments import Search
from cloud_pilot.tools.envelope import Result

_ASKED = re.compile(r"\s*guide:\s*(\S*)(.*)", re.I | re.S)
_WANTS_A_GUIDE = "guide|best_practice|anti_pattern|antipattern|pitfall|gotcha"
_MOST_WORKFLOWS = 2


def opened(persona: Persona, search: Search, clouds: Sequence[str], *, has_tofu: bool = True) -> Result | None:
    """The answer to `guide:NAME [CLOUD]`, or None for any other query. `clouds` are the caller's.

    A workflow that needs tofu opens without it too, since other guides name it and its first line says what is lacking.
    """
    if not (asked := _ASKED.match(search.query)):
        return None
    name, flows = asked[1].lower(), workflows(persona)
    guided = guided_clouds(persona)
    if not flows and not guided:
        raise NotFoundError("The operator has turned guides off. Search for operations instead.")
    if name in guided:
        return {"results": [], "result": guide(name)}
    named = clouds_named(asked[2])
    if asked[2].strip() and not named:
        raise NotFoundError(f"{quoted(asked[2].strip())} is not a cloud. Use one of {', '.join(CLOUD_NAMES)}.")
    cloud, *others = named or ([search.provider] if search.provider else clouds)
    if name in flows:
        result: Result = {"results": [], "result": flows[name].text(cloud)}
        if others:
            result["guides"] = [_offer(f"The same on {CLOUD_NAMES[each]}", name, each) for each in others]
        return result
    if name:
        hint = did_you_mean(name, [*flows, *guided])
        raise NotFoundError(f"There is no guide {quoted(name)}.{hint} The query guide: lists them.")
    listed = [_offer(guide_title(each), each) for each in (cloud, *others) if each in guided]
    listed += [_offer(flow.title, flow.name) for flow in workflows(persona, has_tofu=has_tofu).values()]
    return {"results": [], "result": "Search for a guide's query to read it.", "guides": listed}


def offered(persona: Persona, search: Search, clouds: Sequence[str], *, has_tofu: bool = True) -> list[dict[str, str]]:
    """Those that the query is about. Most queries are about none."""
    if search.service or search.operation or not search.query:
        return []
    stems = [stem(word) for word in words(search.query)]
    said = {*stems, *map(" ".join, pairwise(stems))}
    usable = workflows(persona, has_tofu=has_tofu).values()
    flows = [flow for flow in usable if any(_says(said, each) for each in flow.when)]
    guided = guided_clouds(persona) if _says(said, _WANTS_A_GUIDE) else ()
    if not flows and not guided:
        return []
    named = [search.provider] if search.provider else clouds_named(search.query)
    offers = [_offer(flow.title, flow.name, *named) for flow in flows[:_MOST_WORKFLOWS]]
    return offers + [_offer(guide_title(cloud), cloud) for cloud in named or clouds if cloud in guided]


def _offer(title: str, *names: str) -> dict[str, str]:
    return {"title": title, "tool": "search", "query": f"guide:{' '.join(names)}"}


def _says(said: set[str], phrase: str) -> bool:
    return not any(map(said.isdisjoint, _terms(phrase)))


@cache
def _terms(phrase: str) -> list[set[str]]:
    return [{key(each.split("_")) for each in term.split("|")} for term in phrase.split()]
