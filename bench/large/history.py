"""A long past, and long lists of hosts and of HCP Terraform's workspaces."""

import json
import os
import resource
import subprocess
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from unittest.mock import patch

from bench.clients import over_stdio
from bench.large.growth import Costs, apart, expect, pages
from bench.rig import Figure, Rig
from cloud_pilot.config.load import load
from cloud_pilot.hosts.inventory import GROUP, stored
from cloud_pilot.hosts.model import Host
from cloud_pilot.pilot import Pilot
from tests.harness.hcp import FakeHcp
from tests.harness.hcp_world import workspace
from tests.harness.processes import CLOUD_PILOT


def _commands_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _printed(rig: Rig, *arguments: str) -> Any:
    return json.loads(subprocess.check_output([CLOUD_PILOT, *arguments, "--json"], env=rig.env()))


def _pilot(rig: Rig) -> Pilot:
    with patch.dict(os.environ, CLOUD_PILOT_HOME=str(rig.home)):
        return Pilot(load())


def long_ledger(rig: Rig) -> Iterator[Figure]:
    """A change must cost the same whatever came before. `status` looks at each of the last hours' previews."""
    whole, costs, made = Costs(), Costs(), 0
    with apart(rig, providers=[{"type": "aws", "mode": "full"}]) as own, own.ours() as server:

        def change() -> None:
            nonlocal made
            made += 1
            call = {"service": "logs", "action": "CreateLogGroup", "params": {"logGroupName": f"g{made}"}}
            server.call("execute", change=server.call("execute", **call)["id"])

        for size in (50, 500):
            while made < size:
                change()
            for _ in range(5):
                with whole.of("one more", size, server):
                    change()
                with costs.of("status", size, server):
                    expect(bool(server.call("status")["result"]["recentWork"]), True)
    yield from whole.figures("past changes", each=False)
    yield from costs.figures("past changes")


def long_audit_log(rig: Rig) -> Iterator[Figure]:
    costs = Costs()
    for size in (10_000, 100_000):
        with apart(rig) as own:
            with closing(_pilot(own)) as pilot:
                for n in range(size):
                    pilot.parts.audit.record("call", "key:bench", {"operation": "ListUsers", "ticket": f"OPS-{n}"})
            with costs.of("`audit verify`", size, _commands_cpu):
                expect(_printed(own, "audit", "verify")["result"]["intact"], True)
            with costs.of("`audit --ticket`", size, _commands_cpu):
                expect(len(_printed(own, "audit", "--ticket", "OPS-7")["results"]), 1)
    yield from costs.figures("records")


def many_hosts(rig: Rig) -> Iterator[Figure]:
    costs = Costs()
    for size in (100, 1_000):
        with apart(rig, hosts={"enabled": True}) as own, own.ours() as server:
            records = _pilot(own).parts.stores.records
            for n in range(size):
                records.put(GROUP, f"web-{n}", stored(Host(f"web-{n}", "127.0.0.1", "ops")), ttl=None, replaces=None)
            for _ in range(3):
                with costs.of("host_list", size, server):
                    expect(sum(len(page["result"]["hosts"]) for page in pages(server, server.call("host_list"))), size)
                with costs.of("describing each", size, server):
                    for n in range(size):
                        server.call("host_describe", host=f"web-{n}")
    yield from costs.figures("hosts")


def hcp_paging(rig: Rig) -> Iterator[Figure]:
    costs, serve = Costs(), [CLOUD_PILOT, "serve", "--stdio"]
    with apart(rig) as own, closing(FakeHcp()) as fake, over_stdio(serve, {**own.env(), **fake.variables}) as server:
        for size in (20, 200, 2_000):
            fake.add(*(workspace(f"many-{n}") for n in range(size)))
            found, number = 0, 1
            with costs.of("every page", size, server):
                while number:
                    first = server.call("terraform_list_workspaces", searchName="many-", page=number, pageSize=100)
                    found += sum(len(page["result"].get("workspaces", ())) for page in pages(server, first))
                    number = first["result"]["pagination"]["nextPage"]
            expect(found, size)
    yield from costs.figures("HCP workspaces")
