"""Configuration, the command line, and a deployment."""

import json
import os

import pytest
from mcp import StdioServerParameters

from cloud_pilot.caller import Caller
from cloud_pilot.config.hcp import token_secret
from cloud_pilot.config.load import HCP_OVERRIDES, load, read_config
from cloud_pilot.deployment import Deployment
from cloud_pilot.errors import ConfigError
from cloud_pilot.hosts.model import Host
from cloud_pilot.pilot import Pilot
from mcp_edge.cli.main import main
from mcp_edge.server import build_server
from tests.harness.agent import connected, ok, refused
from tests.harness.deployment import STAGE
from tests.harness.hcp_world import CANARY, TOKEN
from tests.harness.processes import CLOUD_PILOT


def unset(monkeypatch, hcp):
    for name in hcp.variables:
        monkeypatch.delenv(name)


def test_without_an_organisation_there_are_no_tools_and_the_other_variables_are_ignored(start, monkeypatch):
    monkeypatch.delenv("TERRAFORM_ORGANIZATION")
    for name in HCP_OVERRIDES:
        monkeypatch.setenv(name, "meant for another program!")
    assert [tool.name for tool in start().agent.tools() if "terraform" in tool.name] == []


def test_the_config_file_does_what_the_variables_do(start, hcp, monkeypatch):
    unset(monkeypatch, hcp)
    monkeypatch.setenv("OUR_TOKEN", f"{TOKEN}\r\n")
    for token in ({"token": TOKEN}, {"tokenEnv": "OUR_TOKEN"}):
        terraform = start(hcpTerraform={"organization": "acme", "baseUrl": f"{hcp.url}/", **token})
        assert ok(terraform("get_workspace", workspaceName="empty"))
        assert refused(terraform("get_workspace", workspaceId="ws-tools")) == "not_found"
        assert TOKEN not in repr(load())


def test_a_wrong_setting_is_named():
    for keys, words in (
        ({"organization": "acme", "baseUrl": "http://tfe.example.com"}, "baseUrl must be an https URL"),
        ({"organization": "acme", "baseUrl": f"https://me:{CANARY}@tfe.example.com"}, "no user name"),
        ({"organization": "acme", "allowedOrganizations": ["*"]}, "no wildcard"),
        ({"organization": "acme", "timeoutMs": 0}, "timeoutMs must be"),
        ({"token": CANARY}, "organization is missing"),
    ):
        with pytest.raises(ConfigError, match=words) as raised:
            read_config(json.dumps({"hcpTerraform": keys}).encode(), "config.yaml", {})
        assert CANARY not in str(raised.value)


def test_a_missing_or_malformed_token_gets_its_remedy_and_is_not_sent(terraform, hcp, monkeypatch):
    for token in ("", f"{TOKEN}\nsecond line", f"Bearer {TOKEN}"):
        monkeypatch.setenv("TERRAFORM_API_TOKEN", token)
        error = terraform("list_workspaces")["error"]
        assert (error["code"], "TERRAFORM_API_TOKEN" in error["message"]) == ("credentials", True)
    assert hcp.sent == []


def test_status_names_the_organisations_and_counts_the_hosts_that_the_role_has(connect, hcp, home, capfd):
    roles = {
        "both": {"tools": ["status", "terraform", "hosts"], "hosts": ["web*"]},
        "neither": {"tools": ["status"], "hosts": ["*"]},
    }
    keys = [{"name": name, "key": name * 16, "role": name} for name in roles]
    editor = Pilot(load()).parts.host_editor("ana")
    for alias in ("web1", "web2", "db"):
        editor.add(Host(alias=alias, address="127.0.0.1", user="ops"))
    config = {"roles": roles, "http": {"apiKeys": keys}}
    both, neither = (ok(connect(f"key:{name}", config=config).status()) for name in roles)
    assert (both["hosts"]["count"], both["hcpTerraform"]["organizations"]) == (2, ["acme", "acme-labs"])
    assert not {"hosts", "hcpTerraform"} & set(neither)
    assert main(["status"]) == 0
    assert "Hosts: 3\n\nHCP Terraform: acme, acme-labs" in capfd.readouterr().out
    assert hcp.sent == []


