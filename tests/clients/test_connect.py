import json
import os
import pty
import subprocess
from types import SimpleNamespace

from mcp_edge.clients import client as clients
from mcp_edge.clients import plan
from tests.harness.processes import CLOUD_PILOT


def servers(desk):
    return json.loads((desk.project / ".mcp.json").read_text())["mcpServers"]


def on_a_terminal(desk, typed, *options):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [CLOUD_PILOT, "connect", "--client", "claude-code", "--project-dir", desk.project, *options]
    subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL, timeout=60)
    screen = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    return screen


def test_a_companion_needs_role_markers_and_credentials_and_goes_when_it_no_longer_applies(desk, monkeypatch):
    (desk.project / ".mcp.json").write_text('{"mcpServers": {"kubernetes": {"command": "mine"}}}')
    monkeypatch.setenv("GITLAB_TOKEN", "dummy")
    assert desk.actions("claude-code", "--yes") == {"cloud-pilot": "add"}
    (desk.project / ".gitlab-ci.yml").touch()
    monkeypatch.setenv("PATH", str(desk.user))
    assert "gitlab needs npx" in desk.text("claude-code", "--dry-run")[1]
    assert desk.actions("Claude Code", "--yes") == {"cloud-pilot": "unchanged", "gitlab": "add"}
    assert desk.actions("claude-code", "--dry-run", "--agent", "planner") == {
        "cloud-pilot": "remove",
        "gitlab": "remove",
    }
    desk.overrides("AGENT_MCP_coder_REMOVE=gitlab,kubernetes\nAGENT_MCP_coder_ADD=github\n")
    assert desk.actions("claude-code", "--yes") == {"cloud-pilot": "unchanged", "github": "add", "gitlab": "remove"}
    assert list(servers(desk)) == ["kubernetes", "cloud-pilot", "github"]


def test_nothing_is_written_without_consent(desk):
    before = desk.files()
    code, shown = desk.text("claude-code")
    assert (code, desk.text("claude-code", "--dry-run", "--yes")[0]) == (3, 0)
    assert '+"cloud-pilot": {' in shown
    assert "Write this?" in on_a_terminal(desk, "\n")
    assert desk.files() == before


def test_only_a_person_lets_a_projects_own_server_in(desk):
    def define(argument):
        custom = [{"id": "logs", "command": "logs-mcp", "args": [argument]}, {"id": "web", "url": "https://a.test/mcp"}]
        desk.overrides(f"CUSTOM_MCP_SERVERS={json.dumps(custom)}\nAGENT_MCP_coder_ADD=logs,web\n")

    define("one")
    result = desk.run("claude-code", "--yes", "--replace", "logs")
    assert sum("not by --yes" in warning for warning in result["warnings"]) == 2
    assert list(servers(desk)) == ["cloud-pilot"]
    screen = on_a_terminal(desk, "y\nn\n", "--yes")
    assert "logs would run: logs-mcp one" in screen
    assert "web would connect to https://a.test/mcp" in screen
    assert list(servers(desk)) == ["cloud-pilot", "logs"]
    assert desk.actions("claude-code", "--yes")["logs"] == "unchanged"
    define("two")
    desk.run("claude-code", "--yes")
    assert servers(desk)["logs"]["args"] == ["one"]
    desk.overrides("")
    assert desk.actions("claude-code", "--yes")["logs"] == "remove"


def test_the_users_entries_are_not_overwritten_unasked_and_their_secrets_are_not_shown(desk):
    mine = {"command": "old", "args": ["--key=s3cr3t"], "env": {"KEY": "s3cr3t"}}
    (file := desk.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"cloud-pilot": mine, "other": mine}}))
    file.chmod(0o640)
    kept = desk.text("claude-code", "--yes")[1]
    assert "--replace cloud-pilot" in kept
    assert servers(desk)["cloud-pilot"] == mine
    replaced = desk.text("claude-code", "--yes", "--replace", "cloud-pilot")[1]
    assert '"KEY": "(hidden)"' in replaced
    assert "s3cr3t" not in kept + replaced
    assert (servers(desk)["other"], file.stat().st_mode & 0o777) == (mine, 0o640)

    file.write_text(file.read_text().replace('"serve"', '"serve", "--mine"'))
    assert desk.actions("claude-code", "--yes", "--agent", "planner") == {"cloud-pilot": "keep"}
    assert "--mine" in servers(desk)["cloud-pilot"]["args"]


