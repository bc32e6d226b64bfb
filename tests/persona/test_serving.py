"""Prompts, resources, instructions and the guides in search, as clients get them."""

import json
import re
import subprocess
import sys
from typing import get_args

import mcp_types as types
import pytest
from mcp.shared.exceptions import MCPError

from cloud_pilot.clouds import Provider
from cloud_pilot.config.model import Persona
from cloud_pilot.persona.shelf import workflows
from cloud_pilot.persona.texts import CLOUDS, FOLDER
from cloud_pilot.tools.arguments import Search
from cloud_pilot.tools.guides import offered
from tests.deployment.conftest import edge  # noqa: F401
from tests.edge.conftest import http, stdio, with_key  # noqa: F401
from tests.harness.agent import connected, ok, refused

PROMPTS = ["landing-zone", "incident-response", "cost-optimization", "security-audit", "migration-assessment"]
PROMPTS += ["well-architected-review"]
WITH_TOFU = {"tofu": {"enabled": True}}
ASKED = {
    "checkout has returned 5xx since 02:10": "outage",
    "why did my bill go up": "bill",
    "find everything public and every stale key": "exposure",
    "list instances in every region": "inventory",
    "deploy to staging then production": "deploy",
    "roll back last night's change": "rollback",
    "report drift each morning": "drift",
    "Leaked access key": "leaked-key",
    "delete idle volumes": "idle-volumes",
    "adopt a hand-built VPC": "adopt",
    "build a landing zone": "landing-zone",
    "we were hacked": "incident-response",
    "reduce our costs": "cost-optimization",
    "security audit": "security-audit",
    "plan a migration": "migration-assessment",
    "well-architected review": "well-architected-review",
    "secret leaked in a slack channel": "leaked-key",
    "the website is not responding": "outage",
    "undo what you just did": "rollback",
    "aws best practices": "aws",
    "why is azure so expensive": "bill azure",
}
UNRELATED = ["create a volume", "ec2:CreateVpc", "rotate an access key", "allocate a public ip", "alert at $500"]


def uris(agent):
    return [str(each.uri) for each in agent.portal.call(agent.client.list_resources).resources]


def resource(agent, path):
    return agent.portal.call(agent.client.read_resource, f"cloud-pilot://{path}").contents[0].text


def prompt(agent, name, **arguments):
    return agent.portal.call(agent.client.get_prompt, name, arguments).messages[0].content.text


def offers(agent, query, **more):
    return [each["query"] for each in agent.search(query=query, **more).get("guides", ())]


def serves_everything(agent):
    listed = agent.portal.call(agent.client.list_prompts).prompts
    assert [(each.name, each.arguments[0].name) for each in listed] == [(name, "provider") for name in PROMPTS]
    assert "## On AWS" in prompt(agent, "security-audit", provider="aws")
    assert {f"cloud-pilot://{path}" for path in ("persona/overview", "persona/aws", "safety/aws")} < set(uris(agent))
    assert json.loads(resource(agent, "safety/aws"))["accounts"][0]["mode"] == "read-only"
    with pytest.raises(MCPError, match="no resource"):
        resource(agent, "persona/../../pilot.py")
    (query,) = offers(agent, "why did my bill go up")
    assert ok(agent.search(query=query)) == resource(agent, "workflows/bill/aws")


@pytest.mark.slow
def test_each_transport_and_revision_serves_it(stdio, http, with_key):  # noqa: F811
    address = http(apiKey="key")
    for mode in ("auto", "legacy"):
        for transport in (stdio(), with_key(address, "key")):
            with connected(transport, mode=mode) as agent:
                serves_everything(agent)


def test_a_deployment_serves_it_and_follows_the_settings(edge):  # noqa: F811
    serves_everything(edge())
    assert offers(edge(config={"persona": {"enabled": False}}), "why did my bill go up") == []


def test_search_offers_the_right_guide_and_leaves_its_hits_alone(connect):
    agent, plain = connect(config=WITH_TOFU), connect(config={"persona": {"enabled": False}})
    assert {query: offers(agent, query) for query in ASKED} == {query: [f"guide:{to}"] for query, to in ASKED.items()}
    assert [query for query in UNRELATED if offers(agent, query)] == []
    assert offers(agent, "idle volumes", service="ec2") == []
    assert offers(agent, "idle volumes", limit=50) == ["guide:idle-volumes"]
    assert all(agent.search(query=query)["results"] == plain.search(query=query)["results"] for query in ASKED)
    assert "Did you mean bill?" in agent.search(query="guide:bil")["error"]["message"]
    assert {refused(agent.search(query=query)) for query in ("guide:../texts", "guide:bill ../..")} == {"not_found"}


def test_few_queries_for_an_operation_are_offered_a_guide(shared_material):
    queries = [
        json.loads(line)["query"] for line in (shared_material / "search/queries.jsonl").read_text().splitlines()
    ]
    assert sum(bool(offered(Persona(), Search(query), ["aws"])) for query in queries) <= len(queries) / 50


def test_every_guide_comes_whole_and_points_only_at_others_that_exist(connect):
    reader, names = connect(config=WITH_TOFU), [*workflows(Persona())]
    assert offers(reader, "guide:") == [f"guide:{name}" for name in ("aws", *names)]
    for cloud in get_args(Provider):
        for name in (cloud, *names):
            result = reader.search(query=f"guide:{name}", provider=cloud)
            assert "cursor" not in result, (name, cloud)
            assert not re.search(r"\.js\}\}|Model-written", ok(result))
            assert set(re.findall(r"guide:([\w-]+)", ok(result))) <= {*names, cloud}
    assert {path.stem for path in CLOUDS.glob("*/*.md")} <= {"guide", *names}
    assert {path.stem for path in (FOLDER / "workflows").iterdir()} == {"closing", *names}