def test_the_command_line_calls_the_tools(hcp, home, capfd):
    assert main(["terraform", "list-runs", "workspaceName=network", "pageSize=1", "page=2", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["result"]["runs"][0]["id"] == "run-bare"
    for words, text in (
        (["terraform_get_run", "run_id=run-rival"], "was not found"),
        (["get-runs"], "Did you mean get-run?"),
        (["get-run", "run-bare"], "NAME=VALUE"),
    ):
        assert main(["terraform", *words]) == 1
        assert text in capfd.readouterr().err


def test_a_script_has_no_way_to_the_token(hcp, reader):
    seen = ok(reader.query(code="return [typeof process, typeof require, typeof fetch, typeof std, typeof os]"))
    assert set(seen) == {"undefined"}
    for provider in ("terraform", "hcp-terraform"):
        assert refused(reader.query(provider=provider, service="terraform", action="workspaces.list"))
    assert hcp.sent == []


@pytest.mark.slow
def test_a_server_with_no_config_file_and_no_cloud_credentials_serves_the_tools(hcp, home, cache_dir):
    (home / "cache").symlink_to(cache_dir)
    env = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_ACCESS", "AWS_SECRET"))}
    with connected(StdioServerParameters(command=CLOUD_PILOT, args=["serve", "--stdio"], env=env)) as agent:
        assert ok(agent.call("terraform_get_workspace_overview", workspaceName="network"))["plan"]["id"] == "plan-1"


@pytest.mark.slow
def test_a_deployed_edge_lists_the_tools_and_only_the_execute_function_reads_the_token(
    hcp, stand_in, aws, wire, stack, monkeypatch
):
    unset(monkeypatch, hcp)
    stand_in.configure({"hcpTerraform": {"organization": "acme", "token": TOKEN}})
    with pytest.raises(ConfigError, match="must not hold the HCP Terraform token"):
        Deployment().settings()
    stand_in.configure({"hcpTerraform": {"organization": "acme", "baseUrl": hcp.api}})
    agent = stack.enter_context(connected(build_server(Pilot(Deployment().settings()), lambda _: Caller("tester"))))
    assert "terraform_list_runs" in [tool.name for tool in agent.tools()]

    def list_runs():
        return agent.call("terraform_list_runs", workspaceName="network", status="errored")

    def token_reads():
        return sum(token_secret(STAGE).encode() in sent.body for sent in wire.sent if sent.action == "GetSecretValue")

    assert token_reads() == 0
    assert token_secret(STAGE) in list_runs()["error"]["message"]
    aws("secretsmanager").create_secret(Name=token_secret(STAGE), SecretString="expired")
    assert refused(list_runs()) == "credentials"
    aws("secretsmanager").put_secret_value(SecretId=token_secret(STAGE), SecretString=f"{TOKEN}\n")
    for _ in range(2):
        assert [run["id"] for run in ok(list_runs())["runs"]] == ["run-bare"]
    assert (len(stand_in.invocations("execute")), token_reads()) == (4, 3)
    assert not any(TOKEN.encode() in sent.body for sent in wire.sent)


@pytest.mark.slow
def test_no_aws_call_of_an_agent_reaches_a_deployments_token(stand_in, aws, stack):
    account = {"type": "aws", "mode": "full", "allowSecrets": True}
    stand_in.configure({"hcpTerraform": {"organization": "acme"}, "providers": [account]})
    secret = aws("secretsmanager").create_secret(Name=token_secret(STAGE), SecretString=TOKEN)
    aws("secretsmanager").create_secret(Name="app/db", SecretString="the application's")
    agent = stack.enter_context(connected(build_server(Pilot(Deployment().settings()), lambda _: Caller("tester"))))

    def call(action, **params):
        return agent.execute(service="secretsmanager", action=action, params=params)

    assert ok(call("GetSecretValue", SecretId="app/db"))["SecretString"] == "the application's"
    answers = [call("BatchGetSecretValue", Filters=[{"Key": "name", "Values": ["cloud"]}])]
    for name in (secret["Name"], secret["ARN"]):
        answers += [
            call("GetSecretValue", SecretId=name),
            call("BatchGetSecretValue", SecretIdList=[name]),
            call("PutSecretValue", SecretId=name, SecretString="another"),
            call("PutResourcePolicy", SecretId=name, ResourcePolicy="{}"),
        ]
    assert set(map(refused, answers)) == {"own_resource"}
