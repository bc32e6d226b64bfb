"""`sdk.each` on the clouds whose parameters can name a region, and whose writes go on after their answer."""

import json

from tests.harness.agent import ok


def test_params_that_name_a_region_are_not_repeated_under_other_regions_names(emulate, serve):
    gcp, alibaba = emulate("gcp"), emulate("alibaba")
    agent = serve(gcp.entry, alibaba.entry)
    addresses = {"provider": "gcp", "service": "compute", "action": "compute.addresses.list"}
    vpcs = {"provider": "alibaba", "service": "vpc", "action": "DescribeVpcs"}

    def each(call, params, regions):
        return ok(agent.query(code=f"return sdk.each({json.dumps({**call, 'params': params, 'regions': regions})})"))

    for found in (
        each(addresses, {"region": "us-central1"}, ["us-east1", "us-central1"]),
        each(vpcs, {"regionId": "cn-beijing"}, "*"),
    ):
        assert found["results"] == []
        assert "params put this call in" in found["failed"][0]["error"]["message"]
    assert len(each(addresses, {"region": "us-central1"}, ["us-central1"])["results"]) == 1


def test_each_write_can_be_waited_for_in_the_preview_and_in_the_run(emulate, serve, monkeypatch):
    monkeypatch.setattr("cloud_pilot.gate.waiting._FIRST_DELAY", 0.01)
    agent = serve({**emulate("gcp").entry, "mode": "full"})
    insert = {"service": "compute", "action": "compute.addresses.insert", "params": {"body": {"name": "a"}}}
    code = f"""
        const {{results}} = await sdk.each({json.dumps({**insert, "regions": ["us-east1", "us-central1"]})});
        return (await Promise.all(results.map(each => sdk.wait(each)))).map(each => [each.success, each.data.status]);
    """
    preview = agent.execute(code=code)
    assert preview["status"] == "needs_dry_run", preview
    assert ok(agent.execute(change=preview["id"])) == [[True, "DONE"]] * 2
