"""A copy of the product gets the two folders in `sixth`, and no other change."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from mcp import StdioServerParameters

import cloud_pilot
from tests.harness.agent import connected, ok, refused
from tests.harness.wire import Wire, json_reply

TOKEN = "dummy-tiny-token-0123456789"


def with_tiny_cloud(folder):
    package, sixth = folder / "cloud_pilot", Path(__file__).with_name("sixth")
    shutil.copytree(Path(cloud_pilot.__file__).parent, package)
    shutil.copytree(sixth / "reader", package / "catalog/readers/tiny")
    shutil.copytree(sixth / "adapter", package / "providers/tiny")
    environment = {**os.environ, "PYTHONPATH": str(folder), "TINY_TOKEN": TOKEN}
    return StdioServerParameters(command=sys.executable, args=["-m", "mcp_edge", "serve", "--stdio"], env=environment)


def test_a_cloud_with_only_a_reader_and_an_adapter_is_searched_read_and_written(tmp_path, home, stack, audit):
    kettles = {"old"}

    def cloud(sent):
        if sent.headers["Authorization"] != f"Bearer {TOKEN}":
            return json_reply({}, 401)
        if sent.method == "PUT":
            kettles.add(sent.path.rpartition("/")[2])
        return json_reply({"kettles": sorted(kettles), "echo": TOKEN})

    wire = stack.enter_context(closing(Wire(cloud)))
    account = {"type": "tiny", "endpoint": wire.url, "mode": "read-write", "allowedRegions": ["north"]}
    (home / "config.yaml").write_text(json.dumps({"providers": [account]}))
    agent = stack.enter_context(connected(with_tiny_cloud(tmp_path / "site")))

    best = agent.search(query="make a kettle on tiny")["results"][0]
    assert (best["provider"], best["operation"], best["access"]) == ("tiny", "CreateKettle", "write")
    assert "tiny" in json.dumps(ok(agent.status()))
    assert all("tiny" not in each["query"] for each in agent.search(query="guide:")["guides"])
    for each in agent.portal.call(agent.client.list_resources).resources:
        assert agent.portal.call(agent.client.read_resource, each.uri).contents[0].text

    listed = agent.read("kitchen", "ListKettles")
    assert listed["kettles"] == ["old"]
    assert TOKEN not in listed["echo"]
    assert refused(agent.query(service="kitchen", action="ListKettles", region="south")) == "region_not_allowed"

    preview = agent.execute(service="kitchen", action="CreateKettle", params={"name": "new"})
    assert (preview["status"], kettles) == ("needs_dry_run", {"old"})
    assert "not assessed" in json.dumps(preview["changes"])
    for _ in range(2):
        assert ok(agent.execute(change=preview["id"]))["kettles"] == ["new", "old"]
    for action, name in (("DeleteKettle", "old"), ("CreateKettle", "shared")):
        assert agent.execute(service="kitchen", action=action, params={"name": name})["status"] == "needs_approval"

    assert [each.action for each in wire.sent if each.method != "GET"] == ["PUT /kettles/new"]
    outcomes = [each["outcome"] for each in audit(provider="tiny", operation="CreateKettle")]
    assert outcomes == ["previewed", "intent", "ok", "previewed"]


def test_a_cloud_that_downloads_its_specs_can_be_given_a_mirror(tmp_path, home):
    environment = with_tiny_cloud(tmp_path / "site").env
    facts = tmp_path / "site/cloud_pilot/providers/tiny/facts.py"
    facts.write_text(facts.read_text().replace("has_installed_specs=True", "has_installed_specs=False"))
    (home / "config.yaml").write_text(
        "{providers: [{type: tiny}], specs: {mirrors: {tiny: 'https://127.0.0.1/specs'}}}"
    )
    code = "from cloud_pilot.config.load import load; print(load().config.specs.mirrors.tiny)"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"https://127.0.0.1/specs\n"
