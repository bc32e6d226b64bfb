"""One change of 6,000 writes, from its preview to its undo."""

import os
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from bench.large.growth import Costs, apart, expect, pages
from bench.rig import Figure, Rig
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot

SIZES = (20, 600, 6_000)
_SCRIPT = """await Promise.all(Array.from({length: %d}, async (_, n) => {
  const logGroupName = `/service/${n}`;
  await sdk.request({service: "logs", action: "CreateLogGroup", params: {logGroupName}});
  if (n %% 19) return;
  await sdk.request({service: "logs", action: "PutRetentionPolicy", params: {logGroupName, retentionInDays: 7}});
}))"""


@contextmanager
def _console(rig: Rig) -> Iterator[Any]:
    from mcp_edge.console.loopback import serving_console

    with patch.dict(os.environ, CLOUD_PILOT_HOME=str(rig.home)), serving_console(Pilot(load())) as door:
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        browser.open(door.link()).close()
        yield lambda path: browser.open(f"{door.origin}/console{path}").read().decode()


def many_writes(rig: Rig) -> Iterator[Figure]:
    """The limits on a script's calls and time are raised, since the defaults refuse one this large."""
    costs, limits = Costs(), {"maxCalls": 10_000, "timeoutMs": 600_000}
    account = {"type": "aws", "mode": "full"}
    with apart(rig, providers=[account], sandbox=limits) as own, own.ours() as server, _console(own) as page:

        def groups() -> Any:
            counted = "[length(logGroups), sum(logGroups[].retentionInDays)]"
            return server.call("query", service="logs", action="DescribeLogGroups", select=counted)["result"]

        for size in SIZES:
            with costs.of("preview", size, server):
                preview = server.settled("execute", code=_SCRIPT % (size // 20 * 19))
            for _ in range(3):
                with costs.of("the preview's pages", size, server):
                    expect(sum(len(each.get("changes", ())) for each in pages(server, preview)), size)
            with costs.of("approval page", size, time.process_time):
                expect("/service/" in page(f"/changes/{preview['id']}"), True)
            with costs.of("run", size, server):
                done = server.settled("execute", change=preview["id"])
            expect((done["summary"]["writes"], groups()), (size, [size // 20 * 19, size // 20 * 7]))
            with costs.of("preview of the undo", size, server):
                reverse = server.settled("execute", undo=done["id"])
            with costs.of("undo", size, server):
                server.settled("execute", change=reverse["id"])
            expect(groups(), [0, 0])
        yield from costs.figures("writes")
        yield Figure(f"{size:,} writes: peak memory", server.peak_mb(), "MB")