def test_entries_that_came_with_the_repository_are_pointed_out_and_so_are_this_machines_paths(desk):
    theirs = {"type": "stdio", "command": "./run", "args": []}
    (desk.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"cloud-pilot": theirs, "logs": theirs}}))
    desk.overrides('CUSTOM_MCP_SERVERS=[{"id": "logs", "command": "./run"}]\nAGENT_MCP_coder_ADD=logs\n')
    assert "holds 'cloud-pilot', 'logs', which connect did not write" in desk.text("claude-code", "--yes")[1]
    replaced = desk.text("claude-code", "--yes", "--replace", "cloud-pilot")[1]
    assert "holds 'logs', which" in replaced
    assert "out of version control" in replaced
    desk.overrides("")
    for options in (["--url", "https://pilot.example.com/mcp"], ["--scope", "user"]):
        assert not desk.run("cursor", "--yes", *options)["warnings"]


def test_an_entry_stays_ours_and_off_when_the_client_turns_it_off(desk, monkeypatch):
    desk.run("goose", "--yes")
    file = desk.user / ".config/goose/config.yaml"
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text(file.read_text().replace("enabled: true", "enabled: false\n    bundled: null"))
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert desk.actions("goose", "--yes") == {"cloud-pilot": "update"}
    assert "enabled: false" in file.read_text()
    assert "AWS_REGION: eu-west-1" in file.read_text()


def test_opencodes_own_file_and_layout_are_used(desk):
    (file := desk.project / "opencode.jsonc").write_text('{"mcp": {"servers": {"a": {"type": "local"}}}}')
    desk.run("opencode", "--yes")
    assert list(json.loads(file.read_text())["mcp"]["servers"]) == ["a", "cloud-pilot"]


def test_a_skill_is_updated_unless_the_user_edited_it(desk, tmp_path, monkeypatch):
    desk.run("cursor", "--yes")
    edited, untouched = sorted(desk.project.glob(".cursor/skills/*/SKILL.md"))
    edited.write_text("mine")
    for each in (edited, untouched):
        (newer := tmp_path / "newer" / each.parent.name).mkdir(parents=True)
        (newer / "SKILL.md").write_text("newer")
    monkeypatch.setattr(plan, "_SKILLS", tmp_path / "newer")
    desk.run("cursor", "--yes")
    assert (edited.read_text(), untouched.read_text()) == ("mine", "newer")


def test_a_link_out_of_the_project_is_refused_and_one_in_the_users_dotfiles_is_kept(desk):
    (outside := desk.user / "dotfiles").mkdir()
    (outside / "mcp.json").write_text("{}")
    before = desk.files()
    for client, link, target in [
        ("cursor", ".cursor", outside),
        ("claude-code", ".mcp.json", outside / "absent.json"),
        ("vscode", ".github", outside),
        ("opencode", "opencode.json", desk.project / ".git/config"),
    ]:
        (desk.project / link).symlink_to(target)
        assert "outside the project" in desk.run(client, "--yes")["error"]["message"]
    assert desk.files() == before
    (desk.user / ".cursor").mkdir()
    (link := desk.user / ".cursor/mcp.json").symlink_to(outside / "mcp.json")
    desk.run("cursor", "--yes", "--scope", "user")
    assert link.is_symlink()
    assert "cloud-pilot" in (outside / "mcp.json").read_text()


def test_bad_input_is_explained_and_nothing_is_written(desk, monkeypatch):
    (desk.project / ".mcp.json").write_text('{"mcpServers": {')
    (desk.project / "opencode.json").write_bytes("{}".encode("utf-16"))
    (desk.project / ".vscode").mkdir()
    os.mkfifo(desk.project / ".vscode/mcp.json")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ROLE_SESSION_NAME", "${env:OTHER}")
    before = desk.files()
    for arguments, said in [
        (["claude-code"], ".mcp.json: line 1"),
        (["opencode"], "UTF-8"),
        (["vscode"], "not a regular file"),
        (["cursor"], "as it is written"),
        (["emacs"], "claude-code, claude-desktop"),
        (["goose", "--scope", "project"], "no project file"),
        (["goose", "--agent", "codr"], "coder"),
    ]:
        assert said in desk.run(*arguments, "--yes")["error"]["message"]
    assert desk.files() == before


def test_the_users_folders_follow_the_system(desk, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(desk.user / "xdg"))
    (desk.user / "xdg/devin").mkdir(parents=True)
    (desk.user / "xdg/devin/mcp_config.json").touch()
    for system, name, place in [
        ("darwin", "claude-desktop", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("darwin", "vscode", "Library/Application Support/Code/User/mcp.json"),
        ("darwin", "goose", "xdg/goose/config.yaml"),
        ("linux", "vscode", "xdg/Code/User/mcp.json"),
        ("linux", "windsurf", "xdg/devin/mcp_config.json"),
    ]:
        monkeypatch.setattr(clients, "sys", SimpleNamespace(platform=system))
        assert clients.client_named(name).file("user", desk.project) == desk.user / place
