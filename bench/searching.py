"""Search's speed, size and quality."""

import json
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.clients import Http
from bench.clouds import CLOUDS, catalog_of
from bench.rig import Figure, Rig, medians, milliseconds
from bench.search_quality import cases, figures, outcomes
from cloud_pilot import jsontext
from tests.harness.processes import ROOT

QUERIES = ROOT.parent / "shared" / "search" / "queries.jsonl"
HARD_QUERIES = ROOT / "bench" / "hard_queries.jsonl"
_HITS = {"all": 88, "intent": 70, "keyword": 97, "exact": 97, "typo": 97, **dict.fromkeys(CLOUDS, 80)}


def search(rig: Rig) -> Iterator[Figure]:
    words = ["search", "resize", "a", "volume"]
    config = rig.config("one", providers=[{"type": "aws"}])
    times = medians(9, plain=partial(rig.command, *words), configured=partial(rig.command, *words, *config))
    yield Figure("`cloud-pilot search`, whole process", times["plain"] / 1000, "s", at_most=0.18)
    yield Figure("The same with a config file", times["configured"] / 1000, "s", at_most=0.18)
    if not QUERIES.exists():
        print(f"Search's speed is skipped: there are no labelled queries at {QUERIES}.")
        return
    lines = [*map(json.loads, QUERIES.read_text(encoding="utf-8").splitlines())]
    queries = [line["query"] for line in lines if line["provider"] == "aws"]
    with rig.ours() as ours, rig.ours_over_http() as http:
        for label, server in (("Search", ours), ("Search over HTTP", http)):
            server.call("search", query="warm up")
            taken = [milliseconds(partial(server.call, "search", query=query)) for query in queries]
            yield Figure(f"{label}, p50", statistics.median(taken), "ms", at_most=3 if server is ours else None)
            yield Figure(
                f"{label}, p95", statistics.quantiles(taken, n=20)[-1], "ms", at_most=8 if server is ours else None
            )
        yield Figure("Searches a second, one HTTP process", _rate(http.port, queries), "/s", at_least=400)
        sizes = [len(jsontext.dumps(ours.call("search", query=query))) / 4 for query in queries]
    yield Figure("Search result, median", statistics.median(sizes), "tokens", at_most=900)
    yield from _across_clouds(rig, [line["query"] for line in lines if int(line["id"][-1], 16) % 2])


def _across_clouds(rig: Rig, queries: list[str]) -> Iterator[Figure]:
    entries = [{"type": cloud} for cloud in CLOUDS]
    with rig.ours("", *rig.config("all", providers=entries)) as ours:
        ours.call("search", query="warm up")
        taken = [milliseconds(partial(ours.call, "search", query=query)) for query in queries]
        sizes = [len(jsontext.dumps(ours.call("search", query=query))) / 4 for query in queries]
    yield Figure(f"Search across {len(CLOUDS)} clouds, p50", statistics.median(taken), "ms", at_most=10)
    yield Figure(f"Search across {len(CLOUDS)} clouds, median result", statistics.median(sizes), "tokens", at_most=900)


def search_quality(rig: Rig) -> Iterator[Figure]:
    catalogs = [catalog_of(rig, cloud) for cloud in CLOUDS]
    for name, path in (("public", QUERIES), ("hard", HARD_QUERIES)):
        if not path.exists():
            print(f"The {name} queries are skipped: there is no {path}.")
            continue
        labelled = cases(path, held_out=True)
        found = [each for catalog in catalogs for each in outcomes(catalog, labelled)]
        overall = figures(found)
        yield Figure(f"Held-out {name}: hit@1", overall.hit_at_1 * 100, "%", at_least=68)
        harm = overall.unasked_harm * 100
        yield Figure(f"Held-out {name}: unasked destructive first", harm, "%", at_most=0.5)
        for group in ("all", *CLOUDS, *sorted({each.kind for each in found})):
            part = figures([each for each in found if group in ("all", each.cloud, each.kind)])
            detail = f"{part.queries} queries, hit@1 {part.hit_at_1:.0%}, MRR@10 {part.mrr_at_10:.2f}"
            yield Figure(
                f"Held-out {name}: hit@5, {group}", part.hit_at_5 * 100, "%", detail, at_least=_HITS.get(group)
            )


def _rate(port: int, queries: list[str], clients: int = 4) -> float:
    """Each client sends every query, in its own order, and the next as soon as it has an answer."""

    def ask(start: int) -> None:
        client = Http(port)
        for query in queries[start:] + queries[:start]:
            client.call("search", query=query)

    with ThreadPoolExecutor(clients) as threads:
        starts = [number * len(queries) // clients for number in range(clients)]
        return clients * len(queries) / milliseconds(lambda: list(threads.map(ask, starts))) * 1000
