"""Calls to a server that has accounts in several clouds."""

import json

from tests.harness.agent import ok, refused
from tests.harness.clouds.gcp_api import PROJECT


def test_a_name_with_a_dot_finds_its_cloud_and_a_path_can_be_asked_everywhere(emulate, serve):
    azure, gcp = emulate("azure"), emulate("gcp")
    agent = serve(azure.entry, gcp.entry)
    ok(agent.query(service="compute", action="compute.networks.list"))
    by_path = {"service": "compute", "action": f"GET /compute/v1/projects/{PROJECT}/global/networks"}
    assert refused(agent.query(**by_path)) == "unknown_operation"
    each = json.dumps({**by_path, "provider": "gcp", "accounts": "*", "regions": "*"})
    spread = ok(agent.query(code=f"const r = await sdk.each({each}); return [r.results.length, r.failed]"))
    assert spread == [1, []]
    assert azure.wire.sent == []


def test_a_star_means_the_cloud_of_the_tools_account(emulate, serve):
    azure, gcp = emulate("azure"), emulate("gcp")
    each = json.dumps({**gcp.listing, "provider": None, "accounts": "*"})
    found = ok(serve(azure.entry, gcp.entry).query(code=f"return sdk.each({each})", account="gcp"))
    assert ([each["account"] for each in found["results"]], found["failed"]) == (["gcp"], [])
