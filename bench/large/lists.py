"""A bucket of 100,000 objects, listed in each way that there is."""

import json
from collections.abc import Iterator
from typing import Any

from bench.large.cloud import key_of
from bench.large.growth import Costs, apart, expect, pages
from bench.rig import Figure, Rig


def _listing(count: int) -> dict[str, Any]:
    return {"service": "s3", "action": "ListObjectsV2", "params": {"Bucket": f"objects-{count}"}}


def long_list(rig: Rig) -> Iterator[Figure]:
    costs = Costs()
    with apart(rig) as own, own.ours() as server:
        server.call("query", code=f"await sdk.request({json.dumps(_listing(1_000))})")
        before = server.resident_mb()
        for count in (10_000, 100_000):
            with costs.of("stored", count, server):
                first = server.settled("query", **_listing(count))
            with costs.of("its pages", count, server):
                keys = [item["Key"] for page in pages(server, first) for item in page["result"].get("Contents", ())]
            expect(keys, list(map(key_of, range(count))))
            with costs.of("with select", count, server):
                total = server.settled("query", **_listing(count), select="sum(Contents[].Size)")
            expect(total["result"], sum(range(count)))
            code = f"const {{data}} = await sdk.request({json.dumps(_listing(count))});"
            with costs.of("in a script", count, server):
                total = server.settled("query", code=f"{code} return data.Contents.reduce((n, o) => n + o.Size, 0)")
            expect(total["result"], sum(range(count)))
        yield from costs.figures("items")
        detail = f"for {first['partial']['totalBytes'] / 2**20:.0f} MB of JSON"
        yield Figure("100,000 items: peak memory growth", server.peak_mb() - before, "MB", detail, at_most=250)
