"""HCP Terraform's workspace overview, against a fake on loopback."""

import http.client
import json
from collections.abc import Iterator
from contextlib import closing

from bench.clients import over_stdio
from bench.rig import Figure, Rig, medians
from tests.harness.hcp import FakeHcp
from tests.harness.hcp_world import TOKEN
from tests.harness.processes import CLOUD_PILOT


def workspace_overview(rig: Rig) -> Iterator[Figure]:
    with (
        closing(FakeHcp()) as fake,
        closing(http.client.HTTPConnection(fake.url.removeprefix("http://"))) as connection,
        over_stdio([CLOUD_PILOT, "serve", "--stdio"], {**rig.env(), **fake.variables}) as server,
    ):

        def ours() -> None:
            if not server.call("terraform_get_workspace_overview", workspaceName="network")["result"]["plan"]:
                raise RuntimeError("The overview has no plan.")

        def bare() -> None:
            connection.request("GET", fake.sent[0].path, headers={"Authorization": f"Bearer {TOKEN}"})
            json.load(connection.getresponse())

        ours()
        yield Figure("HCP Terraform overview", len(fake.sent), "requests", "workspace, run and plan", at_most=2)
        times = medians(20, 20, ours=ours, bare=bare)
    detail = f"{times['ours']:.1f} ms over stdio, {times['bare']:.1f} ms for the same GET with http.client"
    yield Figure("HCP Terraform overview, over bare HTTP", times["ours"] - times["bare"], "ms more", detail)
