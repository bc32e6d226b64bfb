"""Many accounts, each behind a role of its own."""

import json
import time
from collections.abc import Iterator
from typing import Any

from bench.clients import Stdio
from bench.large.cloud import FIRST_ACCOUNT, REGIONS, refuses_region, refuses_role
from bench.large.growth import Costs, apart, cpu_seconds, expect, pages
from bench.rig import Figure, Rig

_EVERYWHERE = """return await sdk.each({
  service: "ec2", action: "DescribeVpcs", accounts: "*", regions: %s, select: "Vpcs[0].[OwnerId, VpcId]"})"""


def _entries(count: int) -> list[dict[str, Any]]:
    return [
        {"type": "aws", "name": f"team-{n}", "roleArn": f"arn:aws:iam::{FIRST_ACCOUNT + n}:role/pilot"}
        for n in range(count)
    ]


def _check(server: Stdio, first: Any, count: int, regions: list[str] | str) -> int:
    """Each answer is that of its own account and region, and each failure is listed. Gives their number."""
    parts = [page["result"] for page in pages(server, first)]
    answers, failures = {}, set[tuple[str, str | None]]()
    for n in range(count):
        name, account = f"team-{n}", FIRST_ACCOUNT + n
        if refuses_role(account) and regions == "*":
            failures.add((name, None))
            continue
        for region in REGIONS if regions == "*" else regions:
            if refuses_role(account) or refuses_region(account, region):
                failures.add((name, region))
            else:
                answers[name, region] = [str(account), f"vpc-{region}"]
    expect({(r["account"], r["region"]): r["data"] for part in parts for r in part.get("results", ())}, answers)
    expect({(f["account"], f["region"]) for part in parts for f in part.get("failed", ())}, failures)
    return len(failures)


def wide_fan_out(rig: Rig) -> Iterator[Figure]:
    """Each is the first call to a new server, which has yet to assume any role."""
    with apart(rig, delay=0.1, providers=_entries(70)) as own:
        for label, regions in (("found", "*"), ("named", REGIONS)):
            with own.ours() as server:
                started, before = time.perf_counter(), cpu_seconds(server.pid)
                first = server.settled("query", code=_EVERYWHERE % json.dumps(regions))
                seconds, cpu = time.perf_counter() - started, cpu_seconds(server.pid) - before
                detail = f"{cpu:.1f} s of CPU; all {_check(server, first, 70, regions)} failures listed"
            yield Figure(f"70 accounts x 17 regions ({label}) at 100 ms", seconds, "s", detail, at_most=4)


def many_accounts(rig: Rig) -> Iterator[Figure]:
    costs = Costs()
    for count in (70, 700):
        with apart(rig, providers=_entries(count)) as own, own.ours() as server:
            server.call("query", service="ec2", action="DescribeVpcs")
            costs.seconds.setdefault("start", {})[count] = cpu_seconds(server.pid)
            for _ in range(2):
                with costs.of("status", count, server):
                    listed = list(pages(server, server.call("status")))
                with costs.of("a call to each", count, server):
                    first = server.settled("query", code=_EVERYWHERE % '["us-east-1"]')
                with costs.of("a query for each", count, server):
                    for n in range(count):
                        server.call("query", service="sts", action="GetCallerIdentity", account=f"team-{n // 10 * 10}")
                with costs.of("a search for each", count, server):
                    for _ in range(count // 10):
                        server.call("search", query="list vpcs")
            expect(sum(len(page["result"].get("accounts", ())) for page in listed), count)
            _check(server, first, count, REGIONS[:1])
    yield from costs.figures("accounts")
