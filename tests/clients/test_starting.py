"""Each written entry is read as its client documents, and started with no more than a desktop program has."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters
from ruamel.yaml import YAML

from tests.harness.agent import connected, ok

APPS = "Library/Application Support" if sys.platform == "darwin" else ".config"
# The file, the table of servers, a reference to a variable, and the skills.
CLIENTS = {
    "claude-code": (".mcp.json", "mcpServers", r"\$\{(\w+)(?::-)?\}", ".claude/skills"),
    "claude-desktop": (f"~/{APPS}/Claude/claude_desktop_config.json", "mcpServers", None, None),
    "cursor": (".cursor/mcp.json", "mcpServers", r"\$\{env:(\w+)\}", ".cursor/skills"),
    "vscode": (".vscode/mcp.json", "servers", r"\$\{env:(\w+)\}", ".github/skills"),
    "windsurf": ("~/.codeium/windsurf/mcp_config.json", "mcpServers", r"\$\{env:(\w+)\}", "~/.codeium/windsurf/skills"),
    "opencode": ("opencode.json", "mcp", r"\{env:(\w+)\}", ".opencode/skills"),
    "goose": ("~/.config/goose/config.yaml", "extensions", None, "~/.config/goose/skills"),
}
TOKEN = "dummy-github-token"


def entries(desk, client):
    file, table, *_ = CLIENTS[client]
    return YAML(typ="safe").load(desk.project / Path(file).expanduser())[table]


def started(desk, client, name):
    entry, reference = entries(desk, client)[name], CLIENTS[client][2]
    command = entry["command"] if client == "opencode" else [entry.get("command") or entry["cmd"], *entry["args"]]
    env = entry.get("env") or entry.get("environment") or entry.get("envs", {})
    if reference:
        env = {key: re.sub(reference, lambda found: os.environ[found[1]], value) for key, value in env.items()}
    env = {"PATH": "/usr/bin:/bin", **env, **{key: os.environ[key] for key in entry.get("env_keys", ())}}
    return StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=desk.project)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_servers_start_from_what_was_written_and_it_holds_no_secret(
    desk, client, configure, aws, home, tmp_path, monkeypatch
):
    configure(name="from-the-named-file")
    config = (home / "config.yaml").rename(tmp_path / "team config.yaml")
    aws("s3").create_bucket(Bucket="seen")
    (tools := tmp_path / "bin").mkdir()
    (tools / "docker").write_text('#!/bin/sh\necho "$GITHUB_PERSONAL_ACCESS_TOKEN $OTHER$*"\n')
    (tools / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:/usr/bin:/bin")
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.chdir(tmp_path)

    code, shown = desk.text(client, "--yes", "--config", config.name)
    written = desk.files()
    assert code == 0
    for secret in (TOKEN, os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert secret not in shown
        assert not [path for path, content in written.items() if secret.encode() in content]
    if skills := CLIENTS[client][3]:
        assert len(list((desk.project / Path(skills).expanduser()).glob("*/SKILL.md"))) == 2
    assert not desk.run(client, "--yes", "--config", config.name)["result"]["written"]
    assert desk.files() == written

    github = started(desk, client, "github")

    def run_github():
        path = {} if client == "claude-desktop" else {"PATH": os.environ["PATH"]}
        return subprocess.run([github.command, *github.args], env=github.env | path, capture_output=True, text=True)

    if client == "claude-desktop":
        assert "secrets.env" in shown
        assert "GH_TOKEN is not set" in run_github().stderr
        names = ("GH_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        (home / "secrets.env").write_text("".join(f"{name}={os.environ[name]}\r\n" for name in names) + "OTHER=no")
        (home / "secrets.env").chmod(0o644)
        assert "chmod 600" in run_github().stderr
        (home / "secrets.env").chmod(0o600)
    assert re.fullmatch(rf"{TOKEN} run .* --read-only\n", run_github().stdout)
    with connected(started(desk, client, "cloud-pilot")) as agent:
        assert agent.read("s3", "ListBuckets", account="from-the-named-file", select="Buckets[].Name") == ["seen"]
    assert (home / "audit.jsonl").exists()


def test_a_cloud_that_the_project_removes_is_not_served(desk, configure):
    configure(providers=[{}, {"type": "gcp", "project": "acme-prod", "region": ""}])
    desk.overrides("AGENT_MCP_coder_REMOVE=gcp\n")
    desk.run("cursor", "--yes")
    with connected(started(desk, "cursor", "cloud-pilot")) as agent:
        accounts = json.dumps(ok(agent.status())["accounts"])
    assert "aws" in accounts
    assert "gcp" not in accounts


def test_a_role_with_no_cloud_still_gets_hosts_and_hcp_terraform(desk, configure):
    for config, tool in [
        ({"hosts": {"enabled": True}}, "host_list"),
        ({"hcpTerraform": {"organization": "acme"}}, "terraform_list_workspaces"),
    ]:
        configure(config=config)
        desk.run("cursor", "--yes", "--agent", "planner")
        with connected(started(desk, "cursor", "cloud-pilot")) as agent:
            assert tool in [each.name for each in agent.tools()]
            assert ok(agent.status())["accounts"] == []
            assert "no cloud account" in agent.query(service="s3", action="ListBuckets")["error"]["message"]
            assert '"enum": []' not in json.dumps([each.input_schema for each in agent.tools()])
    configure()
    assert desk.actions("cursor", "--yes", "--agent", "planner") == {"cloud-pilot": "remove"}


def test_the_operators_credentials_take_the_place_of_the_users(desk, home, monkeypatch):
    pointers = home / "mcp-credentials.json"
    pointers.write_text('{"aws": {"accessKeyIdEnv": "READER_ID", "secretAccessKeyEnv": "READER_KEY"}}')
    pointers.chmod(0o644)
    assert "chmod 600" in desk.run("cursor", "--yes")["error"]["message"]
    pointers.chmod(0o600)
    assert "READER_ID" in desk.run("cursor", "--yes")["result"]["leftOut"]["cloud-pilot"]
    for name in ("READER_ID", "READER_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.setenv(name, name.lower())
    desk.run("cursor", "--yes")
    env = started(desk, "cursor", "cloud-pilot").env
    assert "AWS_PROFILE" not in env
    assert [env[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")] == [
        *("reader_id", "reader_key", "")
    ]


def test_a_url_is_written_in_each_clients_form_with_its_key_only_named(desk, monkeypatch):
    url = "https://pilot.example.com/mcp"
    monkeypatch.setenv("CLOUD_PILOT_TOKEN", "dummy-key")
    for client, form, reference in [
        ("claude-code", {"type": "http", "url": url}, "${%s}"),
        ("cursor", {"url": url}, "${env:%s}"),
        ("vscode", {"type": "http", "url": url}, "${env:%s}"),
        ("windsurf", {"serverUrl": url}, "${env:%s}"),
        ("opencode", {"type": "remote", "url": url}, "{env:%s}"),
        ("goose", {"type": "streamable_http", "uri": url, "env_keys": ["CLOUD_PILOT_TOKEN"]}, "${%s}"),
    ]:
        desk.run(client, "--yes", "--url", url)
        form["headers"] = {"Authorization": f"Bearer {reference % 'CLOUD_PILOT_TOKEN'}"}
        assert form.items() <= entries(desk, client)["cloud-pilot"].items()
    assert "Connectors" in desk.run("claude-desktop", "--yes", "--url", url)["error"]["message"]
    for bad in ("http://pilot.example.com/mcp", "https://me:dummy-key@pilot.example.com", f"{url}?key=dummy-key"):
        message = desk.run("cursor", "--yes", "--url", bad)["error"]["message"]
        assert "--url must" in message
        assert "dummy-key" not in message


def test_variables_that_the_config_names_are_passed_and_an_env_file_is_left_to_the_server(desk, home, monkeypatch):
    (home / "config.yaml").write_text("hcpTerraform: {organization: acme, tokenEnv: TEAM_TOKEN}")
    (home / "vars").write_text("AWS_SESSION_TOKEN=dummy-session\n")
    monkeypatch.setenv("TEAM_TOKEN", "dummy-team-token")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "")
    desk.run("cursor", "--yes", "--env-file", str(home / "vars"))
    entry = entries(desk, "cursor")["cloud-pilot"]
    assert entry["args"][-2:] == ["--env-file", str(home / "vars")]
    assert entry["env"]["TEAM_TOKEN"] == "${env:TEAM_TOKEN}"
    assert "AWS_SESSION_TOKEN" not in entry["env"]