def test_the_workflows_that_need_tofu_are_listed_only_with_it(connect):
    for config, has_tofu in ((WITH_TOFU, True), ({}, False)):
        agent = connect(config=config)
        lists = (" ".join(uris(agent)), resource(agent, "persona/overview"), " ".join(offers(agent, "guide:")))
        for name, expected in (("deploy", has_tofu), ("drift", has_tofu), ("adopt", has_tofu), ("rollback", True)):
            assert [bool(re.search(f"(workflows/|guide:){name}", each)) for each in lists] == [expected] * 3, name
        assert "This needs the `tofu` tool" in resource(agent, "workflows/deploy/aws")


def test_a_prompt_takes_a_configured_cloud_and_nothing_else(connect):
    agent = connect(providers=[{}, {"type": "gcp", "project": "acme", "region": "us-central1"}])
    assert prompt(agent, "landing-zone") == prompt(agent, "landing-zone", provider=" AWS")
    assert 'provider: "gcp"' in prompt(agent, "landing-zone", provider="gcp")
    assert offers(agent, "guide:bill") == ["guide:bill gcp"]
    for name, arguments, hint in (
        ("landing-zone", {"provider": "azure"}, "one of: aws, gcp"),
        ("landing-zone", {"provider": "../aws"}, "one of: aws, gcp"),
        ("landing-zone", {"cloud": "gcp"}, "takes only provider"),
        ("landing_zones", {}, "Did you mean landing-zone"),
    ):
        with pytest.raises(MCPError, match=hint):
            prompt(agent, name, **arguments)
    typed = types.PromptReference(name="landing-zone"), {"name": "provider", "value": "g"}
    assert agent.portal.call(agent.client.complete, *typed).completion.values == ["gcp"]


def test_each_setting_takes_effect(connect, monkeypatch):
    def has(**persona):
        agent = connect(config={"persona": persona})
        declared = agent.client.server_capabilities
        in_search = [agent.search(query=f"guide:{name}")["status"] == "ok" for name in ("bill", "aws")]
        assert in_search == [bool(offers(agent, query)) for query in ("explain the bill", "best practices")]
        assert in_search == [declared.prompts is not None, declared.resources is not None]
        return in_search

    assert [has(), has(enablePrompts=False), has(enableResources=False)] == [[True, True], [False, True], [True, False]]
    own = connect(config={"persona": {"instructionsOverride": "Be {brief}.", "additionalGuidance": "Tag {{all.js}}."}})
    overview = resource(own, "persona/overview")
    assert ("Be {brief}." in overview, "Tag {{all.js}}." in overview, "senior" in overview) == (True, True, False)
    monkeypatch.setenv("CLOUD_PILOT_PERSONA_ENABLED", "false")
    assert has() == [False, False]


def test_a_role_hears_only_of_its_own_accounts_and_rights(connect):
    accounts = [{"name": "dev", "mode": "full"}, {"name": "vault"}, {"type": "gcp", "name": "lab", "project": "acme"}]
    config = {
        "roles": {"developer": {"accounts": ["dev"], "mode": "read-write"}},
        "http": {"apiKeys": [{"name": "ana", "key": "k" * 32, "role": "developer"}]},
    }
    agent = connect("key:ana", providers=accounts, config=config)
    told = [agent.client.instructions, str(agent.portal.call(agent.client.list_prompts)), *uris(agent)]
    told += [resource(agent, path) for path in ("persona/overview", "safety/aws")]
    assert not re.search(r"\b(vault|lab|acme|gcp)\b", " ".join(told))
    (account,) = json.loads(told[-1])["accounts"]
    assert (account["name"], account["mode"], account["approval"]) == ("dev", "read-write", "destructive")
    with pytest.raises(MCPError, match="no resource"):
        resource(agent, "safety/gcp")


def test_instructions_name_only_tools_that_are_listed(connect, monkeypatch):
    assert not re.search("host_|terraform_|tofu", connect().client.instructions)
    monkeypatch.setenv("TERRAFORM_ORGANIZATION", "acme")
    monkeypatch.setenv("TERRAFORM_API_TOKEN", "dummy")
    agent = connect(providers=[{"name": f"team-{n}"} for n in range(70)], config={"hosts": {"enabled": True}})
    text = agent.client.instructions
    assert re.findall(r"\b\w+_\b", text) == ["host_", "terraform_"]
    assert {tool.name.partition("_")[0] for tool in agent.tools()} >= {"host", "terraform"}
    assert len(text.encode()) < 2000


def test_a_server_reads_only_its_instructions_until_more_is_asked_for(configure):
    configure()
    program = """
import sys
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from mcp_edge.server import build_server
build_server(Pilot(load()), None)
"""
    opened = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    read = set(re.findall(r"cloud_pilot/persona/(?:__pycache__/)?(\w+)", opened))
    assert read == {"__init__", "access", "instructions", "instruction_lines", "texts"}


@pytest.mark.slow
def test_the_command_line_offers_a_workflow_and_prints_it(configure, cli):
    configure()
    assert "cloud-pilot search guide:leaked-key" in cli("search", "leaked", "access", "key").stderr
    assert cli("search", "guide:leaked-key").stdout.startswith("# Contain a leaked key")
